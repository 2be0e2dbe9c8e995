"""Approved tool calls of which nobody knows whether they ran."""

from hardwon.api.internal.scoped import Scoped
from hardwon.records import inputs
from hardwon.records.errors import ConflictError
from hardwon.store.tables import approvals


class UnknownResults(Scoped):
    def record(self, id: str, *, happened: bool) -> None:
        """What a person found. A message that is still paused takes this as the tool's result."""
        found = f"A person has checked that this was {'done' if happened else 'not done'}."
        result = {
            "status": "done" if happened else "failed",
            "returned": [found] * happened,
            "error": None if happened else found,
        }
        with self._env.database.write() as connection:
            unknown = approvals.get(connection, self.scope, inputs.name(id, "id")).status == "unknown"
            # A call whose program died is still stored as running.
            moves = (approvals.move(connection, self.scope, id, was=it, **result) for it in ("unknown", "running"))
            if not (unknown and any(moves)):
                raise ConflictError("The result of that action is already known, or it has yet to end.")
