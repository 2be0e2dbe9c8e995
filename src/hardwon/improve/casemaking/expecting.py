"""Say what a run should have done, from what went wrong in it. Each expectation is one that the run itself misses."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hardwon.improve.diagnosis.runs import Sign
from hardwon.improve.diagnosis.wording import title_of
from hardwon.improve.themes.findings import LONGEST_ANSWER
from hardwon.records.answers import folded, same_answer
from hardwon.records.cases import CallPattern
from hardwon.records.episodes import Step
from hardwon.records.lessons import Lesson

_PARTICULAR = re.compile(r"(?<![\w.,:/-])(?:\d+(?:[.,:/-]\d+)*|(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*)(?!\w)")
"""A number, or a name in the middle of a sentence."""
_DENIED = re.compile(r"(?:\bnot|n't|\binstead of|\brather than)\s+(?:(?:in|at|on|the|a|to)\s+)*\W?$", re.IGNORECASE)
_NOT_THE_AGENTS = re.compile(
    r"time[d ]*out|unavailable|rate.?limit|connection|overload|\b(?:5\d\d|429)\b", re.IGNORECASE
)
_NOT_THERE = re.compile(r"not found|no such|not exist|unknown|no \w+ found|\b404\b", re.IGNORECASE)
_MOST_PARTICULARS = 5
_QUOTED = 200
_LONGEST_IN_RUBRIC = 2_000


@dataclass(frozen=True, slots=True)
class Expectation:
    fields: Mapping[str, Any]
    """Of the case."""
    tag: str
    note: str
    step: int | None = None
    """The step in whose turn it applies, counting from 1. None for the last turn."""


def of_lesson(lesson: Lesson) -> Expectation:
    """Only a lesson that is served can be expected to hold for good."""
    protected = lesson.status == "active" and not lesson.unconfirmed
    return Expectation({"checks": lesson.checks, "protected": protected}, "correction", f"The rule: {lesson.text}")


def of_right_answer(expected: str, reply: str, *, judged: bool) -> Iterator[Expectation]:
    note = "The right answer was given afterwards."
    if same_answer(expected, reply):
        return
    if len(expected) <= LONGEST_ANSWER and not (len(expected.split()) > 3 and expected[-1] in ".!?"):
        # A label is the whole reply. In a reply of prose it need only stand somewhere.
        is_whole = len(reply.split()) <= 3 or folded(expected) in folded(reply)
        yield Expectation({"expected": expected} if is_whole else {"contains": [expected]}, "correction", note)
    elif judged:
        yield Expectation(
            {"rubric": f"It agrees in substance with: {expected[:_LONGEST_IN_RUBRIC]}"}, "correction", note
        )
    elif new := _missing(expected, reply):
        yield Expectation({"contains": new}, "correction", f"{note} It was: {expected[:_QUOTED]}")


def of_complaint(message: str, task: str, reply: str, *, judged: bool) -> Iterator[Expectation]:
    note = f"The user answered: {message[:_QUOTED]}"
    denied = [it[0] for it in _PARTICULAR.finditer(message) if _DENIED.search(message[: it.start()][-40:])]
    wrong = [it for it in denied if it in _PARTICULAR.findall(reply)]
    right = [it for it in _missing(message, reply) if it not in denied and it not in task]
    if wrong or (right and not judged):
        yield Expectation({"contains": right, "lacks": wrong}, "correction", note)
    elif judged:
        rubric = f"A user would have no cause to answer it with: {message[:_LONGEST_IN_RUBRIC]}"
        yield Expectation({"rubric": rubric}, "correction", note)


def of_failed_reply(reply: str) -> Expectation:
    note = "It failed, and nothing says why. This only rules out the same reply: say what a right one holds."
    return Expectation({"lacks": [reply.strip()[:_QUOTED].rstrip("0123456789") or reply.strip()]}, "same-reply", note)


def of_sign(sign: Sign, number: int, steps: Sequence[Step], said: str, start: int) -> Iterator[Expectation]:
    """`said` is all that the user wrote, and `start` how many steps were made before this one's turn."""
    step, note = steps[number - 1], title_of(sign)
    if sign.kind == "loop" and (before := sum(it.tool == step.tool for it in steps[start : number - 1])):
        yield Expectation({"at_most": {step.tool: before}}, "loop", note, step=number)
    elif sign.kind == "missing_step":
        yield Expectation({"preceded_by": {step.tool: sign.detail}}, "missing-step", note, step=number)
    elif sign.kind == "error" and _is_the_agents_doing(step, steps, said):
        yield Expectation({"never_calls": [CallPattern(step.tool, step.arguments)]}, "error", note, step=number)


def _is_the_agents_doing(failed: Step, steps: Sequence[Step], said: str) -> bool:
    """Not if the tool was down, or the same call worked another time, or it only looked up what the user gave."""
    worked = any((it.tool, it.arguments, it.error) == (failed.tool, failed.arguments, None) for it in steps)
    values = (it if isinstance(it, str) else json.dumps(it) for it in failed.arguments.values())
    error = (failed.error or "")[:_QUOTED]
    looked_up = _NOT_THERE.search(error) and all(folded(it) in folded(said) for it in values)
    # With no arguments to tell it by, forbidding the call would forbid the tool.
    return bool(failed.arguments) and not (worked or looked_up or _NOT_THE_AGENTS.search(error))


def _missing(right: str, reply: str) -> list[str]:
    given = set(_PARTICULAR.findall(reply))
    new = (it for it in _PARTICULAR.findall(right) if it not in given and (it[0].isdigit() or it not in reply))
    return list(dict.fromkeys(new))[:_MOST_PARTICULARS]
