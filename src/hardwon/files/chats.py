"""Read a chat log: one conversation a line, with its user, time and result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hardwon.files.messages import Turn, read_turns
from hardwon.files.sources import Source
from hardwon.files.tables import USERS, Column, Row, Table, table_of
from hardwon.files.text import quoted
from hardwon.files.times import read_times
from hardwon.records.errors import InputError

_MESSAGES = ("messages", "conversation", "traj", "trajectory")
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_LONGEST_LABEL = 200


@dataclass(frozen=True, kw_only=True, slots=True)
class Conversation:
    line: int
    turns: tuple[Turn, ...]
    id: str | None
    user: str | None
    at: datetime | None
    success: bool | None = None
    score: float | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """The line's other short, plain values."""

    @property
    def has_result(self) -> bool:
        return self.success is not None or self.score is not None


def is_chat_log(source: Source) -> bool:
    return any(isinstance(record.get(key), list) for _, record in source.objects or () for key in _MESSAGES)


def read_chats(
    source: Source, *, user_key: str | None = None, time_key: str | None = None, day_first: bool | None = None
) -> list[Conversation]:
    table = table_of(
        source,
        [
            Column("id", ("conversation_id", "session", "session_id", "thread_id"), required=False),
            Column("user", USERS, False, user_key, "--user-column"),
            Column("time", ("at", "timestamp", "created_at", "created", "date"), False, time_key, "--time"),
            Column("success", required=False),
            Column("score", ("reward",), required=False),
        ],
    )
    times = read_times(table, "time", day_first=day_first, option="--day-first or --month-first")
    return [_conversation(table, row, at) for row, at in zip(table.rows, times, strict=True)]


def _conversation(table: Table, row: Row, at: datetime | None) -> Conversation:
    where = f"{table.name}, line {row.line}"
    messages = next((row.others[key] for key in _MESSAGES if isinstance(row.others.get(key), list)), None)
    if messages is None:
        raise InputError(f'{where} has no list of "messages", as the other lines do. Mend or remove it.')
    # Read as everyone's, one user's words would become rules for all.
    if "user" in table.headings and not row.cells["user"]:
        raise InputError(f"{table.where(row, 'user')} is blank, but other lines name their user. Fill it in.")
    score, success = _score(table, row), _success(table, row)
    nested = row.others.get("metadata")
    others = {**row.others, **(nested if isinstance(nested, dict) else {})}
    return Conversation(
        line=row.line,
        turns=read_turns(messages, where),
        id=row.cells["id"] or None,
        user=row.cells["user"] or None,
        at=at,
        success=score == 1 if success is None and score in (0, 1) else success,
        score=score,
        metadata={key: value for key, value in others.items() if _is_label(value)},
    )


def _is_label(value: object) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_LABEL and value.isprintable()
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _score(table: Table, row: Row) -> float | None:
    if not (text := row.cells["score"]):
        return None
    try:
        score = float(_TRUTHS.get(text.lower(), text))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise InputError(f"{table.where(row, 'score')}: {quoted(text)} is not a number from 0 to 1. Rescale it.")
    return score


def _success(table: Table, row: Row) -> bool | None:
    if (text := row.cells["success"]) and text.lower() not in _TRUTHS:
        raise InputError(f"{table.where(row, 'success')}: {quoted(text)} is neither true nor false. Write one of them.")
    return _TRUTHS.get(text.lower())
