"""Grade an answer by the best standard there is, and say which that was. No workflow has a say in this."""

import ast

from hardwon.apps.solver import source
from hardwon.apps.solver.drafting import Draft, Work
from hardwon.apps.solver.results import Grader, Grading, GradingError
from hardwon.apps.solver.testing import grade_code, names_wanted
from hardwon.evals.judge import judge_reply
from hardwon.llm import LanguageModel
from hardwon.records.errors import HardwonError, ModelError
from hardwon.runtime.execution import storable

RUBRIC = "The reply is correct, answers every part of the task, and is specific."
_WRITE_TESTS = (
    "Write three to five tests for the problem, each one line of the form `assert name(arguments) == value`. "
    "Do not write the solution. Reply with the tests only."
)
_MAX_OWN_TESTS = 10


def grade(work: Work, draft: Draft, *, tests: str | None, rubric: str | None, judge: LanguageModel) -> Grading:
    """Raises GradingError when the grading itself fails."""
    try:
        if tests is not None:
            return _tested(work, draft, tests, "tests")
        if rubric is not None or draft.code is None:
            return _judged(work, draft, rubric or RUBRIC, judge)
        if examples := source.examples_in(work.problem):
            return _tested(work, draft, examples, "examples")
        if draft.flaw > 1:
            return Grading(passed=False, by="own_tests", detail=f"None can run. {draft.failure}", standard="")
        if not (names := source.defined(draft.code)):
            # A script has nothing that a test could call.
            return _judged(work, draft, RUBRIC, judge)
        return _tested(work, draft, _own_tests(work, names), "own_tests")
    except HardwonError as error:
        raise GradingError(f"The answer could not be graded, so no score was recorded. {error}", draft.reply) from error


def _tested(work: Work, draft: Draft, tests: str, by: Grader) -> Grading:
    result = grade_code(draft.code or "", tests, work.limits)
    return Grading(passed=result.passed, by=by, detail=result.detail, standard=tests)


def _judged(work: Work, draft: Draft, rubric: str, judge: LanguageModel) -> Grading:
    found = work.asker.paid(lambda: judge_reply(judge, rubric, work.problem, draft.reply))
    return Grading(passed=found.meets_rubric, by="judge", detail=storable(found.reason, 1_000), standard=rubric)


def _own_tests(work: Work, names: list[str]) -> str:
    """The model is not shown its solution, or it would test what the code does rather than what it should."""
    written = work.asker.write(f"{work.problem}\n\nThe solution defines: {', '.join(names)}.", _WRITE_TESTS)
    lines = dict.fromkeys(line.strip().strip("`") for line in written.splitlines())
    tests = [line for line in lines if _is_test_of(line, names)][:_MAX_OWN_TESTS]
    if not tests:
        raise ModelError("The model wrote no usable tests. Give your own tests, or a rubric.")
    return "\n".join(tests)


def _is_test_of(line: str, names: list[str]) -> bool:
    tree = source.parse(line)
    if not tree or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Assert):
        return False
    used = names_wanted(line)
    return bool(used) and set(used) <= set(names)
