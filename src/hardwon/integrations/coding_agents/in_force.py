"""The rules that hold in one conversation: its own, its project's, and those for everywhere."""

from collections.abc import Iterator, Sequence
from typing import Any

from hardwon.checks.calls.kinds import advises_what_is_banned, guards_calls
from hardwon.integrations.coding_agents.places import EVERYWHERE, database_path
from hardwon.store.plain import PlainLesson, lessons_in_force


def rules_in_force(project: str, session: str, database: str | None = None) -> list[PlainLesson]:
    """What was said for a conversation wins over what lasts, and a project's rule over one for everywhere."""
    rules = lessons_in_force(database or database_path(), [project, EVERYWHERE], session)
    set_aside = {id for it in rules if it.session for id in it.may_conflict_with}
    advice = [
        check["args"] for it in rules if it.agent != EVERYWHERE for check in it.checks if "instead" in check["args"]
    ]
    waived = {it.exception_to for it in rules if it.session or it.until}

    def is_overruled(rule: PlainLesson) -> bool:
        return rule.agent == EVERYWHERE and any(
            advises_what_is_banned(a, b["args"]) for a in advice for b in rule.checks
        )

    held = [it for it in rules if it.id not in set_aside and not is_overruled(it)]
    return [it._replace(checks=[]) if it.id in waived else it for it in held]


def call_checks(rules: Sequence[PlainLesson]) -> Iterator[tuple[PlainLesson, str, dict[str, Any]]]:
    for rule in rules:
        yield from ((rule, it["kind"], it["args"]) for it in rule.checks if guards_calls(it["kind"], it["args"]))
