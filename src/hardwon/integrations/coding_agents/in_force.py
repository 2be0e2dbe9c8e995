"""The rules that hold in one conversation: its own, its project's, and those for everywhere."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hardwon.checks.calls.kinds import advises_what_is_banned, guards_calls
from hardwon.integrations.coding_agents.places import EVERYWHERE, database_path
from hardwon.store.plain import PlainLesson, lessons_in_force

FROM_A_FILE = "from "
"""Starts the domain of a lesson that was read from a file, whose name follows."""
OWN_COMMANDS = "hardwon"
"""In place of a check's key: the commands that change rules, which are the person's to run."""


class CallCheck(NamedTuple):
    rule: PlainLesson
    key: str
    """The lesson's id, a slash, and the check's place in it."""
    kind: str
    args: dict[str, Any]


def rules_in_force(project: str, session: str, database: str | None = None) -> list[PlainLesson]:
    """What was said for a conversation wins over what lasts. Between two choices of tool, `_weight` decides."""
    rules = lessons_in_force(database or database_path(), [project, EVERYWHERE], session)
    set_aside = {id for it in rules if it.session for id in it.may_conflict_with}
    advice = [(_weight(it), check["args"]) for it in rules for check in it.checks if "instead" in check["args"]]
    waived = {it.exception_to for it in rules if it.session or it.until}

    held = []
    for rule in (it for it in rules if it.id not in set_aside):
        heavier = [args for weight, args in advice if weight > _weight(rule)] if rule.checks else []
        lost = [it for it in rule.checks if any(advises_what_is_banned(args, it["args"]) for args in heavier)]
        if not lost or (lost != rule.checks and "instead" not in lost[0]["args"]):
            held.append(rule._replace(checks=[it for it in rule.checks if it not in lost and rule.id not in waived]))
    return held


def call_checks(rules: Sequence[PlainLesson]) -> Iterator[CallCheck]:
    for rule in rules:
        for at, check in enumerate(rule.checks):
            if guards_calls(check["kind"], check["args"]):
                yield CallCheck(rule, f"{rule.id}/{at}", check["kind"], check["args"])


def _weight(rule: PlainLesson) -> tuple[bool, bool, str]:
    """The project's own first, then what the person said over what a file says, then the later."""
    return rule.agent != EVERYWHERE, not rule.domain.startswith(FROM_A_FILE), rule.id
