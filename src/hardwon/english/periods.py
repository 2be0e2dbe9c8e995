"""Find the periods that an English query names."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from dateutil.relativedelta import relativedelta

from hardwon.english.calendar import length_of, start_of
from hardwon.english.lexicon import MONTH, MONTHS, SMALL_NUMBERS

Period = tuple[datetime, datetime]

_MONTH = f"(?P<month>{MONTH})"
_DAY = "(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = "(?P<year>(?:19|20)[0-9]{2})"
_WITHIN = "(?:in|during|of|early|late|mid|last|this(?! may))[ -]"
_UNIT = "(?P<unit>day|week|weekend|month|year)"
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASON = f"(?P<season>{'|'.join(_SEASON_STARTS)})"
_COUNTS = {"a": 1} | {word: count for word, count in SMALL_NUMBERS.items() if 1 <= count <= 6}
# The most precise come first: what one matches is hidden from the rest.
_PATTERNS = [
    re.compile(rf"\b{pattern}\b")
    for pattern in (
        f"{_YEAR}-(?P<month>[01][0-9])(?:-{_DAY}(?:t[0-9]+)?)?",
        f"{_DAY} (?:of )?{_MONTH}(?:[,.]? ?{_YEAR})?",
        f"{_MONTH}\\.? {_DAY}(?:,? ?{_YEAR})?",
        f"{_MONTH}[,.]? (?:of )?{_YEAR}",
        f"{_SEASON} (?:of )?{_YEAR}",
        f"{_WITHIN}{_MONTH}",
        f"{_WITHIN}{_YEAR}",
        f"(?P<count>[0-9]{{1,2}}|{'|'.join(_COUNTS)}) {_UNIT}s? ago",
        f"last (?!day){_UNIT}(?! of| before)",
        "(?P<yesterday>yesterday|last night)",
    )
]
_HINT = re.compile(f"[0-9]|ago|last|yesterday|{'|'.join(MONTHS)}")
_ASKS_WHEN = re.compile(
    r"\W*(?:when (?:did|do|does|is|was|were|are|will|has|have)|how long"
    r"|(?:\w+ )?(?:what|which) (?:day|date|month|year))\b"
)
_QUERY_CHARACTERS = 1_000
_MOST_DATES = 3
_YEARS_TRIED = 30


def asks_when(query: str) -> bool:
    return _ASKS_WHEN.match(query[:_QUERY_CHARACTERS].lower()) is not None


def named_periods(query: str, now: datetime) -> list[Period]:
    """A date with no year stands for that date in every recent year. Days are taken in UTC."""
    text = query[:_QUERY_CHARACTERS].lower()
    if not _HINT.search(text):
        return []
    return [period for parts in islice(_dates(text), _MOST_DATES) for period in _periods(parts, now)]


def _dates(text: str) -> Iterator[dict[str, str]]:
    for pattern in _PATTERNS:
        for match in pattern.finditer(text):
            yield {name: part for name, part in match.groupdict().items() if part}
        text = pattern.sub("|", text)


def _periods(parts: dict[str, str], now: datetime) -> Iterator[Period]:
    if "unit" in parts or "yesterday" in parts:
        count = parts.get("count", "1")
        yield _ago(_COUNTS.get(count) or int(count), parts.get("unit", "day"), now)
        return
    month = _SEASON_STARTS[parts["season"]] if "season" in parts else _month_number(parts.get("month", "1"))
    months = 3 if "season" in parts else 1 if "month" in parts else 12
    length = timedelta(days=1) if "day" in parts else relativedelta(months=months)
    for year in [int(parts["year"])] if "year" in parts else range(now.year - _YEARS_TRIED, now.year + 2):
        try:
            start = datetime(year, month, int(parts.get("day", 1)), tzinfo=UTC)
        except ValueError:
            continue
        yield start, start + length


def _month_number(month: str) -> int:
    return int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1


def _ago(count: int, unit: str, now: datetime) -> Period:
    current, step = start_of(unit, now.astimezone(UTC)), length_of(unit)
    end = current - step * (count - 1)
    return (end - timedelta(days=2) if unit == "weekend" else current - step * count), end
