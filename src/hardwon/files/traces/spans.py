"""One piece of traced work, whichever format it came in, and the stored form of many."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from hardwon.files.dialects import Call, Message

Kind = Literal["trace", "agent", "chain", "model", "tool", "aside", "score", "plain"]
"""A trace span stands for a whole trace. An aside, such as a guardrail, is no part of the conversation."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Span:
    trace: str
    id: str
    kind: Kind
    parent: str | None = None
    has_remote_parent: bool = False
    """Its parent is in another service, and may never be sent."""
    name: str = ""
    start: float = 0
    end: float = 0
    """Seconds since 1970, or 0 if not known."""
    given: tuple[Message, ...] = ()
    gave: tuple[Message, ...] = ()
    """Its input and output, without system messages."""
    other_input: str | None = None
    other_output: str | None = None
    """As JSON, if they hold no message."""
    call: Call | None = None
    error: str | None = None
    user: str | None = None
    session: str | None = None
    tokens: int | None = None
    cost: float | None = None
    scores: dict[str, float | str] = field(default_factory=dict)
    verdict: float | None = None
    """What the scores come to, from 0 to 1."""
    correction: str | None = None
    """The reply that a person says it should have given."""


@cache
def _adapter() -> TypeAdapter[Span]:
    return TypeAdapter(Span)


def dumped(span: Span) -> bytes:
    """One line."""
    return _adapter().dump_json(span, exclude_defaults=True)


def loaded(line: bytes) -> Span:
    return _adapter().validate_json(line)


def packed(spans: Iterable[Span]) -> bytes:
    """Each prompt repeats the one before it, so spans compress well."""
    return zlib.compress(b"\n".join(map(dumped, spans)))


def unpacked(data: bytes) -> list[Span]:
    return [loaded(line) for line in zlib.decompress(data).splitlines()]


def distinct(spans: Iterable[Span]) -> list[Span]:
    """Each once, oldest first, in whatever order they came. Of two copies the later or fuller one stands."""
    best: dict[str, Span] = {}
    for span in spans:
        rival = best.setdefault(span.id, span)
        if rival is not span:
            best[span.id] = max(rival, span, key=lambda it: (it.end, len(line := dumped(it)), line))
    return sorted(best.values(), key=lambda it: (it.start, -it.end, it.id))
