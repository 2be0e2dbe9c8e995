"""Read what limits a rule: the kind of work that it is for, and the day that it lapses."""

import re
from datetime import datetime, timedelta

from dateutil import parser
from dateutil.relativedelta import relativedelta

_I = re.IGNORECASE
_WORK = (
    r"(?:e-?mail|post|blog|article|report|newsletter|tweet|letter|memo|essay|proposal|presentation|slide|deck|invoice"
    r"|contract|ticket|changelog|readme|press release|release note|meeting note|commit message|pull request|code review"
    r"|(?:slack|text|chat|teams) message|(?:product|pr|job) description|caption|agenda|recipe|poem|translation|abstract"
    r"|paper|tutorial|lesson plan|spreadsheet|status update|announcement|advert|ad|doc|document)s?"
    r"|summar(?:y|ies)|stor(?:y|ies)|speech(?:es)?|documentation|minutes|(?:marketing|ad|web) copy|social media"
    r"|slack|linkedin|twitter|instagram|whatsapp"
)
_CONTEXT = re.compile(
    r"\b(?:in|for|on|when(?:ever)? (?:you(?:['’]re| are)? )?(?:writ|draft|edit|prepar|mak)(?:e|ing)?)"
    r" (?:all |any |every )?(?:my |our |your |the |an? )?(?:future )?"
    rf"(?P<work>(?:(?!(?:this|that|these|those|last|same|of|in|for|on|to|and|or|\d+)\b)[\w-]+ )?(?:{_WORK}))"
    r"\b(?![-'’])(?P<more>,? (?:and|or) (?:in |for |on )?(?:\w+ )?(?:"
    + _WORK
    + r")\b| (?:address|format|form|name)s?)?",
    _I,
)
_NOT_A_LIMIT = re.compile(
    r"\b(?:except|even|including|especially|like|as|than|not|not just|not only|but|unless|apart from|ask"
    r"|asking|pay)\W*\Z",
    _I,
)

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_UNTIL = r"\b(?:until|till|til|through|thru) (?:the )?"
_UNIT = r"(?P<unit>hour|day|week|month|quarter|year)"
_DATE = re.compile(
    rf"{_UNTIL}(?:\w+day,? (?:the )?)?(?P<date>\d{{4}}-\d\d-\d\d|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY})"
    r"(?:,? \d{4})?)\b",
    _I,
)
_NAMED_MONTH = re.compile(rf"{_UNTIL}(?P<end>end of )?(?P<month>{_MONTH})\b(?: (?P<year>20\d\d)\b)?", _I)
_WEEKDAY = re.compile(rf"{_UNTIL}(?:end of )?(?:this |next )?(?P<day>{'|'.join(_WEEKDAYS)}|tomorrow|tonight)\b", _I)
_DURATION = re.compile(
    rf"\b(?:for|over|during) the (?:next|coming) (?:(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) )?{_UNIT}s?\b", _I
)
_PERIOD = re.compile(
    rf"(?:{_UNTIL}(?:end of (?:the |this )?|next )|\bfor the rest of (?:the |this )|\bthis ){_UNIT}\b(?!['’])"
    r"|(?:\A|\bfor (?:the rest of )?)today\b(?!['’])|\btoday(?= only|\W*\Z)",
    _I,
)
# "Wait until Friday to pay" and "the third time this week" name a day, but do not end the rule on it.
_NOT_AN_END = re.compile(
    r"\b(?:wait|hold|delay|postpone|every|each|open|valid)\b[^,.;]*\Z"
    r"|\b(?:times?|twice|from|starting|beginning|of|since|earlier|already|again|not just|not only|\w+ed|\w+day)\W*\Z",
    _I,
)
# In "always show the sales for this month", the time is part of what is asked for, each time anew.
_RECURS = re.compile(r"\balways (?:show|include|tell|list|give|check|mention|add|report)\b[^,.;]*\Z", _I)


def context_of(text: str) -> str | None:
    """The one kind of work that the rule is plainly limited to. A wrong limit would hide the rule, so doubt is None."""
    matches = list(_CONTEXT.finditer(text))
    if len({match["work"].lower() for match in matches}) != 1:
        return None
    match = matches[0]
    if match["more"] or _NOT_A_LIMIT.search(_before(match)):
        return None
    return match["work"].lower()


def end_of(text: str, now: datetime) -> datetime | None:
    """When the rule lapses, in the time zone of `now`. A day that is named is included."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        if match := _ending(_DATE, text):
            return _after_date(match["date"], today)
        if match := _ending(_NAMED_MONTH, text):
            return _at_month(match, today)
    except (ValueError, OverflowError):
        return None  # No such day, as in "until 31 February".
    if match := _ending(_WEEKDAY, text):
        return today + timedelta(days=_days_to(match["day"].lower(), today) + 1)
    if match := _ending(_DURATION, text):
        count = (match["count"] or "1").lower()
        return now + _length(match["unit"].lower()) * (int(count) if count.isdigit() else _COUNTS.index(count) + 1)
    if match := _ending(_PERIOD, text):
        unit = (match["unit"] or "day").lower()
        return _start_of(unit, now) + _length(unit)
    return None


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 60, 0) : match.start()]


def _ending(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    for match in pattern.finditer(text):
        recurs = (
            pattern in (_DURATION, _PERIOD) and not re.match(_UNTIL, match[0], _I) and _RECURS.search(_before(match))
        )
        if not recurs and not _NOT_AN_END.search(_before(match)):
            return match
    return None


def _after_date(date: str, today: datetime) -> datetime:
    if re.search(r"\d{4}", date):
        return parser.parse(date.lower().replace("the ", ""), default=today) + timedelta(days=1)
    named = parser.parse(date.lower().replace("the ", ""), default=today.replace(year=2000, day=1))
    day = today + relativedelta(month=named.month, day=named.day)
    return (day if day >= today else day + relativedelta(years=1, day=named.day)) + timedelta(days=1)


def _at_month(match: re.Match[str], today: datetime) -> datetime:
    first = parser.parse(f"1 {match['month']} {match['year'] or today.year}", default=today)
    end = first + relativedelta(months=bool(match["end"]) or match[0].lower().startswith("thr"))
    return end if end > today or match["year"] else end + relativedelta(years=1)


def _days_to(day: str, today: datetime) -> int:
    if day in _WEEKDAYS:
        return (_WEEKDAYS.index(day) - today.weekday()) % 7 or 7
    return 1 if day == "tomorrow" else 0


def _length(unit: str) -> relativedelta:
    months = {"month": 1, "quarter": 3, "year": 12}.get(unit, 0)
    return relativedelta(months=months, hours={"hour": 1, "day": 24, "week": 168}.get(unit, 0))


def _start_of(unit: str, now: datetime) -> datetime:
    hour = now.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {
        "hour": hour,
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }[unit]
