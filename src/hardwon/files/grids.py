"""Turn delimited text and spreadsheets into numbered rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hardwon.files.text import MAX_FILE_BYTES, read_bytes
from hardwon.records.errors import InputError

Grid = Iterator[tuple[int, list[Any]]]

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_LINE = re.compile(r".*\n|.+")


def delimited_grids(text: str, name: str) -> list[Grid]:
    """One lazy grid for each separator. The column names show which is right, whatever the cells hold."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    return [_delimited(text, name, separator) for separator in _SEPARATORS]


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


def sheet_grids(path: Path) -> list[Grid]:
    """One grid for each visible sheet, with rows numbered as the spreadsheet shows them."""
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
    return [enumerate(sheet.to_python(), sheet.start[0] + 1) for sheet in sheets if sheet.start]
