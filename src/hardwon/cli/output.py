"""Print results. Users' text stays text: it is never read as markup, and cannot steer the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import fields, is_dataclass
from datetime import datetime

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PASSWORD = re.compile(
    # A URL that was taken for a path has lost one of its slashes.
    r"(postgres[\w+]{0,20}://?[^:@/\s]{0,100}:).{0,1000}(?=@)"
    r"|(password=)(?:'[^']*'|[^&\s]*)"
    # With another scheme, or none.
    r"|(\w:)(?!/)\S{1,1000}(?=@[^@/\s]{1,300}/)",
    re.IGNORECASE,
)


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1\2\3***", text)


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found.group())[1:-1], text)


def short(text: str, width: int = 100) -> str:
    line = " ".join(text[: 4 * width].split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def say(text: str = "") -> None:
    if sys.stdout is not sys.stderr:
        encoding = sys.stdout.encoding or "utf-8"
        print(plain(text).encode(encoding, "replace").decode(encoding), flush=True)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)


def note_error(error: Exception) -> None:
    note(f"Error: {without_password(str(error))}")


def silenced(wanted: bool = True) -> AbstractContextManager[object]:
    """So that JSON can follow: `say` says nothing meanwhile, and what a user's app prints goes to stderr."""
    return redirect_stdout(sys.stderr) if wanted else nullcontext()


def print_json(value: object) -> None:
    print(json.dumps(value, default=_as_json, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    """Aligned columns with nothing wrapped or cut, so that ids can be copied. Put the long text last."""
    cells = [[_cell(value) for value in row] for row in rows]
    if not cells:
        say(empty)
        return
    widths = [max(len(row[column]) for row in (headings, *cells)) for column in range(len(headings))]
    for row in (headings, *cells):
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_sections(sections: Mapping[str, Sequence[str]]) -> None:
    """Each heading that has lines, with them under it."""
    for heading, lines in sections.items():
        if lines:
            say("\n  ".join([f"\n{heading}:", *lines]))


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return "-" if value is None else " ".join(str(value).split())


def _as_json(value: object) -> object:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be printed as JSON")
