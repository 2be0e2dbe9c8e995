"""Say which of a case's machine-checked expectations an attempt misses."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

from hardwon.checks.kinds import run_check
from hardwon.files.text import quoted
from hardwon.records.answers import folded
from hardwon.records.cases import Attempt, CallPattern, Case
from hardwon.records.episodes import Step

_ABSENT = object()


def misses(case: Case, attempt: Attempt) -> list[str]:
    return [*_of_reply(case, attempt.reply), *_of_steps(case, attempt.steps), *_of_state(case.state, attempt.state)]


def _of_reply(case: Case, reply: str) -> Iterator[str]:
    if case.expected is not None and normalize("NFC", reply.strip()) != normalize("NFC", case.expected.strip()):
        yield f"The reply should be {quoted(case.expected, 200)}, and is {quoted(reply, 200)}."
    plain = folded(reply) if case.contains or case.lacks else ""
    for wanted in case.contains:
        choices = [wanted] if isinstance(wanted, str) else wanted
        if not any(_holds(plain, choice) for choice in choices):
            yield f"The reply should contain {' or '.join(map(quoted, choices))}."
    yield from (f"The reply should not contain {quoted(text)}." for text in case.lacks if _holds(plain, text))
    yield from (message for check in case.checks if (message := run_check(check, reply)))


def _holds(reply: str, text: str) -> bool:
    """A number is not found inside another: none of 1000, 100.5 and -100 holds 100, but 100.00 and 90-100 do."""
    text = folded(text)
    before = r"(?<!\d)(?<!\d[.,])(?<!(?<![\w.])\.)(?<!(?<![\w)%])[-–])(?<!(?<!\w)-[$€£])" if text[0].isdigit() else ""
    before = r"(?<![\w)%])" if re.match(r"-\d", text) else before
    after = r"(?!\d|\.0*[1-9]|,\d{3})" if text[-1].isdigit() else ""
    return text in reply and re.search(before + re.escape(text) + after, reply) is not None


def _of_steps(case: Case, steps: Sequence[Step]) -> Iterator[str]:
    for call in _pair_off(case.calls, steps)[0]:
        seen = [_show(step) for step in steps if step.tool == call.tool][:3]
        yield f"It should call {_show(call)}" + (f", and called {'; '.join(seen)}." if seen else ".")
    for call in case.never_calls:
        if step := next((step for step in steps if _is(call, step)), None):
            yield f"It should not call {_show(step)}."
    called = [step.tool for step in steps]
    for tool, most in case.at_most.items():
        if called.count(tool) > most:
            yield f"It should call {tool} at most {most:,} times, and did so {called.count(tool):,} times."
    for tool, first in case.preceded_by.items():
        if tool in called and first not in called[: called.index(tool)]:
            yield f"It should call {first} before it calls {tool}."
    if case.approvals is not None:
        missing, extra = _pair_off(case.approvals, [step for step in steps if step.approved is not None])
        yield from (f"It should ask a person to approve {_show(call)}." for call in missing)
        yield from (f"It should not ask a person to approve {_show(step)}." for step in extra)


def _pair_off(calls: Sequence[CallPattern], steps: Sequence[Step]) -> tuple[list[CallPattern], list[Step]]:
    """The calls and the steps that are left when as many calls as possible each have a step of their own."""
    taken: dict[int, CallPattern] = {}

    def place(call: CallPattern, tried: set[int]) -> bool:
        for index, step in enumerate(steps):
            if index not in tried and _is(call, step):
                tried.add(index)
                if index not in taken or place(taken[index], tried):
                    taken[index] = call
                    return True
        return False

    missing = [call for call in calls if not place(call, set())]
    return missing, [step for index, step in enumerate(steps) if index not in taken]


def _is(call: CallPattern, step: Step) -> bool:
    same = call.tool == step.tool and call.approved in (None, step.approved)
    return same and (not call.arguments or _fits(call.arguments, step.arguments))


def _of_state(wanted: Mapping[str, Any], state: Mapping[str, Any]) -> Iterator[str]:
    for key, value in wanted.items():
        if not _fits(value, found := state.get(key, _ABSENT)):
            actual = "missing" if found is _ABSENT else _json(found)
            yield f"In the final state, {quoted(key)} should be {_json(value)}, and is {actual}."


def _fits(wanted: Any, found: Any) -> bool:
    """An object may have more keys than those wanted, unless none is wanted. True is not 1."""
    if isinstance(wanted, Mapping):
        if not isinstance(found, Mapping) or (found and not wanted):
            return False
        return all(_fits(value, found.get(key, _ABSENT)) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list | tuple) and len(wanted) == len(found) and all(map(_fits, wanted, found))
    return isinstance(wanted, bool) == isinstance(found, bool) and bool(wanted == found)


def _show(call: CallPattern | Step) -> str:
    decision = {None: "", True: " (approved)", False: " (declined)"}[call.approved]
    return call.tool + (f" {_json(call.arguments)}" if call.arguments else "") + decision


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)[:300]
