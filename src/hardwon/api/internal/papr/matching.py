"""The filter that a search makes of Papr's metadata."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from hardwon.records.errors import InputError
from hardwon.records.filters import Filter
from hardwon.records.papr import USER_FIELDS
from hardwon.records.where import MAX_CONDITIONS, MISSING, AllOf, Passes, typed


@dataclass(frozen=True, kw_only=True, slots=True)
class Matching(Filter):
    """Every key must match: by equality or, if either side is a list, by one shared element."""

    metadata: Mapping[str, Any]

    def __post_init__(self) -> None:
        if len(self.metadata) > MAX_CONDITIONS:
            raise InputError(f"metadata: a filter may have {MAX_CONDITIONS} keys at most.")
        tests = [Passes(key, _sharing(value)) for key, value in self.metadata.items() if key not in USER_FIELDS]
        object.__setattr__(self, "condition", AllOf(tuple(tests)))


def _sharing(wanted: Any) -> Callable[[Any], bool]:
    elements = _elements(wanted)
    return lambda value: value is not MISSING and not elements.isdisjoint(_elements(value))


def _elements(value: Any) -> set[Hashable]:
    return set(map(typed, value if isinstance(value, list | tuple) else [value]))
