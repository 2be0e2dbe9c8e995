"""The `where` language: typed conditions on metadata."""

import math
import operator
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from hardwon.records.errors import InputError

MAX_DEPTH = 16
MAX_CONDITIONS = 256
MAX_VALUES = 10_000
MISSING = object()
"""The value of a key that the metadata lacks."""

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_OPERATORS = ("eq", "ne", *_ORDERINGS, "in", "contains")


@dataclass(frozen=True, slots=True)
class OneOf:
    key: str
    values: frozenset[Hashable]
    """Each as `typed` gives it."""

    def holds(self, metadata: Mapping[str, Any]) -> bool:
        return typed(metadata.get(self.key, MISSING)) in self.values


@dataclass(frozen=True, slots=True)
class Passes:
    key: str
    test: Callable[[Any], bool]

    def holds(self, metadata: Mapping[str, Any]) -> bool:
        return self.test(metadata.get(self.key, MISSING))


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Condition", ...]

    def holds(self, metadata: Mapping[str, Any]) -> bool:
        return all(part.holds(metadata) for part in self.parts)


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"

    def holds(self, metadata: Mapping[str, Any]) -> bool:
        return not self.part.holds(metadata)


Condition: TypeAlias = OneOf | Passes | AllOf | Not


def typed(value: Any) -> Hashable:
    """A stand-in for a JSON value under which false is not 0, though 2 is still 2.0."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return (bool, value)
    if isinstance(value, list | tuple):
        return (list, *map(typed, value))
    if isinstance(value, Mapping):
        return frozenset((key, typed(inner)) for key, inner in value.items())
    scalar: Hashable = value
    return scalar


def parse(where: Mapping[str, Any] | None) -> Condition:
    return AllOf(()) if where is None else _Parser().filter(where, 0)


class _Parser:
    def __init__(self) -> None:
        self._conditions = 0
        self._values = 0

    def filter(self, where: object, depth: int) -> Condition:
        if not isinstance(where, Mapping):
            raise InputError(f'A filter must be a mapping such as {{"floor": 3}}, not {type(where).__name__}.')
        self._count_condition(depth)
        return _all([self._entry(key, value, depth + 1) for key, value in where.items()])

    def _entry(self, key: object, value: object, depth: int) -> Condition:
        if not isinstance(key, str):
            raise InputError(f"A filter's keys must be strings, not {type(key).__name__}.")
        if key == "not" and not isinstance(value, list | tuple):
            return Not(self.filter(value, depth))
        if key in ("and", "or", "not"):
            if not isinstance(value, list | tuple):
                raise InputError(f'In a filter, "{key}" takes a list of filters, not {type(value).__name__}.')
            parts = [self.filter(part, depth) for part in value]
            if key == "and":
                return _all(parts)
            none = _all([Not(part) for part in parts])
            return Not(none) if key == "or" else none
        if not isinstance(value, Mapping):
            return self._comparison(key, "eq", value, depth)
        if not value:
            raise InputError(f"The filter on {key[:80]!r} has no operator. Use one of: {', '.join(_OPERATORS)}.")
        return _all([self._comparison(key, name, operand, depth) for name, operand in value.items()])

    def _comparison(self, key: str, name: object, operand: Any, depth: int) -> Condition:
        self._count_condition(depth)
        if name not in _OPERATORS:
            raise InputError(
                f"The filter on {key[:80]!r} has the unknown operator {str(name)[:80]!r}. Use one of: "
                f'{", ".join(_OPERATORS)}. To look inside an object, write {{"app": {{"contains": {{"version": 2}}}}}}.'
            )
        if name == "contains" and isinstance(operand, Mapping):
            return Passes(key, _has_object(self.filter(operand, depth)))
        self._check_value(key, operand, depth)
        if name == "contains":
            return Passes(key, _has_item(operand))
        if name == "in":
            if not isinstance(operand, list | tuple):
                raise InputError(f'In the filter on {key[:80]!r}, "in" takes a list, not {type(operand).__name__}.')
            return OneOf(key, frozenset(map(typed, operand)))
        if name in _ORDERINGS:
            if isinstance(operand, bool) or not isinstance(operand, str | int | float):
                raise InputError(f'In the filter on {key[:80]!r}, "{name}" takes a number or a string.')
            return Passes(key, _is_ordered(_ORDERINGS[str(name)], operand))
        equal = OneOf(key, frozenset([typed(operand)]))
        return equal if name == "eq" else Not(equal)

    def _count_condition(self, depth: int) -> None:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise InputError(f'A filter may have {MAX_CONDITIONS} parts at most. Match many values with "in".')
        _check_depth(depth)

    def _check_value(self, key: str, value: object, depth: int) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(f"A filter may hold {MAX_VALUES:,} values at most. Split it into several calls.")
        _check_depth(depth)
        if isinstance(value, list | tuple | Mapping):
            for inner in value.values() if isinstance(value, Mapping) else value:
                self._check_value(key, inner, depth + 1)
        elif not (value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))):
            raise InputError(
                f"The filter on {key[:80]!r} holds a {type(value).__name__} that JSON cannot express. Use strings, "
                "finite numbers, booleans, None, lists or mappings; for a memory's time, use since= and until=."
            )


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"A filter may be nested {MAX_DEPTH} levels deep at most. Flatten it.")


def _all(parts: list[Condition]) -> Condition:
    parts = [part for part in parts if part != AllOf(())]
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))


def _is_ordered(compare: Callable[[Any, Any], Any], bound: str | float) -> Callable[[Any], bool]:
    kinds = (str,) if isinstance(bound, str) else (int, float)
    return lambda value: type(value) in kinds and compare(value, bound)


def _has_item(item: object) -> Callable[[Any], bool]:
    if isinstance(item, str):
        return lambda value: isinstance(value, (str, list, tuple)) and item in value
    wanted = typed(item)
    return lambda value: isinstance(value, (list, tuple)) and wanted in map(typed, value)


def _has_object(condition: Condition) -> Callable[[Any], bool]:
    def test(value: object) -> bool:
        items = value if isinstance(value, list | tuple) else [value]
        return any(isinstance(item, Mapping) and condition.holds(item) for item in items)

    return test
