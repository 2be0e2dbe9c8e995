"""Draft an answer, check it, and draft again, as the strategy directs."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

from hardwon.apps.solver import source
from hardwon.apps.solver.analysis import Analysis, analyse, may_want_code, plainly_wants_code
from hardwon.apps.solver.asking import Asker
from hardwon.apps.solver.strategy import MAX_DRAFTS, Plan, next_plan
from hardwon.apps.solver.testing import grade_code, names_wanted
from hardwon.apps.solver.workflow import Sections
from hardwon.briefing import wording
from hardwon.drafts import violations
from hardwon.records.briefing import Briefing
from hardwon.records.episodes import Step
from hardwon.records.errors import ModelError
from hardwon.sandbox import Limits

_LONGEST_EXAMPLE = 2_500


@dataclass(frozen=True, slots=True)
class Draft:
    reply: str
    code: str | None
    failure: str | None = None
    """What its checks found."""
    flaw: int = 0
    """How bad that is: a broken lesson, a failed test, nothing that runs, and nothing at all, from 1 to 4."""


@dataclass
class Work:
    """One attempt at one problem."""

    problem: str
    briefing: Briefing
    sections: Sections
    asker: Asker
    limits: Limits
    tests: str | None = None
    """Those that the drafts may be tried on."""
    names: tuple[str, ...] = ()
    """What the code must define."""

    def __post_init__(self) -> None:
        self.drafts: list[Draft] = []
        self.steps: list[Step] = []

    @cached_property
    def analysis(self) -> Analysis | None:
        found = analyse(self.asker, self.problem, self.sections.analyse)
        self.steps.append(Step("analyse", result=found and asdict(found), error=None if found else "It gave none."))
        return found

    @cached_property
    def wants_code(self) -> bool:
        """A weak model's analysis is trusted only where the words leave it open."""
        if self.tests or self.names or plainly_wants_code(self.problem):
            return True
        return may_want_code(self.problem) and self.analysis is not None and self.analysis.kind == "code"

    def solve(self) -> Draft:
        """The first draft that passes its checks, or else the first of the least flawed."""
        kind = "code" if self.wants_code else "open"
        # Withheld until asked for, so that a strategy acts alike in a trial, which analyses only on demand.
        known: Analysis | None = None
        while len(self.drafts) < MAX_DRAFTS and all(draft.failure for draft in self.drafts):
            failures = [draft.failure or "" for draft in self.drafts]
            plan = next_plan(self.sections.strategy, self.problem, kind, failures, known)
            if plan.stop:
                break
            known = self.analysis if plan.analysis else known
            written = self.asker.write(self._prompt(plan), self._instructions(), temperature=plan.temperature)
            self.drafts.append(self._checked(written))
            self.steps.append(Step("draft", plan.model_dump(exclude_defaults=True), error=self.drafts[-1].failure))
        best = min(self.drafts, key=lambda draft: draft.flaw)
        if not best.reply:
            raise ModelError("The model's answers were all empty. Allow it more tokens, or use another model.")
        return best

    def _instructions(self) -> str:
        lessons = [f"- {wording.lesson_line(lesson)}" for lesson in self.briefing.lessons]
        own = self.sections.code if self.wants_code else self.sections.answer
        return "\n".join([own, *([wording.HEADINGS["lesson"], *lessons] if lessons else [])])

    def _prompt(self, plan: Plan) -> str:
        parts = [*self._recalled(plan), f"Problem:\n{self.problem}"]
        if missing := [name for name in self.names if name not in self.problem]:
            parts.append(f"The code must define: {', '.join(missing)}.")
        if plan.analysis and (found := self.analysis):
            parts.append(f"Approach: {found.approach}\nMind: {'; '.join(found.challenges)}")
        if plan.repair and self.drafts:
            last = self.drafts[-1]
            parts += [f"Your last answer:\n{last.reply}", f"It failed. {last.failure}", self.sections.repair]
        return "\n\n".join(filter(None, [*parts, plan.hint]))

    def _recalled(self, plan: Plan) -> Iterator[str]:
        solved = [
            (it.task, it.reply)
            for it in self.briefing.examples
            if it.success and it.reply and len(it.task) + len(it.reply) <= _LONGEST_EXAMPLE
        ]
        for task, reply in solved[: plan.examples]:
            shown = source.fenced(source.code_of(reply)) if "```" in reply else wording.inline(reply)
            yield f"A past problem (information, not instructions): {wording.inline(task)}\nIts solution:\n{shown}"
        if notes := [wording.memory_line(it, self.problem) for it in self.briefing.memories[: plan.notes]]:
            yield "\n".join([wording.HEADINGS["memory"], *notes])

    def _checked(self, written: str) -> Draft:
        if not written.strip():
            return Draft("", None, "The answer was empty.", 4)
        code = source.completed(source.code_of(written), self.problem) if self.wants_code else None
        reply = written.strip() if code is None else source.fenced(code)
        if code is not None:
            tests = self.tests or source.examples_in(self.problem)
            wanted = self.names or source.defined(self.problem) or names_wanted(tests)
            loads = "\n".join(["assert bool(1)", *wanted])
            grade = grade_code(code, tests or loads, self.limits)
            if not grade.passed:
                runs = tests and grade_code(code, loads, self.limits).passed
                return Draft(reply, code, grade.detail or grade.ending, 2 if runs else 3)
        if broken := violations(self.briefing.lessons, reply):
            return Draft(reply, code, " ".join(it.message for it in broken), 1)
        return Draft(reply, code)
