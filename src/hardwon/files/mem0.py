"""Read the memories that mem0's `get_all` returns, saved as JSON."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from hardwon.files.jsonl import read_jsonl
from hardwon.files.times import parse_time
from hardwon.records import inputs
from hardwon.records.errors import InputError

_HEAD_BYTES = 2**16
_OUR_HEADER = re.compile(rb'"hardwon"\s*:\s*"export"')
_THEIR_KEYS = re.compile(rb'"(memory|results)"\s*:')
_USER_KEY = re.compile(r"\s*user[ _-]?(id)?\s*", re.IGNORECASE)
_LISTS = ("results", "memories")
_KEPT = ("agent_id", "app_id", "actor_id", "role", "attributed_to")


@dataclass(frozen=True, kw_only=True, slots=True)
class Exported:
    id: str
    text: str
    user: str | None
    agent: str | None
    run: str | None
    metadata: Mapping[str, Any]
    categories: tuple[str, ...]
    at: datetime | None
    expires_at: datetime | None


def is_mem0_export(path: Path) -> bool:
    """By its first bytes. A file that cannot be read is not one."""
    try:
        with path.open("rb") as file:
            # Without its zero bytes, ASCII in UTF-16 reads as ASCII.
            head = file.read(_HEAD_BYTES).replace(b"\0", b"")
    except OSError:
        return False
    return bool(_THEIR_KEYS.search(head)) and not _OUR_HEADER.search(head.lstrip().partition(b"\n")[0])


def read_mem0(path: Path) -> list[Exported]:
    """From one or more pages, from a list of memories, or from one memory a line."""
    found: dict[str, Exported] = {}
    for number, item in enumerate(_items(path), 1):
        try:
            memory = _exported(item)
            if (first := found.setdefault(memory.id, memory)).text != memory.text or first.user != memory.user:
                raise InputError(f"another memory has the id {memory.id!r}. Remove one of them.")
        except InputError as error:
            raise InputError(f"{path.name}, memory {number}: {error} Nothing was imported.") from error
    return list(found.values())


def _items(path: Path) -> Iterator[object]:
    for _, value in read_jsonl(path):
        page = next((value[key] for key in _LISTS if isinstance(value.get(key), list)), None)
        yield from [value] if page is None else page


def _exported(item: object) -> Exported:
    if not isinstance(item, dict) or "memory" not in item:
        raise InputError('it has no "memory". Save what mem0\'s get_all returns, as JSON.')
    text = inputs.text(item["memory"], "memory")
    user, agent, run = (_name(item, field) for field in ("user_id", "agent_id", "run_id"))
    # To overlook the user would show their memory to everyone.
    if user is None and (misspelt := [key for key in item if key != "user_id" and _USER_KEY.fullmatch(key)]):
        raise InputError(f'{misspelt[0]!r} should be spelt "user_id".')
    metadata = {key: item[key] for key in _KEPT if item.get(key) is not None} | inputs.metadata(item.get("metadata"))
    digest = hashlib.blake2b(json.dumps([text, user, agent, run]).encode(), digest_size=16)
    return Exported(
        id=_name(item, "id") or f"mem0_{digest.hexdigest()}",
        text=text,
        user=user,
        agent=agent,
        run=run or _name(item, "session_id"),
        metadata=inputs.metadata(metadata),
        categories=inputs.names(item.get("categories") or (), "categories"),
        at=_time(item, "created_at"),
        expires_at=_expiry(item),
    )


def _name(item: Mapping[str, Any], field: str) -> str | None:
    value = item.get(field)
    return inputs.optional_name(str(value) if type(value) is int else value, field)


def _time(item: Mapping[str, Any], field: str) -> datetime | None:
    return None if item.get(field) in (None, "") else parse_time(str(item[field]), field)


def _expiry(item: Mapping[str, Any]) -> datetime | None:
    """mem0 keeps a memory through the whole of its last day, in UTC."""
    last = _time(item, "expiration_date")
    if last is None or last.date() == date.max:
        return None
    return last.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
