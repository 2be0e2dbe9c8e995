"""Decide whether a call may run, and whether the agent may stop."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hardwon.checks.calls.commands import Invocation
from hardwon.checks.calls.effects import Effect, Place, effects
from hardwon.checks.calls.kinds import Call, breach, owed
from hardwon.integrations.coding_agents.in_force import OWN_COMMANDS, CallCheck, call_checks, rules_in_force
from hardwon.integrations.coding_agents.journal import Entry, Journal
from hardwon.integrations.coding_agents.places import Project, data_path
from hardwon.store.plain import PlainLesson

_ONLY_THE_PERSON = (
    "Only the user changes or lifts their rules, so this was not run. If they want it, they can run it themselves."
)
_ADVICE = "Do not work around it. If it really is needed, ask the user, who can allow this one call by saying so."
_MAX_NAMED = 5


def before_call(
    journal: Journal, project: Project, folder: str, id: str, tool: str, arguments: Mapping[str, Any]
) -> tuple[str, str] | None:
    """None if it may run. Else the reason, for the agent, and what the person is told."""
    rules = rules_in_force(project.name, journal.session)
    if next(call_checks(rules), None) is None and "hardwon" not in str(arguments):
        return None
    place = Place(project.root, folder, project.branch)
    call = Call(effects(tool, arguments, place), lambda: done(journal.of("step"), project.root))
    own = [it.chain[-1] for it in call.effects if it.chain and it.chain[-1].program == "hardwon"]
    if recordings := [it for it in own if it.operands[:2] == ("rules", "record") and "--help" not in it.flags]:
        from hardwon.integrations.coding_agents.recording import answer_recording

        return answer_recording(journal, project, recordings[0].words)
    if any(_changes_rules(it, folder) for it in own) and not _is_allowed(journal, OWN_COMMANDS, id):
        return _ONLY_THE_PERSON, ""
    broken = breaches(rules, call)
    if stopping := [it for it in broken if not _is_allowed(journal, it[0].key, id)]:
        reasons = _by_rule(stopping)
        journal.add_step(id, tool, arguments, folder, stopped_by=list(reasons), broke=[it.key for it, _ in stopping])
        return " ".join(["hardwon stopped this call.", *list(reasons.values())[:_MAX_NAMED], _ADVICE]), ""
    for rule in _by_rule(broken):
        journal.add("used", lesson=rule, id=id)
    return None


def breaches(rules: Sequence[PlainLesson], call: Call) -> list[tuple[CallCheck, str]]:
    """Each check that the call breaks, with what to do instead."""
    return [(it, message) for it in call_checks(rules) if (message := breach(it.kind, it.args, call))]


def before_stop(journal: Journal, project: Project) -> str:
    """Each rule that this turn's edits have not met, and what to run. Once in a turn: Codex would go round for ever."""
    if journal.of("sent back", since="prompt"):
        return ""
    steps = journal.of("step", since="prompt")
    rules = rules_in_force(project.name, journal.session) if steps else []
    duties = [it for it in call_checks(rules) if it.kind == "run_before" and not _is_allowed(journal, it.key, "")]
    so_far = list(done(steps, project.root)) if duties else []
    if owing := _by_rule([(it, message) for it in duties if (message := owed(it.kind, it.args, so_far))]):
        journal.add("sent back")
        journal.add_step("", "Stop", {}, project.root, stopped_by=list(owing))
    return " ".join(owing.values())


def done(steps: Iterable[Entry], root: str) -> Iterator[Effect]:
    for step in steps:
        if not step.get("stopped_by") and not step.get("refused"):
            yield from effects(step["tool"], step["arguments"], Place(root, step["folder"]))


def _by_rule(broken: Sequence[tuple[CallCheck, str]]) -> dict[str, str]:
    told = {it.rule.id: f"The user's rule: “{' '.join(it.rule.text.split())[:500]}”" for it, _ in broken}
    for check, message in broken:
        told[check.rule.id] += f" {message}"
    return told


def _is_allowed(journal: Journal, check: str, call: str) -> bool:
    """Hooks that are connected twice ask twice about one call."""
    given = [it for it in journal.of("allowed", since="prompt") if it["check"] == check]
    used = [it["id"] for it in journal.of("used", since="prompt") if check.startswith(it["lesson"])]
    return bool(given) and (all(call and it == call for it in used) or any(it["for_the_turn"] for it in given))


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
