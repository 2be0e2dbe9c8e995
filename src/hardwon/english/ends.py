"""Read the time at which a rule or a fact lapses."""

import re
from datetime import datetime, timedelta

from dateutil import parser
from dateutil.relativedelta import relativedelta

from hardwon.english.calendar import length_of, start_of
from hardwon.english.lexicon import MONTH, SMALL_NUMBERS, TENS, WEEKDAYS

_I = re.IGNORECASE
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_COUNTS = {word: count for word, count in (SMALL_NUMBERS | TENS).items() if count}
_COUNTS |= {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 5}
_COUNT = rf"(?P<count>\d{{1,3}} |(?:(?:{'|'.join(_COUNTS)})(?: of)?[ -]){{1,2}})"
_UNTIL = r"\b(?:until|till|til|through|thru) (?:the )?"
_UNIT = r"(?P<unit>hour|day|weekend|week|fortnight|month|quarter|year)"
_DATE = re.compile(
    rf"{_UNTIL}(?:\w+day,? (?:the )?)?(?P<date>\d{{4}}-\d\d-\d\d|(?:{_DAY} (?:of )?{MONTH}|{MONTH} (?:the )?{_DAY})"
    r"(?:,? \d{4})?)\b",
    _I,
)
_NAMED_MONTH = re.compile(rf"{_UNTIL}(?P<end>end of )?(?P<month>{MONTH})\b(?: (?P<year>20\d\d)\b)?", _I)
_WEEKDAY = re.compile(rf"{_UNTIL}(?:end of )?(?:this |next )?(?P<day>{'|'.join(WEEKDAYS)}|tomorrow|tonight)\b", _I)
_DURATION = re.compile(
    rf"\b(?:(?:for|over|during) the (?:next|coming)|for another|(?P<bare>for)(?= {_COUNT.replace('P<count>', ':')}))"
    rf" {_COUNT}?{_UNIT}s?\b",
    _I,
)
_PERIOD = re.compile(
    rf"(?:{_UNTIL}(?:end of (?:the |this )?|next )|\bfor the rest of (?:the |this )|\bthis |(?<!the )\b(?P<next>next ))"
    rf"{_UNIT}\b(?!['’])|(?:\A|\bfor (?:the rest of )?)today\b(?!['’])|\btoday(?= only| so|,|\W*\Z)",
    _I,
)
_DAY_AHEAD = re.compile(
    r"\b(?:(?P<next>next )|this )?(?P<day>(?:(?<=next )|(?<=this ))"
    rf"(?:{'|'.join(WEEKDAYS)})|tomorrow|tonight)\b(?!['’])",
    _I,
)
# "Keep logs for two weeks" holds for ever, and "don't write for two weeks" does not.
_PAUSES = re.compile(r"\b(?:don['’]?t|do not|no|stop|pause|mute|away|off|on \w+)\b[^,.;]*\Z", _I)
# "Wait until Friday to pay" and "the third time this week" name a day, but do not end the rule on it.
_NOT_AN_END = re.compile(
    r"\b(?:wait|hold(?! (?:off|all|my))|delay|postpone|every|each|open|valid|start(?:s|ing)?|moving)\b[^,.;]*\Z"
    r"|\b(?:times?|twice|from|starting|beginning|of|since|as of|earlier|already|again"
    r"|not just|not only|\w+ed|\w+day)\W*\Z",
    _I,
)
# In "always show the sales for this month", the time is part of what is asked for, each time anew.
_RECURS = re.compile(r"\b(?:always|when(?:ever)?|if|means?|says?)\b[^,.;]*\Z", _I)
_REPORTS = re.compile(r"\balways (?:show|include|tell|list|give|check|mention|add|report)\b[^,.;]*\Z", _I)


def end_of(text: str, now: datetime) -> datetime | None:
    """When it lapses, in the time zone of `now`. A day that is named is included."""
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
    if (match := _ending(_DURATION, text)) and (not match["bare"] or _PAUSES.search(_before(match))):
        return now + length_of(match["unit"].lower()) * _count(match["count"] or "1")
    if match := _ending(_PERIOD, text):
        unit = (match["unit"] or "day").lower()
        return start_of(unit, now) + length_of(unit) * (2 if match["next"] else 1)
    if match := _ending(_DAY_AHEAD, text):
        days = _days_to(match["day"].lower(), today)
        # "Next Friday" may be either of two, and a rule that ends early is the greater loss.
        return today + timedelta(days=days + 1 + (7 if match["next"] and today.weekday() + days < 7 else 0))
    return None


def without_end(text: str) -> str:
    """Less the words such as "until Friday" that say when it lapses."""
    for match in filter(None, (_ending(it, text) for it in (_DATE, _NAMED_MONTH, _WEEKDAY, _DURATION, _PERIOD))):
        before = text[: match.start()]
        is_quoted = len(re.findall(r"""["“”`]|(?<!\w)['‘]|['’](?!\w)""", before)) % 2
        if not is_quoted and re.match(f"{_UNTIL}|(?:for|over|during) ", match[0], _I):
            return (before.rstrip(" ,") + text[match.end() :]).lstrip(" ,")
    return text


def _count(words: str) -> int:
    counts = [int(word) if word.isdigit() else _COUNTS.get(word, 0) for word in re.findall(r"\w+", words.lower())]
    return sum(counts) if counts[0] >= 20 else max(counts)


def _before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - 60, 0) : match.start()]


def _ending(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    for match in pattern.finditer(text):
        recurs = not re.match(f"{_UNTIL}|for the (?:rest|next)", match[0], _I) and _RECURS.search(_before(match))
        recurs = recurs or (pattern is _DURATION and _REPORTS.search(_before(match)))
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
    if day in WEEKDAYS:
        return (WEEKDAYS.index(day) - today.weekday()) % 7 or 7
    return 1 if day == "tomorrow" else 0
