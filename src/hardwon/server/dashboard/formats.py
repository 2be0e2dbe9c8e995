"""Times, numbers and values as people read them. Each is a filter in the templates."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import PureWindowsPath
from typing import Any

from markupsafe import Markup

from hardwon.integrations.coding_agents.places import EVERYWHERE
from hardwon.records.identity import now
from hardwon.records.lessons import IN_FORCE, Lesson
from hardwon.records.listings import COUNTED_UP_TO

NOTHING = "–"
_UNSEEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
_KINDS = {"les": "lesson", "chg": "change", "apr": "call", "hnd": "hand-over", "wfl": "version", "epi": "episode"}
_ID = re.compile(
    r"(?P<named>\b(?:lesson|change|episode|approval|hand-over|trial) )?'?\b(?P<kind>[a-z]{2,3})_[0-9a-f]{23}\b'?"
)


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def last_day(until: datetime) -> date:
    """A lesson that lapses at midnight last holds on the day before."""
    return (until - timedelta(microseconds=1)).date()


def when(moment: datetime) -> Markup:
    """How long ago, or the day if that is over a week."""
    seconds, said = (now() - moment).total_seconds(), day(moment)
    for unit, size, limit in (("day", 86_400, 7), ("hour", 3_600, 24), ("minute", 60, 60)):
        if 0 <= seconds < size * limit:
            said = f"{counted(int(seconds // size), unit)} ago" if seconds >= size else "just now"
    exact = f"{day(moment)}, {moment:%H:%M} UTC"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(moment.isoformat("T", "seconds"), exact, said)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{share:.0%}"


def points(difference: float) -> str:
    """A difference between two shares."""
    return f"{round(difference * 100):+}".replace("-", "−").replace("+0", "0")


def chance(probability: float) -> str:
    if probability < 0.0001:
        return "less than 1 time in 10,000"
    return f"{round(probability * 10)} times in 10" if probability > 0.3 else f"1 time in {1 / probability:,.0f}"


def has_lapsed(lesson: Lesson) -> bool:
    return lesson.status in IN_FORCE and lesson.until is not None and lesson.until <= now()


def dollars(cost: float | None) -> str:
    return NOTHING if cost is None else f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def clipped(text: str, length: int = 140) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def label(name: object) -> str:
    """A name from code, such as issue_refund, as words."""
    words = str(name).replace("_", " ")
    return words[:1].upper() + words[1:]


def is_project(agent: str) -> bool:
    """A coding project is an agent that is named by its folder."""
    return agent == EVERYWHERE or agent.startswith("/") or PureWindowsPath(agent).is_absolute()


def agent_name(agent: str) -> str:
    """Of a project's folder, the last part."""
    return (
        "Everywhere" if agent == EVERYWHERE else (PureWindowsPath(agent).name or agent) if is_project(agent) else agent
    )


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def revealed(text: object) -> str:
    """With the characters spelt out that would hide or reorder what a person is asked to approve."""
    return _UNSEEN.sub(lambda it: f"‹U+{ord(it[0]):04X}›", str(text))


def capped(count: int) -> str:
    """A count that stopped at the limit."""
    return f"{COUNTED_UP_TO - 1}+" if count >= COUNTED_UP_TO else str(count)


def plain(message: str) -> str:
    """One of the library's sentences, without the ids that mean nothing to a reader."""

    def words(found: re.Match[str]) -> str:
        if found["named"]:
            return found["named"].rstrip()
        return f"{'another' if found.start() else 'This'} {_KINDS.get(found['kind'], 'record')}"

    return _ID.sub(words, message)


_FOR_NUMBERS = (counted, percent, points, dollars, capped, chance, times)
FILTERS: dict[str, Callable[..., Any]] = {
    it.__name__: it for it in (*_FOR_NUMBERS, day, last_day, when, clipped, label, agent_name, plain, revealed)
}
