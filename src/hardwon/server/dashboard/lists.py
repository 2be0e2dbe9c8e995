"""What the pages that list things share: values in the address, paging and CSV files."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.pages import Page, Paging
from hardwon.server.dashboard.visits import Visit

T = TypeVar("T")
_DEEP_SEARCH = 10_000
# A spreadsheet that divides at semicolons or tabs sees a cell begin after each of those, and on each new line.
_FORMULA = re.compile(r"\A(?=[\t\r\n]|\s*+[=+\-@＝＋－＠])|(?<=[;\t\r\n])(?=[ \"]*+(?:[=+@＝＋＠]|-(?! [^\W\d])))")


def paging(visit: Visit, at_first: int = 1_000) -> Paging:
    """A page's own search is short. It then goes on by itself, in longer steps."""
    after = visit.asked("after")
    return Paging(after, examine=_DEEP_SEARCH if "hx-request" in visit.request.headers else at_first)


def choice(visit: Visit, name: str, options: Collection[str]) -> Any:
    if (value := visit.asked(name)) is not None and value not in options:
        raise InputError(f"{name} must be one of: {', '.join(options)}.")
    return value


def whole_number(text: str | None, name: str) -> int | None:
    if text and not re.fullmatch(r"[0-9]{1,9}", text):
        raise InputError(f"{name} must be a whole number.")
    return int(text) if text else None


def moment(text: str | None, *, end_of_day: bool = False) -> datetime | None:
    """An instant, or one end of a day in UTC."""
    if not text:
        return None
    try:
        if len(text) > len("2025-01-31"):
            return inputs.moment(datetime.fromisoformat(text), "The date")
        return datetime.combine(date.fromisoformat(text), time.max if end_of_day else time.min, UTC)
    except ValueError as error:
        raise InputError(f"“{text:.40}” is not a date. Write it like 2025-01-31.") from error


def attachment(name: str) -> dict[str, str]:
    """The name may be any text. What a file system might refuse is left out."""
    stem, dot, suffix = re.sub(r"[^\w.@-]+", "-", name).rpartition(".")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(stem[:60] + dot + suffix)}"}


def csv_file(
    name: str,
    columns: Sequence[str],
    read: Callable[[Paging], Page[T]],
    rows: Callable[[list[T]], Iterable[Sequence[object]]],
) -> Response:
    """The whole list. No connection is held while the browser takes its time."""
    first = read(Paging(size=500))

    def pieces() -> Iterator[str]:
        # The mark tells Excel that the file is UTF-8.
        yield "\ufeff" + _lines([columns]) + _lines(rows((found := first).items))
        while found.next:
            yield _lines(rows((found := read(Paging(found.next, 500, _DEEP_SEARCH))).items))

    return StreamingResponse(pieces(), headers=attachment(name), media_type="text/csv")


def _lines(rows: Iterable[Sequence[object]]) -> str:
    csv.writer(file := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return file.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
