"""Lessons and workflows as one TOML file."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, get_args

import tomli_w

from hardwon.records import inputs
from hardwon.records.cases import from_fields
from hardwon.records.errors import InputError
from hardwon.records.lessons import Check, Lesson, Origin
from hardwon.records.limits import MAX_LESSON
from hardwon.records.workflows import Workflow

MOST_LESSONS = 2_000
_LONGEST_FILE = 10_000_000
_HEAD = "# Lessons and workflows. Try them with `hardwon eval --lessons`, and `hardwon lessons apply` them.\n"


@dataclass(frozen=True, slots=True)
class Entry:
    """A lesson as the file gives it. What is None is read from its words."""

    text: str
    user: str | None = None
    origin: Origin = "operator"
    domain: str | None = None
    standing: bool | None = None
    context: str | None = None
    until: datetime | None = None
    checks: Sequence[Check] | None = None


def as_toml(lessons: Sequence[Lesson], workflows: Sequence[Workflow]) -> str:
    """With no ids, counts or times, so that it changes only when a rule does."""
    blocks = [f"[[lessons]]\n{_lesson(it)}" for it in lessons]
    for it in sorted(workflows, key=lambda it: it.name):
        # Written over several lines, a carriage return would not come back.
        blocks.append(
            "[[workflows]]\n" + tomli_w.dumps({"name": it.name, "text": it.text}, multiline_strings="\r" not in it.text)
        )
    return "\n".join([_HEAD, *blocks])


def _lesson(lesson: Lesson) -> str:
    origin = None if lesson.origin == "operator" else lesson.origin
    terms = {"text": lesson.text, "user": lesson.user, "origin": origin, "domain": lesson.domain}
    more = {"standing": lesson.standing, "context": lesson.context, "until": lesson.until}
    checks = "".join(
        f"    {_inline({'kind': it.kind} | ({'args': it.args} if it.args else {}))},\n" for it in lesson.checks
    )
    given = tomli_w.dumps({name: value for name, value in (terms | more).items() if value is not None})
    return given + (f"checks = [\n{checks}]\n" if checks else "checks = []\n")


def _inline(value: Any) -> str:
    """On one line. The library would give each check and its arguments a table of their own."""
    if isinstance(value, Mapping):
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else _inline(key)} = {_inline(it)}"
            for key, it in value.items()
            if it is not None
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"x": value}).removeprefix("x = ").removesuffix("\n")


def from_toml(text: str) -> tuple[list[Entry], dict[str, str]]:
    """The lessons, and the text of each workflow by its name."""
    try:
        given = tomllib.loads(inputs.text(text, "The file of lessons", limit=_LONGEST_FILE))
    except (ValueError, RecursionError) as error:
        raise InputError(f"The file of lessons is not valid TOML: {error}.") from error
    if unknown := sorted(given.keys() - {"lessons", "workflows"}):
        raise InputError(
            f"The file of lessons has the unknown key {unknown[0]!r:.60}. It holds [[lessons]] and [[workflows]]."
        )
    entries = [_entry(it, f"Lesson {number}") for number, it in enumerate(_tables(given, "lessons"), 1)]
    for (_, _, twice), count in Counter((it.user, it.context, it.text) for it in entries).most_common(1):
        if count > 1:
            raise InputError(f"The lesson {twice!r:.60} is there twice. Keep one.")
    workflows: dict[str, str] = {}
    for number, it in enumerate(_tables(given, "workflows"), 1):
        if it.keys() != {"name", "text"} or inputs.name(it["name"], f"The name of workflow {number}") in workflows:
            raise InputError(f"Workflow {number} needs a name of its own and a text, and nothing else.")
        workflows[it["name"]] = inputs.text(it["text"], f"The text of workflow {number}")
    return entries, workflows


def _tables(given: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    tables = given.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(it, dict) for it in tables):
        raise InputError(f"Begin each of the {key} with a line of [[{key}]].")
    if len(tables) > MOST_LESSONS:
        raise InputError(f"The file has {len(tables):,} {key}, and the limit is {MOST_LESSONS:,}.")
    return tables


def _entry(given: dict[str, Any], where: str) -> Entry:
    from_fields(Entry, given, where)
    if given.get("origin", "operator") not in get_args(Origin):
        raise InputError(f"{where}: origin must be one of {', '.join(get_args(Origin))}.")
    read: dict[str, Any] = {"text": inputs.spoken(given["text"], f"{where}: its text", limit=MAX_LESSON).strip()}
    inputs.optional_name(given.get("user"), f"{where}: its user")
    inputs.optional_name(given.get("context"), f"{where}: its context")
    if type(until := given.get("until")) is date:
        read["until"] = datetime.combine(until, time.max, UTC)
    if "checks" in given:
        if not isinstance(given["checks"], list) or not all(isinstance(it, dict) for it in given["checks"]):
            raise InputError(f'{where}: checks must be a list such as [{{ kind = "no_emoji" }}].')
        read["checks"] = tuple(from_fields(Check, it, f"{where}: a check") for it in given["checks"])
    return Entry(**given | read)
