"""Find the objects of a known format in JSON of any size, however they are wrapped, holding one at a time."""

import codecs
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO, Any

import ijson

from hardwon.files.text import quoted
from hardwon.files.traces import exports, langfuse, langsmith, otel
from hardwon.files.traces.non_finite import NonFiniteAsNull
from hardwon.files.traces.spans import Span
from hardwon.records.errors import InputError

Record = Mapping[str, Any]
_DEEPEST = 120
_LOOKED_AT = 1_000
"""A file in which this many objects are of no known format is something else."""
# Anything may stand under these, even a trace.
_PAYLOADS = {
    "input", "output", "inputs", "outputs", "metadata", "attributes", "tags", "logs", "events", "links", "references",
    "extra", "serialized", "messages", "mapping", "chat_messages", "resource", "processes",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    recognises: Callable[[Record], bool]
    spans: Callable[[Record], Iterator[Span]] | None
    """None for an export of chats."""


FORMATS = (
    Format("OpenTelemetry", otel.is_otlp, otel.otlp_spans),
    Format("Jaeger", otel.is_jaeger, otel.jaeger_spans),
    Format("OpenTelemetry", otel.is_sdk_span, otel.sdk_spans),
    Format("LangSmith", langsmith.is_langsmith, langsmith.langsmith_spans),
    Format("Langfuse", langfuse.is_langfuse, langfuse.langfuse_spans),
    Format("ChatGPT", exports.is_chatgpt, None),
    Format("Claude", exports.is_claude, None),
)


class NotJsonError(InputError):
    pass


def format_of(record: Record) -> Format | None:
    return next((it for it in FORMATS if it.recognises(record)), None)


@dataclass(slots=True)
class _Open:
    value: Any
    key: str
    """What it stands under, or its list does."""
    is_payload: bool
    held_records: bool = False


@dataclass(slots=True)
class Records:
    stream: IO[bytes]
    name: str
    _known: Counter[tuple[int, str]] = field(default_factory=Counter)
    _unknown: Counter[tuple[int, str]] = field(default_factory=Counter)

    @property
    def passed_over(self) -> int:
        """How many objects stood among the records and were none."""
        return sum(self._unknown[place] for place in self._known)

    def __iter__(self) -> Iterator[tuple[Format, Record]]:
        stack, key = [_Open(None, "", is_payload=False)], ""
        for event, value in self._events():
            top = stack[-1]
            if event == "map_key":
                key = value
            elif event in ("start_map", "start_array"):
                self._open(stack, {} if event == "start_map" else [], key)
            elif event in ("end_map", "end_array"):
                stack.pop()
                if event == "end_map" and not top.is_payload and (found := self._recognised(top, len(stack))):
                    top.held_records = True
                    yield found, top.value
                elif not (top.held_records and event == "end_map"):
                    _put(stack[-1].value, top.key, top.value)
                stack[-1].held_records |= top.held_records
                if not self._known and self._unknown.total() > _LOOKED_AT:
                    return
            else:
                _put(top.value, key, float(value) if type(value) is Decimal else value)

    def _open(self, stack: list[_Open], value: Any, key: str) -> None:
        if len(stack) > _DEEPEST:
            raise NotJsonError(f"{self.name} is nested more than {_DEEPEST} deep.")
        under = key if isinstance(stack[-1].value, dict) else stack[-1].key
        stack.append(_Open(value, under, stack[-1].is_payload or under in _PAYLOADS))

    def _recognised(self, closed: _Open, depth: int) -> Format | None:
        if found := format_of(closed.value):
            self._known[depth, closed.key] += 1
        elif not closed.held_records:
            self._unknown[depth, closed.key] += 1
        return found

    def _events(self) -> Iterator[tuple[str, Any]]:
        encoding = json.detect_encoding(self.stream.read(4))
        self.stream.seek(0)
        stream = self.stream if encoding == "utf-8" else codecs.EncodedFile(self.stream, "utf-8", encoding)
        try:
            yield from ijson.basic_parse(NonFiniteAsNull(stream.read), multiple_values=True)
        except (ijson.JSONError, ValueError) as error:
            raise NotJsonError(
                f"{self.name} is not valid JSON, after {self._known.total():,} records: {_cause(error)}"
            ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "it is not UTF-8. Save it as UTF-8."
    what, near, *_ = *str(error).splitlines(), "", ""
    if "EOF" in what or not near.strip():
        return "it is cut off. Export it again."
    return f"{what.rstrip('.')}, near {quoted(near.strip(), 80)}. Mend or remove that."


def _put(container: Any, key: str, value: Any) -> None:
    if type(container) is dict:
        container[key] = value
    elif container is not None:
        container.append(value)
