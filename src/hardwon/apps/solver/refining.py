"""Improve a user's code: a diff, only if the tests pass and the goal's measure improves."""

import difflib
import re
from dataclasses import dataclass, replace
from pathlib import PurePath

from hardwon.apps.solver import source
from hardwon.apps.solver.asking import REPLY_TOKENS, AnyModel, Asker, required_model
from hardwon.apps.solver.measures import UNITS, Comparison, UnmeasurableError, compare, goal_of, measure
from hardwon.apps.solver.results import CodeChange, Goal
from hardwon.apps.solver.testing import grade_code, require_usable, tricks
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.sandbox import Grade, Limits

MAX_CODE = 50_000
_MAX_TRIES = 20
_INSTRUCTIONS = (
    "You improve Python code. Keep its public names, its comments and what it is meant to do, and use only the "
    "standard library. Reply with the whole new file in one python code block."
)
_AIMS: dict[Goal, str] = {
    "speed": "Make it run faster.",
    "memory": "Make it use less memory.",
    "size": "Make it do the same with less code.",
    "complexity": "Make it simpler, with fewer branches and loops.",
    "tests": "Fix it, so that its tests pass.",
}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def improve_code(
    code: str,
    *,
    goal: str,
    tests: str,
    model: "AnyModel | None",
    workload: str | None = None,
    name: str = "solution.py",
    tries: int = 3,
    limits: Limits | None = None,
    reply_tokens: int = REPLY_TOKENS,
) -> CodeChange:
    """Ask for rewrites until one is shown to be better. Nothing is written anywhere.

    Args:
        goal: "speed", "memory", "size", "complexity" or "tests", or a sentence that names one of them.
        workload: Python that uses the code, on which to measure speed or memory. Without it, the tests.
        name: The file's name, for the diff. The tests may import the code by it.
    """
    aim = goal_of(goal)
    inputs.text(code, "code", limit=MAX_CODE)
    inputs.number(inputs.count(tries, "tries", low=1), "tries", low=1, high=_MAX_TRIES)
    if workload is not None and aim not in ("speed", "memory"):
        raise InputError("A workload is used only to measure speed or memory. Leave it out.")
    asker = Asker(required_model(model), inputs.count(reply_tokens, "reply_tokens", low=1))
    work = tests if workload is None else inputs.text(workload, "workload")
    tester = _ChangeTester(code, aim, tests, work, PurePath(inputs.name(name, "name")).stem, limits or Limits())
    before, failure = tester.baseline()
    change = CodeChange(improved=False, goal=aim, unit=UNITS[aim], before=before)
    request = "\n\n".join(filter(None, [source.fenced(code), _AIMS[aim], "" if goal == aim else goal, failure]))
    prompt = request
    for number in range(tries):
        written = source.code_of(asker.write(prompt, _INSTRUCTIONS, temperature=0.7 if number else 0))
        new = f"{written}\n".replace("\n", "\r\n" if "\r\n" in code else "\n")
        found = tester.verdict(new)
        if isinstance(found, Comparison):
            diff = _diff(code, new, name)
            change = replace(change, improved=True, before=found.before, after=found.after, diff=diff, code=new)
            break
        change = replace(change, rejected=(*change.rejected, found))
        prompt = f"{request}\n\nThis rewrite was turned down. {found}\n{source.fenced(written)}"
    return replace(change, tokens=asker.tokens, cost=asker.cost)


@dataclass(frozen=True, slots=True)
class _ChangeTester:
    old: str
    goal: Goal
    tests: str
    workload: str
    module: str
    limits: Limits

    def baseline(self) -> tuple[float, str]:
        """The measure of the code as it is, and how it fails its tests."""
        require_usable(self.tests, self.limits, module=self.module)
        grade = self._tested(self.old)
        if self.goal == "tests":
            if grade.passed:
                raise InputError("The code already passes its tests. Add one that shows the fault.")
            return 1, f"It fails now. {grade.detail}"
        if not grade.passed:
            raise InputError(f'The code fails its tests as it is ({grade.detail}). Use the goal "tests" first.')
        return measure(self.goal, self._runnable(self.old), self.workload, self.limits), ""

    def verdict(self, new: str) -> Comparison | str:
        """The gain, or why the rewrite is turned down."""
        kept = source.defined(new)
        if lost := [it for it in source.defined(self.old) if not it.startswith("_") and it not in kept]:
            return f"It does not define {lost[0]}." if source.parse(new) else "It is not valid Python."
        if added := sorted(tricks(new) - tricks(self.old)):
            return f"It uses {added[0]}, with which code could cheat its tests or its measure."
        if not (grade := self._tested(new)).passed:
            return f"It fails the tests. {grade.detail}"
        if self.goal == "tests":
            return Comparison(1, 0, True)
        try:
            found = compare(self.goal, self._runnable(self.old), self._runnable(new), self.workload, self.limits)
        except UnmeasurableError as error:
            return str(error)
        figures = f"{found.after:,.6g} {UNITS[self.goal]}, against {found.before:,.6g}"
        return found if found.better else f"It is not clearly better: {figures}."

    def _tested(self, code: str) -> Grade:
        return grade_code(self._importable(code), self.tests, self.limits, allowed=tricks(self.old))

    def _runnable(self, code: str) -> str:
        return self._importable(code) if self.goal in ("speed", "memory") else code

    def _importable(self, code: str) -> str:
        modules = "__import__('sys').modules"
        return f"{code}\n{modules}[{self.module!r}] = {modules}['solution']\n"


def _diff(old: str, new: str, name: str) -> str:
    lines = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), name, name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
