"""Open a file once, whatever its format, so that a pipe can be read too."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hardwon.files.grids import SPREADSHEETS, Grid, delimited_grids, sheet_grids
from hardwon.files.jsonl import parse_objects
from hardwon.files.text import FilePath, read_text
from hardwon.records import inputs

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


@dataclass(frozen=True, slots=True)
class Source:
    """Either rows of cells, or JSON objects, each with its line number."""

    name: str
    grids: Callable[[], Sequence[Grid]] = tuple
    """Each call starts again from the first row."""
    objects: Sequence[tuple[int, dict[str, Any]]] | None = None


def open_source(file: FilePath) -> Source:
    path = inputs.path(file, "file")
    if path.suffix.lower() in SPREADSHEETS:
        sheets = [list(grid) for grid in sheet_grids(path)]
        return Source(path.name, lambda: [iter(rows) for rows in sheets])
    text = read_text(path)
    if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(text):
        return Source(path.name, objects=list(parse_objects(text, path.name)))
    return Source(path.name, lambda: delimited_grids(text, path.name))
