"""Decide whether a call may run, and whether the agent may stop."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hardwon.checks.calls.commands import Invocation
from hardwon.checks.calls.effects import Effect, Place, effects
from hardwon.checks.calls.kinds import Call, breach, owed
from hardwon.integrations.coding_agents.in_force import call_checks, rules_in_force
from hardwon.integrations.coding_agents.journal import Entry, Journal
from hardwon.integrations.coding_agents.places import Project, data_path
from hardwon.store.plain import PlainLesson

OWN_COMMANDS = "hardwon"
"""In place of a lesson's id: the commands that change rules, which are the person's to run."""
_ONLY_THE_PERSON = (
    "Only the user changes or lifts their rules, so this was not run. If they want it, they can run it themselves."
)
_ADVICE = "Do not work around it. If it really is needed, ask the user, who can allow this one call by saying so."
_MAX_NAMED = 5


def before_call(
    journal: Journal, project: Project, folder: str, id: str, tool: str, arguments: Mapping[str, Any]
) -> dict[str, str]:
    """Nothing if it may run. Else `reason`, for the agent, and perhaps `told`, for the person."""
    rules = rules_in_force(project.name, journal.session)
    if next(call_checks(rules), None) is None and "hardwon" not in str(arguments):
        return {}
    place = Place(project.root, folder, project.branch)
    call = Call(effects(tool, arguments, place), lambda: done(journal.of("step"), project.root))
    own = [it.chain[-1] for it in call.effects if it.chain and it.chain[-1].program == "hardwon"]
    if recording := next(
        (it for it in own if it.operands[:2] == ("rules", "record") and "--help" not in it.flags), None
    ):
        from hardwon.integrations.coding_agents.recording import answer_recording

        return answer_recording(journal, project, recording.words)
    if any(_changes_rules(it, folder) for it in own) and not _is_allowed(journal, OWN_COMMANDS, id):
        return {"reason": _ONLY_THE_PERSON}
    broken = breaches(rules, call)
    if stopping := {rule: it for rule, it in broken.items() if not _is_allowed(journal, rule, id)}:
        reason = " ".join([*list(stopping.values())[:_MAX_NAMED], _ADVICE])
        journal.add_step(id, tool, arguments, folder, stopped_by=list(stopping))
        return {"reason": f"hardwon stopped this call. {reason}"}
    for rule in broken:
        journal.add("used", lesson=rule, id=id)
    return {}


def breaches(rules: Sequence[PlainLesson], call: Call) -> dict[str, str]:
    """By the id of each rule that the call breaks: the rule, and what to do instead."""
    broken: dict[str, str] = {}
    for rule, kind, args in call_checks(rules):
        if rule.id not in broken and (message := breach(kind, args, call)):
            broken[rule.id] = _with_rule(rule, message)
    return broken


def still_owed(journal: Journal, project: Project) -> dict[str, str]:
    """Likewise, for this turn's edits."""
    steps = journal.of("step", since="prompt")
    duties = [
        it
        for it in call_checks(rules_in_force(project.name, journal.session) if steps else ())
        if it[1] == "run_before"
    ]
    so_far = list(done(steps, project.root)) if duties else []
    found: dict[str, str] = {}
    for rule, kind, args in duties:
        if (message := owed(kind, args, so_far)) and not _is_allowed(journal, rule.id, ""):
            found[rule.id] = f"{found[rule.id]} {message}" if rule.id in found else _with_rule(rule, message)
    return found


def done(steps: Iterable[Entry], root: str) -> Iterator[Effect]:
    for step in steps:
        if not step.get("stopped_by") and not step.get("refused"):
            yield from effects(step["tool"], step["arguments"], Place(root, step["folder"]))


def _with_rule(rule: PlainLesson, message: str) -> str:
    return f"The user's rule: “{' '.join(rule.text.split())[:500]}” {message}"


def _is_allowed(journal: Journal, lesson: str, call: str) -> bool:
    """Hooks that are connected twice ask twice about one call."""
    given = [it for it in journal.of("allowed", since="prompt") if it["lesson"] == lesson]
    used = [
        it for it in journal.of("used", since="prompt") if it["lesson"] == lesson and (not call or it["id"] != call)
    ]
    return bool(given) and (not used or any(it["for_the_turn"] for it in given))


def _changes_rules(run: Invocation, folder: str) -> bool:
    """Someone who builds on hardwon has a database of their own, which is not ours to guard."""
    first, second, *_ = (*run.operands, "", "")
    if "--help" in run.flags or "-h" in run.flags:
        return False
    if first in ("hook", "connect", "disconnect", "rules"):
        return first != "rules" or second not in ("", "list")
    names_ours = any("coding.db" in it or data_path() in it for it in (*run.operands, *run.variables))
    has_own = "--db" in run.flags or os.path.exists(os.path.join(folder, "hardwon.db"))
    changes = first in ("undo", "erase", "prune") or (first == "lessons" and second not in ("", "list", "show"))
    teaches = first == "replay" and not second.endswith((".csv", ".tsv", ".xlsx")) and "--db" not in run.flags
    return names_ours or teaches or (changes and not has_own)
