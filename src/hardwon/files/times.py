"""Read dates and times as people and spreadsheets spell them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from hardwon.files.tables import Table
from hardwon.files.text import quoted
from hardwon.records.errors import InputError

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(?:\d{4}|\d{2})(?!\d)")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_NO_YEAR = datetime(4, 1, 1)  # noqa: DTZ001 - only fills in what a text leaves out
# "GMT+2" means two hours ahead to people, but two hours behind to the parser.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
_LONGEST = 80


def read_times(
    table: Table, column: str, *, day_first: bool | None = None, option: str | None = None
) -> list[datetime | None]:
    """One time for each row, or None where the cell is blank. A time with no zone is taken as UTC.

    Whether 01/02/2025 is in February is settled by the column's other dates, or else by `day_first`, which the user
    sets through `option`. It is never guessed.
    """
    if day_first is None:
        day_first = _day_comes_first(table, column, option)
    return [
        parse_time(text, table.where(row, column), day_first=day_first) if (text := row.cells.get(column)) else None
        for row in table.rows
    ]


def parse_time(text: str, where: str, *, day_first: bool | None = None) -> datetime:
    """Read one time. `where` starts the message when it cannot be read."""
    try:
        time = _parse(text, day_first)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, OSError) as error:
        cause = str(error) if isinstance(error, _UnclearError) else "is not a date"
        raise InputError(
            f"{where}: {quoted(text)} {cause}. Write it like 2025-01-31, 2025-01-31 14:30 or 2025-01-31T14:30-05:00."
        ) from error


class _UnclearError(ValueError):
    pass


def _parse(text: str, day_first: bool | None) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if (_NUMBER.fullmatch(text) and len(text) not in (8, 14)) or re.fullmatch(r"\d+[.,]\d+", text):
        return _from_number(float(text.replace(",", ".")))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if found := _DAY_AND_MONTH.search(text):
        first, second = int(found[1]), int(found[3])
        if day_first is None and _is_ambiguous(found):
            raise _UnclearError("could have the day or the month first")
        day_first = first > 12 or (found[2] == "." and second <= 12) if day_first is None else day_first
        if (second if day_first else first) > 12:
            raise _UnclearError(f"does not have the {'day' if day_first else 'month'} first, as the other dates do")
    text = _ZONE_BEFORE_OFFSET.sub("", text)
    time = parser.parse(text, default=_NO_YEAR, dayfirst=bool(found and day_first), tzinfos=_zone)
    if time.year == _NO_YEAR.year:
        raise _UnclearError("has no year")
    return time


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise _UnclearError(f"names the zone {name}, and such names differ between countries")
    return None if offset is None else timezone(timedelta(seconds=offset))


def _from_number(number: float) -> datetime:
    """Spreadsheet days, Unix seconds and Unix milliseconds do not overlap for any likely year."""
    if 20_000 <= number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1_000):
        if 3e8 <= number / per_second < 5e9:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError(number)


def _is_ambiguous(date: re.Match[str]) -> bool:
    """Dates with dots have the day first wherever they are used."""
    first, second = int(date[1]), int(date[3])
    return date[2] != "." and first != second and max(first, second) <= 12


def _day_comes_first(table: Table, column: str, option: str | None) -> bool | None:
    unsettled = None
    for row in table.rows:
        if date := _DAY_AND_MONTH.search(row.cells.get(column, "")[:_LONGEST]):
            if max(int(date[1]), int(date[3])) > 12:
                return int(date[1]) > 12
            if unsettled is None and _is_ambiguous(date):
                unsettled = row
    if unsettled is None:
        return None
    raise InputError(
        f"{table.where(unsettled, column)}: {quoted(unsettled.cells[column])} could have the day or the month first, "
        f"and no other date settles it. {f'Say which with {option}, or write' if option else 'Write'} the dates "
        "like 2025-01-31."
    )
