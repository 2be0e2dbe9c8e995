"""Open delimited text or a spreadsheet as numbered rows of cells, and JSON as numbered objects."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hardwon.files.jsonl import parse_objects
from hardwon.files.text import MAX_FILE_BYTES, FilePath, read_bytes, read_text
from hardwon.records import inputs
from hardwon.records.errors import InputError

Grid = Iterator[tuple[int, list[Any]]]

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_LINE = re.compile(r".*\n|.+")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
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
    if path.suffix.lower() in _SPREADSHEETS:
        sheets = _sheets(path)
        return Source(path.name, lambda: [iter(rows) for rows in sheets])
    text = read_text(path)
    if path.suffix.lower() in JSON_SUFFIXES or _JSON_START.match(text):
        return Source(path.name, objects=list(parse_objects(text, path.name)))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    # One lazy grid for each separator. The column names show which is right, whatever the cells hold.
    return Source(path.name, lambda: [_delimited(text, path.name, separator) for separator in _SEPARATORS])


def _delimited(text: str, name: str, separator: str) -> Grid:
    """Yield each row with the line it starts on: a quoted cell may span several."""
    lines = (line[0] for line in _LINE.finditer(text))
    # Strict, or one stray quote would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quotation mark opens a cell but does not close it. If the file is complete, put "
            'the whole cell in quotes and double the quotes inside it: "a ""quoted"" word".'
        ) from error


def _sheets(path: Path) -> list[list[tuple[int, list[Any]]]]:
    """The rows of each visible sheet, numbered as the spreadsheet shows them."""
    data = io.BytesIO(read_bytes(path))
    try:
        book = CalamineWorkbook.from_filelike(data)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name) for name in names]
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a spreadsheet: it is empty, damaged or protected by a password. "
            "Save it again, or export it as CSV."
        ) from error
    return [list(enumerate(sheet.to_python(), sheet.start[0] + 1)) for sheet in sheets if sheet.start]
