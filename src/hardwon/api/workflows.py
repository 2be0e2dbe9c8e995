"""`agent.workflows`."""

import builtins
from collections.abc import Sequence
from difflib import unified_diff

from hardwon.agent_env import AgentEnv
from hardwon.records import inputs
from hardwon.records.effects import VersionResults
from hardwon.records.errors import NotFoundError
from hardwon.records.lessons import Change
from hardwon.records.workflows import Workflow, find_version
from hardwon.store.tables import workflows
from hardwon.workflows.rollbacks import roll_back
from hardwon.workflows.versions import approve, reject, write_version


class Workflows:
    def __init__(self, env: AgentEnv) -> None:
        self._env = env

    def save(self, name: str, text: str, *, reason: str = "", parent: int | None = None) -> Workflow:
        """Make a new version live. With `parent`, only if that version is still the live one."""
        return write_version(self._env, name, text, status="live", origin="operator", reason=reason, parent=parent)

    def propose(
        self, name: str, text: str, *, reason: str = "", episodes: Sequence[str] = (), pending: bool = False
    ) -> Workflow:
        """Add a version as a candidate for a trial or, if `pending`, to wait for an operator: `improve` skips it."""
        return write_version(
            self._env,
            name,
            text,
            status="pending" if inputs.flag(pending, "pending") else "candidate",
            origin="inferred",
            reason=reason,
            episodes=episodes,
        )

    def get(self, name: str, *, version: int | None = None) -> Workflow:
        """The live version, or the one with this number."""
        return find_version(self.versions(name), version)

    def versions(self, name: str) -> builtins.list[Workflow]:
        """Oldest first."""
        with self._env.database.read() as connection:
            found = workflows.versions(connection, self._env.scope(), inputs.name(name, "name"))
        if not found:
            raise NotFoundError(f"There is no workflow named {name!r}.")
        return found

    def diff(self, name: str, *, version: int | None = None, against: int | None = None) -> str:
        """A unified diff that leads to a version, by default the live one, from another, by default its parent."""
        known = self.versions(name)
        new = find_version(known, version)
        base = new.parent if against is None else against
        old = "" if base is None else find_version(known, base).text
        labels = "nothing" if base is None else f"version {base}", f"version {new.version}"
        return "\n".join(unified_diff(old.splitlines(), new.text.splitlines(), *labels, lineterm=""))

    def results(self, name: str) -> builtins.list[VersionResults]:
        """Success and satisfaction in the live episodes of each version, oldest first."""
        from hardwon.evals.versions import version_results

        return version_results(self._env, self.versions(name))

    def approve(self, name: str, *, version: int, reason: str = "") -> Change:
        """Make a pending or candidate version live, if its parent still is; or keep one that is under review."""
        return approve(self._env, self.get(name, version=version), reason)

    def reject(self, name: str, *, version: int, reason: str = "") -> Change:
        """Turn down a pending or candidate version."""
        return reject(self._env, self.get(name, version=version), reason)

    def rollback(self, name: str, *, to: int | None = None, reason: str = "") -> Change:
        """Put an earlier version back: by default, the live one's parent."""
        return roll_back(self._env, self.get(name), to=to, reason=reason)

    def pending(self) -> builtins.list[Workflow]:
        """The versions that wait for an operator: pending, or live and under review."""
        return [it for it in self._all() if it.status == "pending" or (it.status == "live" and it.review)]

    def list(self) -> builtins.list[Workflow]:
        """The live version of each."""
        return [it for it in self._all() if it.status == "live"]

    def _all(self) -> builtins.list[Workflow]:
        with self._env.database.read() as connection:
            return workflows.versions(connection, self._env.scope())
