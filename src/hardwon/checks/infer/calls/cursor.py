"""A place in a clause that is being read, and the small parts that its readers share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from hardwon.checks.infer.calls import names
from hardwon.checks.infer.calls.things import MARK, Thing
from hardwon.records.lessons import Check

T = TypeVar("T")

JOIN = r"(?:,? (?:and|or|nor|&) |, ?| ?/ ?)"
LANGUAGE = "|".join(map(re.escape, names.LANGUAGES))
SILENCES = r"ignore|disable|noqa|nolint|nocheck|_suppression"


class Cursor:
    """`checks` is what it has read so far, and `rest` what it has not."""

    def __init__(self, text: str, things: Sequence[Thing]) -> None:
        self.rest, self._things = text, things
        self.checks: list[Check] = []

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.match(pattern, self.rest):
            self.rest = self.rest[found.end() :]
        return found

    def _named(self, table: Mapping[str, T]) -> T | None:
        return next((value for pattern, value in table.items() if self._take(rf"(?:{pattern})(?![\w-])")), None)

    def _refuse(self, words: str) -> bool:
        self.rest = words + self.rest
        return False

    def _spelled(self, text: str) -> str:
        return re.sub(MARK, lambda it: self._things[int(it[1])].text, text)


def with_flag(command: str, flag: Thing) -> str:
    if flag.kind != "flag":
        return ""
    return f"{command} {flag.text}" if flag.text.startswith("-") else f"{flag.text} {command}"


def runnable(command: str) -> str:
    """Without the placeholders that documentation puts in a command. Empty if it is more than one command."""
    bare = re.sub(r" (?:<[^<>]+>|\[[^\[\]]+\]|\.\.\.|…|[A-Z]{3,}(?:\.\w+)?(?= |$))", "", command).strip()
    return "" if re.search(r"[|;&<>(){}$]", bare) else bare


def forbidding(commands: Iterable[str], **more: str) -> list[Check]:
    return [Check("forbid_command", {"command": it, **more}) for it in commands]


def amended(check: Check, **more: Any) -> Check:
    return Check(check.kind, {**check.args, **more})
