"""Read the wanted columns of a table, finding them by their usual names."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hardwon.files.grids import SPREADSHEETS, Grid, delimited_grid, sheet_grids
from hardwon.files.jsonl import parse_objects
from hardwon.files.text import FilePath, quoted, read_text, require_storable
from hardwon.records.errors import InputError

MAX_ROWS = 1_000_000
MAX_CELL_CHARACTERS = 250_000
_HEADER_WITHIN_ROWS = 50
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')

_Records = Iterable[tuple[int, dict[str, Any]]]


@dataclass(frozen=True, slots=True)
class Column:
    """A column to look for."""

    name: str
    usual: Sequence[str] = ()
    """Other headings it goes by, likeliest first. Case, spaces and punctuation do not matter."""
    required: bool = True
    chosen: str | None = None
    """The heading that the user named. Then only that one will do, and it must be there."""
    option: str | None = None
    """How the user names a heading, such as "--task", for messages."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: Mapping[str, str]
    """The trimmed text of every wanted column, by its name: "" when the cell is blank or the column absent."""
    others: Mapping[str, Any]
    """The remaining cells by heading, as the file holds them."""


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    headings: Mapping[str, str]
    """The file's heading for each wanted column that it has."""
    rows: Sequence[Row]

    def where(self, row: Row, column: str) -> str:
        """The start of a message about one cell."""
        return _where(self.name, row.line, self.headings.get(column, column))


def read_table(file: FilePath, columns: Sequence[Column]) -> Table:
    """Read a whole CSV, TSV, spreadsheet, JSON Lines or JSON array file. Blank rows and title rows are passed over."""
    path = Path(file)
    headings, records = _records(path, columns)
    rows = [_row(path.name, line, record, headings, columns) for line, record in islice(records, MAX_ROWS + 1)]
    if not rows:
        raise InputError(f"{path.name} has column names but no rows under them. Check the export.")
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path.name} is over the limit of {MAX_ROWS:,} rows. Split it into smaller files.")
    return Table(path.name, headings, rows)


def cell_text(value: Any) -> str:
    """The same text for a value whichever format held it: a spreadsheet has 7.0 where a CSV file has 7."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or value != value:  # data frames write NaN for a blank
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, bool | dict | list) else str(value)
    return unicodedata.normalize("NFC", text).strip().strip("\0")


def _records(path: Path, columns: Sequence[Column]) -> tuple[dict[str, str], _Records]:
    suffix = path.suffix.lower()
    if suffix in SPREADSHEETS:
        return _under_header(path.name, sheet_grids(path), columns)
    text = read_text(path)
    if suffix not in _JSON_SUFFIXES and not _JSON_START.match(text):
        return _under_header(path.name, [delimited_grid(text, path.name)], columns)
    objects = list(parse_objects(text, path.name))
    keys = list(dict.fromkeys(key for _, record in objects for key in record))
    headings = _match(keys, columns)
    if _missing(headings, columns):
        raise _no_such_column(path.name, keys, columns)
    return headings, objects


def _under_header(name: str, grids: Iterable[Grid], columns: Sequence[Column]) -> tuple[dict[str, str], _Records]:
    """Take the first row that names the wanted columns as the header."""
    seen = []
    for grid in grids:
        filled = ((line, cells) for line, cells in grid if any(str(cell).strip() for cell in cells))
        for line, cells in islice(filled, _HEADER_WITHIN_ROWS):
            header = [cell_text(cell) for cell in cells]
            headings = _match(header, columns)
            if headings and not _missing(headings, columns):
                if twice := [heading for heading in headings.values() if header.count(heading) > 1]:
                    raise InputError(f"{name}, line {line}: two columns are named {quoted(twice[0])}. Rename one.")
                return headings, _labelled(name, header, headings, filled)
            seen.append([heading for heading in header if heading])
    if not seen:
        raise InputError(f"{name} is empty. It should have a row of column names, and rows under it.")
    widths = [len(header) for header in seen]
    usual_width = max(widths, key=lambda width: (widths.count(width), width))
    # Title rows are narrower than the table.
    raise _no_such_column(name, next(header for header in seen if len(header) >= usual_width), columns)


def _labelled(
    name: str, header: list[str], headings: Mapping[str, str], grid: Grid
) -> Iterator[tuple[int, dict[str, Any]]]:
    needed = max(header.index(heading) for heading in headings.values()) + 1
    for line, cells in grid:
        if cells == header:  # exports joined end to end
            continue
        if len(cells) < needed or any(str(cell).strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}: the header has {len(header)} cells but this row has {len(cells)}. "
                "Complete or remove the row, and put quotes around any cell that holds the separator."
            )
        yield line, {heading: cell for heading, cell in zip(header, cells, strict=False) if heading}


def _row(name: str, line: int, record: dict[str, Any], headings: Mapping[str, str], columns: Sequence[Column]) -> Row:
    cells = {column.name: "" for column in columns}
    for column, heading in headings.items():
        text = cell_text(record.get(heading))
        if len(text) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"{_where(name, line, heading)} has {len(text):,} characters, and the limit is "
                f"{MAX_CELL_CHARACTERS:,}. Shorten it or remove the row."
            )
        cells[column] = require_storable(text, _where(name, line, heading))
    return Row(line, cells, {key: value for key, value in record.items() if key not in headings.values()})


def _where(name: str, line: int, heading: str) -> str:
    return f"{name}, line {line}, column {quoted(heading)}"


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading[:200]).casefold()) or heading


def _match(header: Sequence[str], columns: Sequence[Column]) -> dict[str, str]:
    """Give each column its heading. No heading serves twice, and the user's choices go first."""
    found: dict[str, str] = {}
    for column in sorted(columns, key=lambda column: column.chosen is None):
        free = [heading for heading in header if heading and heading not in found.values()]
        by_plain = {_plain(heading): heading for heading in reversed(free)}
        names = [column.name, *column.usual] if column.chosen is None else [column.chosen]
        for name in names:
            if heading := (name if name in free else by_plain.get(_plain(name))):
                found[column.name] = heading
                break
    return found


def _missing(headings: Mapping[str, str], columns: Sequence[Column]) -> list[Column]:
    needed = (column for column in columns if column.required or column.chosen is not None)
    return [column for column in needed if column.name not in headings]


def _no_such_column(name: str, header: Sequence[str], columns: Sequence[Column]) -> InputError:
    missing = _missing(_match(header, columns), columns) or list(columns)
    wanted = " or ".join(quoted(column.chosen or column.name) for column in missing)
    present = ", ".join(chain((quoted(heading, 40) for heading in header[:30]), ["..."] if header[30:] else []))
    options = " and ".join(column.option for column in missing if column.option)
    fix = f"Say which to use with {options}." if options else "Add it, or rename the one that holds it."
    return InputError(f"{name} has no column named {wanted}. Its columns are: {present or 'none'}. {fix}")
