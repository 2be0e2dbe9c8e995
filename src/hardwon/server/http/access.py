"""What the holder of a key may reach. Every surface gets its handles from here."""

from dataclasses import dataclass, replace
from typing import TypeVar, get_args

from starlette.requests import HTTPConnection

from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.records.errors import NotAllowedError
from hardwon.records.keys import Key, Role
from hardwon.server.http.redaction import redacted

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
        return agent if self.sees_all_users else Agent(replace(agent._env, trusted=False))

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


def access_of(request: HTTPConnection) -> Access:
    """The gate has put it there for every request but those to a public path."""
    access: Access = request.state.access
    return access
