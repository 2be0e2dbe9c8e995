"""Read files of traces or of exported chats, if that is what they are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from hardwon.files.chats import Conversation
from hardwon.files.sources import Source
from hardwon.files.tables import Column, has_header, table_of
from hardwon.files.text import opened
from hardwon.files.traces import exports
from hardwon.files.traces.formats import Format, NotJsonError, Record, Records, format_of
from hardwon.files.traces.scores import verdict_of
from hardwon.files.traces.spans import Span, distinct, dumped, loaded, packed

KNOWN = (
    "hardwon reads tables of right answers, chat logs, Claude Code and Codex transcripts, Langfuse exports, "
    "OpenTelemetry traces (OTLP JSON, Jaeger, Tempo, Phoenix), LangSmith runs, and the conversations.json of a ChatGPT "
    "or Claude data export."
)
_LANGFUSE_TABLES = [
    [Column(name) for name in ("id", "input", "output", *own)]
    for own in (("traceId", "type", "startTime"), ("timestamp", "userId", "sessionId"), ("timestamp", "bookmarked"))
]
_MOST_BYTES = 10**9
"""More than for other files, since these are never in memory whole."""
_MARKS = re.compile(rb'"(?:resourceSpans|traceI[dD]|projectId|run_type|current_node|chat_messages)"')


@dataclass(slots=True)
class Export:
    formats: list[str] = field(default_factory=list)
    traces: list[bytes] = field(default_factory=list)
    """The spans of each, packed."""
    conversations: list[Conversation] = field(default_factory=list)
    passed_over: int = 0


def read_export(paths: Sequence[Path]) -> Export | None:
    """The files are read as one, since a trace may be spread over several. None if none is of a known format."""
    export = Export()
    return _filled(export, chain.from_iterable(_records(path, export) for path in paths))


def read_stream(stream: IO[bytes], name: str) -> Export | None:
    return _filled(Export(), Records(stream, name))


def read_rows(source: Source) -> Export | None:
    """Langfuse also exports its tables as CSV."""
    for columns in _LANGFUSE_TABLES:
        if has_header(source, columns):
            rows = ({**row.others, **row.cells} for row in table_of(source, columns).rows)
            return _filled(Export(), ((found, row) for row in rows if (found := format_of(row))))
    return None


def _records(path: Path, export: Export) -> Iterator[tuple[Format, Record]]:
    with opened(path, _MOST_BYTES) as stream:
        is_known = bool(_MARKS.search(stream.read(2**16)))
        stream.seek(0)
        records = Records(stream, path.name)
        try:
            for record in records:
                is_known = True
                yield record
        except NotJsonError:
            if is_known:
                raise
    export.passed_over += records.passed_over


def _filled(export: Export, records: Iterable[tuple[Format, Record]]) -> Export | None:
    with TemporaryFile() as file:
        spill = _Spill(file)
        for format, record in records:
            export.formats += [] if format.name in export.formats else [format.name]
            if format.spans:
                for span in format.spans(record):
                    spill.add(span)
            else:
                read = exports.claude_conversation if exports.is_claude(record) else exports.chatgpt_conversation
                export.conversations.append(read(record, len(export.conversations) + 1))
        export.traces = [packed(spans) for spans in spill.traces()]
    export.passed_over += spill.nameless
    return export if export.formats else None


class _Spill:
    """A trace's spans may be anywhere in an export, so they wait on the disk, and only their places in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, list[int]] = defaultdict(list)
        self._parents: dict[str, str] = {}
        self._highest: dict[str, float] = {}
        self.nameless = 0

    def add(self, span: Span) -> None:
        if not span.id or not (span.trace or span.parent):
            self.nameless += 1
            return
        if not span.trace and span.parent:
            self._parents[span.id] = span.parent
        self._places[span.trace or span.id].append(self._file.tell())
        self._file.write(dumped(span) + b"\n")
        for name, value in span.scores.items():
            if not isinstance(value, str):
                self._highest[name] = max(value, self._highest.get(name, 1))

    def traces(self) -> Iterator[list[Span]]:
        whole: dict[str, list[int]] = defaultdict(list)
        for trace, places in self._places.items():
            seen = set()
            while trace in self._parents and trace not in seen:
                seen.add(trace)
                trace = self._parents[trace]
            whole[trace] += places
        for trace, places in whole.items():
            yield distinct(self._read(place, trace) for place in places)

    def _read(self, place: int, trace: str) -> Span:
        self._file.seek(place)
        span = loaded(self._file.readline())
        return replace(span, trace=trace, verdict=verdict_of(span.scores, self._highest))
