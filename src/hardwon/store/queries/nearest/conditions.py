"""Say in SQL which rows of a database index's facts, `f`, a filter keeps. The rules are those of records/where.py."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from hardwon.records.filters import Filter
from hardwon.records.inputs import UNSTORABLE

_ORDERINGS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}


class Condition:
    """`sql` holds nothing of the caller's: that is all in `values`. A null counts as false."""

    def __init__(self, keep: Filter, during: Sequence[tuple[datetime, datetime]] = ()) -> None:
        self.values: dict[str, Any] = {}
        parts = [self._filter(keep.where or {}, "f.metadata")]
        if keep.tags:
            parts.append(f"f.tags @> {self._json(list(keep.tags))}")
        if keep.session is not None:
            parts.append(f"f.session = {self._text(keep.session)}")
        if keep.since is not None:
            parts.append(f"f.at >= {self._moment(keep.since)}")
        if keep.until is not None:
            parts.append(f"f.at <= {self._moment(keep.until)}")
        if keep.min_importance is not None:
            parts.append(f"f.importance >= {self._bind(float(keep.min_importance), 'float8')}")
        if during:
            parts.append(_any(f"f.at BETWEEN {self._moment(start)} AND {self._moment(end)}" for start, end in during))
        self.sql = _all(parts)

    def _filter(self, where: Mapping[str, Any], holder: str) -> str:
        return _all(self._entry(key, value, holder) for key, value in where.items())

    def _entry(self, key: str, value: Any, holder: str) -> str:
        if key in ("and", "or", "not"):
            parts = [self._filter(part, holder) for part in ([value] if isinstance(value, Mapping) else value)]
            return _all(parts) if key == "and" else _any(parts) if key == "or" else _not(_any(parts))
        comparisons = value if isinstance(value, Mapping) else {"eq": value}
        return _all(self._comparison(key, name, operand, holder) for name, operand in comparisons.items())

    def _comparison(self, key: str, name: str, operand: Any, holder: str) -> str:
        if name == "ne":
            return _not(self._comparison(key, "eq", operand, holder))
        if name == "eq" and not isinstance(operand, list | tuple | Mapping):
            # The one form that the index on metadata serves.
            return f"{holder} @> {self._json({key: operand})}"
        value = f"({holder} -> {self._text(key)})"
        if name == "eq":
            return f"{value} = {self._json(operand)}"
        if name == "in":
            return f"{value} = ANY({self._bind([_dump(item) for item in operand], 'jsonb[]')})"
        return self._contains(value, operand) if name == "contains" else self._ordered(value, _ORDERINGS[name], operand)

    def _ordered(self, value: str, operator: str, bound: str | float) -> str:
        if not isinstance(bound, str):
            return f"(jsonb_typeof({value}) = 'number' AND {value} {operator} {self._json(bound)})"
        # Bytes sort as Python's strings do, whatever the database's locale.
        encoded = self._bind(bound.encode(errors="surrogatepass"), "bytea")
        return f"(jsonb_typeof({value}) = 'string' AND convert_to({value} #>> '{{}}', 'UTF8') {operator} {encoded})"

    def _contains(self, value: str, operand: Any) -> str:
        item, is_list = f"item{len(self.values)}", f"jsonb_typeof({value}) = 'array'"
        if isinstance(operand, Mapping):
            items = f"jsonb_array_elements(CASE WHEN {is_list} THEN {value} ELSE jsonb_build_array({value}) END)"
            test = f"jsonb_typeof({item}) = 'object' AND {self._filter(operand, item)}"
            return f"EXISTS (SELECT FROM {items} {item} WHERE {test})"
        in_list = f"EXISTS (SELECT FROM jsonb_array_elements({value}) {item} WHERE {item} = {self._json(operand)})"
        in_text = f"strpos({value} #>> '{{}}', {self._text(operand)}) > 0" if isinstance(operand, str) else "false"
        return f"CASE jsonb_typeof({value}) WHEN 'array' THEN {in_list} WHEN 'string' THEN {in_text} END"

    def _json(self, value: Any) -> str:
        return self._bind(_dump(value), "jsonb")

    def _text(self, value: str) -> str:
        return self._bind(None if UNSTORABLE.search(value) else value, "text")

    def _moment(self, value: datetime) -> str:
        return self._bind(value.astimezone(UTC).replace(tzinfo=None), "timestamp")

    def _bind(self, value: Any, kind: str) -> str:
        name = f"value{len(self.values)}"
        self.values[name] = value
        return f"%({name})s::{kind}"


def _dump(value: Any) -> str | None:
    """None for what no stored value can equal."""
    try:
        written = json.dumps(value, ensure_ascii=False, default=dict)
    except (ValueError, TypeError):
        return None
    return None if UNSTORABLE.search(written) or "\\u0000" in written.replace("\\\\", "") else written


def _all(parts: Iterable[str]) -> str:
    return f"({' AND '.join(parts) or 'true'})"


def _any(parts: Iterable[str]) -> str:
    return f"({' OR '.join(parts) or 'false'})"


def _not(part: str) -> str:
    return f"(({part}) IS NOT TRUE)"
