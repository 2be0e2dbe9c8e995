"""What the holder of a key may reach. Every surface gets its handles from here."""

from dataclasses import dataclass
from typing import TypeVar, get_args

from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.api.internal.agents import untrusted
from hardwon.api.internal.redaction import redacted
from hardwon.lessons import teaching
from hardwon.records import inputs
from hardwon.records.errors import NotAllowedError
from hardwon.records.keys import Key, Role
from hardwon.records.lessons import Change
from hardwon.records.workflows import Workflow
from hardwon.store.tables import changes
from hardwon.workflows.versions import write_version

T = TypeVar("T")
_ROLES = get_args(Role)


@dataclass(frozen=True, slots=True)
class Access:
    key: Key
    hardwon: Hardwon
    """The key's tenant. It is not limited to the key's agent or user: go through the methods below."""

    def has(self, role: Role) -> bool:
        return _ROLES.index(self.key.role) >= _ROLES.index(role)

    @property
    def sees_all_users(self) -> bool:
        return self.has("operator") and self.key.user is None

    def require(self, role: Role) -> None:
        if not self.has(role):
            raise NotAllowedError(f"This needs a key with the {role} role, and this key's is {self.key.role}.")

    def agent(self, name: str | None, role: Role) -> Agent:
        """The named agent, or else the key's own, or else the default one."""
        self.require(role)
        if self.key.agent is not None and name not in (None, self.key.agent):
            raise NotAllowedError(f"This key is limited to the agent {self.key.agent!r}.")
        agent = self.hardwon.agent((self.key.agent or "default") if name is None else name)
        return agent if self.sees_all_users else untrusted(agent)

    def agents(self) -> list[str]:
        return [name for name in self.hardwon.agents() if self.key.agent in (None, name)]

    def user(self, name: str | None) -> str | None:
        """The named user, or else the key's own."""
        if self.key.user is not None and name not in (None, self.key.user):
            raise NotAllowedError("This key is limited to another user.")
        return self.key.user if name is None else name

    def shown(self, answer: T) -> T:
        """Records, or lists or dicts of them, without what may be another user's."""
        return answer if self.sees_all_users else redacted(answer)

    def require_all_users(self) -> None:
        """For reading across users, and for changes that reach all of them."""
        self.require("operator")
        if self.key.user is not None:
            raise NotAllowedError("This key is limited to one user, and this concerns every user.")

    def require_all_agents(self) -> None:
        if self.key.agent is not None:
            raise NotAllowedError("This key is limited to one agent, and this concerns every agent.")

    def require_may_erase(self, agent: str | None = None) -> None:
        """It takes an operator's key, or a key limited to the user. `user` checks that it is that user."""
        self.require("agent" if self.key.user else "operator")
        if agent is None:
            self.require_all_agents()

    def undo(self, agent: Agent, id: str, *, user: str | None, reason: str = "") -> Change:
        """Without an operator's key, only a change that this user's own feedback made."""
        if self.has("operator"):
            return agent.undo(id, user=user, reason=reason)
        env, scope = agent._env, agent._env.scope(user)
        with env.database.read() as connection:
            found = changes.get_many(connection, scope, [inputs.name(id, "id")])
        if any(it.by != "user" or it.user is None for it in found):
            raise NotAllowedError("That change is not a user's own, so undoing it needs an operator's key.")
        return teaching.undo(env, scope, id, by="user", reason=reason)

    def save_workflow(self, agent: Agent, name: str, text: str, *, reason: str, parent: int | None) -> Workflow:
        """The new version goes live or, without an operator's key for every user, is pending."""
        if self.sees_all_users:
            return agent.workflows.save(name, text, reason=reason, parent=parent)
        return write_version(agent._env, name, text, status="pending", origin="inferred", reason=reason, parent=parent)
