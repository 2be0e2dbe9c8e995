"""Turn arguments into JSON. What the library would refuse must not become acceptable on the way."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from hardwon.memories.storing import new_memory
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.lessons import Check

_BATCH_ITEMS = 1_000
_BATCH_BYTES = 1_000_000
"""Under the lowest limit on bodies that a server can have."""


def _checks(value: Any, field: str) -> list[dict[str, Any]]:
    if not isinstance(value, list | tuple) or not all(isinstance(check, Check) for check in value):
        raise InputError(f"{field} must be a list of Check(kind, args).")
    return [inputs.metadata(asdict(check), field) for check in value]


def content_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot send {path} to the server: {error.strerror}.") from error


def _upload(value: Any, field: str) -> dict[str, str]:
    path = inputs.path(value, field)
    # The server takes only plain names, and goes by the suffix.
    name = re.sub(r"[^\w.]|^\.", "_", path.name[-100:], flags=re.ASCII)
    return {"name": name, "base64": b64encode(content_of(path)).decode()}


def _scalar(value: Any, field: str) -> Any:
    if isinstance(value, str):
        return inputs.text(value, field, allow_empty=True)
    return inputs.metadata({field: value}, "The argument")[field]


_CONVERTERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("at", "expires_at", "since", "until"), lambda value, name: inputs.moment(value, name).isoformat()),
    **dict.fromkeys(("agent", "user", "session", "ref", "domain", "after"), inputs.name),
    **dict.fromkeys(("all_users", "newest_first", "success", "approved", "standing"), inputs.flag),
    **dict.fromkeys(("metadata", "arguments", "where"), inputs.metadata),
    **dict.fromkeys(("file", "test"), _upload),
    "tags": inputs.names,
    "query": lambda value, name: inputs.query(value, allow_empty=True),
    "checks": _checks,
    "result": lambda value, name: inputs.tool_result(value),
}


def plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: None if value is None else _CONVERTERS.get(name, _scalar)(value, name)
        for name, value in arguments.items()
    }


def batches(items: object) -> Iterator[list[dict[str, Any]]]:
    """New memories, in requests that a server takes. All are checked before the first is given."""
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError('add_many takes a list of dicts, such as [{"text": "..."}].')
    batch: list[dict[str, Any]] = []
    size = 0
    for item in [_memory(item, index) for index, item in enumerate(items)]:
        length = len(to_json(item)) + 1
        if batch and (len(batch) == _BATCH_ITEMS or size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += length
    yield batch


def _memory(item: Any, index: int) -> dict[str, Any]:
    try:
        if not isinstance(item, Mapping):
            raise InputError('it must be a dict with a "text".')
        # Tags may be an iterator, which can be read only once.
        tags = new_memory(**item).tags
    except (InputError, TypeError) as error:
        raise InputError(f"Item {index}: {str(error).removeprefix('new_memory() ')} Nothing was stored.") from None
    return plain({**item, "tags": tags})
