"""Read the wanted columns of a table, finding them by their usual names."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from hardwon.files.sources import Grid, Source, open_source
from hardwon.files.text import FilePath, quoted, require_storable
from hardwon.records.errors import InputError

MAX_ROWS = 1_000_000
USERS = (
    "user_id", "customer_id", "client_id", "account_id", "member_id", "requester_id", "contact_id", "patient_id",
    "user_email", "customer_email", "client_email", "requester_email", "contact_email", "email", "email_address",
    "username", "customer", "customer_name", "client", "client_name", "requester", "requester_name", "reporter",
    "sender", "from", "author", "submitted_by", "created_by", "contact", "account", "member", "patient", "employee",
)  # fmt: skip
"""Other headings of a column that says whose a row is."""
_HEADER_WITHIN_ROWS = 50
_MOST_COLUMNS = 16_384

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
    return table_of(open_source(file), columns)


def table_of(source: Source, columns: Sequence[Column]) -> Table:
    headings, records = _records(source, columns)
    rows = [_row(source.name, line, record, headings, columns) for line, record in islice(records, MAX_ROWS + 1)]
    if not rows:
        raise InputError(f"{source.name} has column names but no rows under them. Check the export.")
    if len(rows) > MAX_ROWS:
        raise InputError(f"{source.name} is over the limit of {MAX_ROWS:,} rows. Split it into smaller files.")
    return Table(source.name, headings, rows)


def has_header(source: Source, columns: Sequence[Column]) -> bool:
    headers = (_find_header(grid, columns) for grid in source.grids())
    return any(header and _is_complete(header.headings, columns) for header in headers)


def has_columns(header: Sequence[str], columns: Sequence[Column]) -> dict[str, str] | None:
    """The heading of each column that is there, or None if a required one is not."""
    headings = _match(header, columns)
    return headings if _is_complete(headings, columns) else None


def cell_text(value: Any) -> str:
    """The same text for a value whichever format held it: a spreadsheet has 7.0 where a CSV file has 7."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or value != value:  # data frames write NaN for a blank
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, bool | dict | list) else str(value)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\0")


def _records(source: Source, columns: Sequence[Column]) -> tuple[dict[str, str], _Records]:
    if source.objects is None:
        return _under_header(source.name, source.grids(), columns)
    keys = list(dict.fromkeys(key for _, record in source.objects for key in record))
    headings = _match(keys, columns)
    if _missing(headings, columns):
        raise _no_such_column(source.name, keys, columns)
    return headings, source.objects


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    cells: list[str]
    headings: dict[str, str]
    rows: Grid


def _under_header(name: str, grids: Iterable[Grid], columns: Sequence[Column]) -> tuple[dict[str, str], _Records]:
    headers = [header for grid in grids if (header := _find_header(grid, columns))]
    if not headers:
        raise InputError(f"{name} is empty. It should have a row of column names, and rows under it.")
    best = max(headers, key=lambda it: (_is_complete(it.headings, columns), len(it.headings), len(it.cells)))
    if not _is_complete(best.headings, columns):
        raise _no_such_column(name, [cell for cell in best.cells if cell], columns)
    if twice := [heading for heading in best.headings.values() if best.cells.count(heading) > 1]:
        raise InputError(f"{name}, line {best.line}: two columns are named {quoted(twice[0])}. Rename one.")
    return best.headings, _labelled(name, best.cells, best.headings, best.rows)


def _find_header(grid: Grid, columns: Sequence[Column]) -> _Header | None:
    """The first row that names the wanted columns, or else the first that is as wide as the table."""
    filled = ((line, cells) for line, cells in grid if any(str(cell).strip() for cell in cells))
    seen = []
    # Read with the wrong separator, a file's quotes may make no sense.
    with suppress(InputError):
        for line, cells in islice(filled, _HEADER_WITHIN_ROWS):
            texts = [cell_text(cell) for cell in cells[:_MOST_COLUMNS]]
            seen.append(_Header(line, texts, _match(texts, columns), filled))
            if _is_complete(seen[-1].headings, columns):
                return seen[-1]
    widths = [sum(map(bool, header.cells)) for header in seen]
    usual = max(widths, key=lambda width: (widths.count(width), width), default=0)
    return next((header for header, width in zip(seen, widths, strict=True) if width >= usual), None)


def _is_complete(headings: Mapping[str, str], columns: Sequence[Column]) -> bool:
    return bool(headings) and not _missing(headings, columns)


def _labelled(name: str, header: list[str], headings: Mapping[str, str], grid: Grid) -> _Records:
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
        cells[column] = require_storable(cell_text(record.get(heading)), _where(name, line, heading))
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
