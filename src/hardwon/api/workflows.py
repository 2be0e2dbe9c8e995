"""`agent.workflows`."""

import builtins
from collections.abc import Sequence

from hardwon.learning.space import Space
from hardwon.learning.workflows import live_version, write_version
from hardwon.records import inputs
from hardwon.records.errors import NotFoundError
from hardwon.records.workflows import Workflow
from hardwon.store import workflows


class Workflows:
    def __init__(self, space: Space) -> None:
        self._space = space

    def save(self, name: str, text: str, *, reason: str = "", parent: int | None = None) -> Workflow:
        """Make a new version live. With `parent`, only if that version is still the live one."""
        return write_version(self._space, name, text, live=True, origin="operator", reason=reason, parent=parent)

    def propose(self, name: str, text: str, *, reason: str = "", episodes: Sequence[str] = ()) -> Workflow:
        """Add a version as a candidate for a trial."""
        return write_version(self._space, name, text, live=False, origin="inferred", reason=reason, episodes=episodes)

    def get(self, name: str, *, version: int | None = None) -> Workflow:
        """The live version, or the one with this number."""
        known = self.versions(name)
        found = live_version(known) if version is None else next((it for it in known if it.version == version), None)
        if found is None:
            raise NotFoundError(
                f"The workflow {name!r} has no {'live version' if version is None else f'version {version}'}."
            )
        return found

    def versions(self, name: str) -> builtins.list[Workflow]:
        """Oldest first."""
        with self._space.database.read() as connection:
            found = workflows.versions(connection, self._space.scope(), inputs.name(name, "name"))
        if not found:
            raise NotFoundError(f"There is no workflow named {name!r}.")
        return found

    def list(self) -> builtins.list[Workflow]:
        """The live version of each."""
        with self._space.database.read() as connection:
            return [it for it in workflows.versions(connection, self._space.scope()) if it.status == "live"]
