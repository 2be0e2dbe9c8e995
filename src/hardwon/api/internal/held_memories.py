"""Correct or forget what is remembered about a user."""

from collections.abc import Mapping
from typing import Any

from hardwon import forgetting
from hardwon.api.internal.scoped import Scoped
from hardwon.lessons.revision import revising
from hardwon.memories import storing
from hardwon.records.errors import ConflictError
from hardwon.records.identity import now
from hardwon.records.lessons import Change, Origin
from hardwon.records.memories import CORRECTED


class HeldMemories(Scoped):
    def correct(self, id: str, text: str) -> None:
        """A corrected fact counts as said now, so that an older log cannot bring the mistake back."""
        if storing.get(self._env, self.scope, id).is_fact:
            storing.update(self._env, self.scope, id, {"text": text, "at": now()}, merge=_corrected)
        else:
            storing.update(self._env, self.scope, id, {"text": text})

    def forget(self, id: str, *, by: Origin) -> Change | None:
        """A fact expires, as when its user asks, and that can be undone. Any other memory is deleted."""
        memory = storing.get(self._env, self.scope, id)
        self.scope.require_own(memory.user, f"The memory {id}")
        if not memory.is_fact:
            storing.delete(self._env, self.scope, [id])
            return None
        with revising(self._env, memory.user) as revision:
            forgotten = forgetting.Forgotten(facts=[memory])
            for result in forgetting.take_back(revision, forgotten, None, "It was to be forgotten.", by)[0]:
                return result.change
        raise ConflictError("That has already been forgotten.")


def _corrected(metadata: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in metadata.items() if key not in ("undated", "may_conflict_with")}
    return kept | {CORRECTED: True}
