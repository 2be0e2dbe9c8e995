"""Check callers' arguments, and return them in the form that is stored."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from numbers import Integral, Real
from pathlib import Path
from typing import Any, cast

from hardwon.records.errors import InputError
from hardwon.records.limits import MAX_DEPTH, MAX_JSON, MAX_NAME, MAX_TAGS, MAX_TEXT
from hardwon.records.secrets import mask

_LARGEST = 1e308
# PostgreSQL refuses NUL, and half of a surrogate pair cannot be written as UTF-8.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def text(value: object, field: str, *, limit: int = MAX_TEXT, allow_empty: bool = False) -> str:
    if not isinstance(value, str):
        raise InputError(f"{field} must be text, not {type(value).__name__}.")
    if len(value) > limit:
        raise InputError(f"{field} has {len(value):,} characters; the limit is {limit:,}.")
    if not allow_empty and (not value or value.isspace()):
        raise InputError(f"{field} is empty.")
    if found := UNSTORABLE.search(value):
        raise InputError(f"{field} holds {found.group()!r} at position {found.start()}, which cannot be stored.")
    return value


def spoken(value: object, field: str, *, limit: int = MAX_TEXT, allow_empty: bool = False) -> str:
    """Text from a conversation. All of it comes in by this door, which masks its secrets."""
    return mask(text(value, field, limit=limit, allow_empty=allow_empty))


def query(value: object, *, allow_empty: bool = False) -> str:
    """A client that cuts a text to length may cut a character in half. The rest can still be searched for."""
    whole = value.encode(errors="ignore").decode() if isinstance(value, str) else value
    return text(whole, "query", allow_empty=allow_empty)


def name(value: object, field: str) -> str:
    return text(value, field, limit=MAX_NAME)


def optional_name(value: object, field: str) -> str | None:
    return None if value is None else name(value, field)


def names(values: object, field: str, *, limit: int = MAX_TAGS) -> tuple[str, ...]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{field} must be a list of texts, not {type(values).__name__}.")
    unique = tuple(dict.fromkeys(name(value, f"An item of {field}") for value in values))
    if len(unique) > limit:
        raise InputError(f"{field} has {len(unique):,} items; the limit is {limit:,}.")
    return unique


def number(value: object, field: str, *, low: float = 0, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= cast(float, value) <= min(high, _LARGEST):
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{field} must be a number {bounds}, not {value!r:.60}.")
    return float(value)


def count(value: object, field: str, *, low: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) < 2**63:
        raise InputError(f"{field} must be a whole number of at least {low}, not {value!r:.60}.")
    return int(value)


def flag(value: object, field: str) -> bool:
    # Compared by value, so that numpy's booleans count; the text "false" must not pass for true.
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"{field} must be True or False, not {value!r:.60}.")
    return bool(value)


def path(value: object, field: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{field} must be the path of a file, not {type(value).__name__}.")
    return Path(text(os.fspath(value), field))


def moment(value: object, field: str) -> datetime:
    """A time in UTC. One with no zone is taken as UTC, so that it means the same on every machine."""
    if not isinstance(value, datetime):
        raise InputError(f"{field} must be a datetime, not {type(value).__name__}.")
    try:
        return value.replace(tzinfo=UTC) if value.utcoffset() is None else value.astimezone(UTC)
    except OverflowError:
        raise InputError(f"{field} is out of range: {value}.") from None


def optional_moment(value: object, field: str) -> datetime | None:
    return None if value is None else moment(value, field)


def metadata(value: object, field: str = "metadata") -> dict[str, Any]:
    """A copy of a JSON object."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{field} must be a dict, not {type(value).__name__}.")
    copy: dict[str, Any] = _json(value, field, depth=0)
    text(json.dumps(copy, ensure_ascii=False), field, limit=MAX_JSON)
    return copy


def tool_result(value: object) -> Any:
    """A tool may return any object. What JSON cannot hold is kept as its text."""
    try:
        plain = json.loads(json.dumps(value, default=str), parse_constant=str)
    except (TypeError, ValueError, RecursionError):
        plain = str(value)
    return metadata({"result": plain}, "The step")["result"]


def _json(value: object, path: str, *, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} deep.")
    if isinstance(value, Mapping):
        return {
            text(key, f"A key of {path}", allow_empty=True): _json(item, f"{path}[{key!r:.60}]", depth=depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_json(item, path, depth=depth + 1) for item in value]
    if isinstance(value, str):
        return text(value, path, limit=MAX_JSON, allow_empty=True)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        if abs(int(value)) > _LARGEST:
            raise InputError(f"{path} is too large a number. Store it as text.")
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    raise InputError(f"{path} is {value!r:.60}, which JSON cannot hold. Use text, a number, a boolean or None.")
