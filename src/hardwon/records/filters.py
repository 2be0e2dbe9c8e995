"""Say which memories a search, a listing or a deletion applies to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.memories import Memory
from hardwon.records.where import Condition, parse


@dataclass(frozen=True, kw_only=True, slots=True)
class Filter:
    where: Mapping[str, Any] | None = None
    tags: Sequence[str] = ()
    """A memory must have all of them."""
    session: str | None = None
    since: datetime | None = None
    """Inclusive, like `until`. Both are compared with the memory's `at`."""
    until: datetime | None = None
    min_importance: float | None = None
    condition: Condition = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.tags, list | tuple | set | frozenset) or not all(isinstance(t, str) for t in self.tags):
            raise InputError('tags must be a list of strings, such as ["billing"].')
        if not isinstance(self.session, str | None):
            raise InputError(f"session must be a string, not {type(self.session).__name__}.")
        for name in ("since", "until"):
            object.__setattr__(self, name, inputs.optional_moment(getattr(self, name), name))
        least = self.min_importance
        if least is not None and (isinstance(least, bool) or not isinstance(least, int | float) or not 0 <= least <= 1):
            raise InputError("min_importance must be a number from 0 to 1.")
        object.__setattr__(self, "tags", tuple(self.tags))
        object.__setattr__(self, "condition", parse(self.where))

    def accepts(self, memory: Memory) -> bool:
        return (
            (self.session is None or memory.session == self.session)
            and (self.since is None or memory.at >= self.since)
            and (self.until is None or memory.at <= self.until)
            and (self.min_importance is None or memory.importance >= self.min_importance)
            and all(tag in memory.tags for tag in self.tags)
            and self.condition.holds(memory.metadata)
        )
