import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.apps.solver import GradingError, Solver
from hardwon.apps.solver.analysis import plainly_wants_code
from hardwon.apps.solver.source import code_of, completed, examples_in, fenced
from hardwon.apps.solver.testing import grade_code, names_wanted
from hardwon.records.errors import InputError, ModelError, SandboxError
from hardwon.sandbox import Limits, bubblewrap
from hardwon.testing import ScriptedModel

pytestmark = pytest.mark.only_on("sqlite")

PROBLEM = "Write a Python function double(x) that returns twice x."
TESTS = "assert double(2) == 4\nassert double(31) == 62"
SHARED_TESTS = "for n in (2, 31):\n    assert double(n) == n + n"
RIGHT, WRONG = "def double(x):\n    return 2 * x", "def double(x):\n    return x + 2"
ANALYSIS = {
    "kind": "code",
    "complexity": "low",
    "skills": ["Arithmetic", "juggling"],
    "challenges": ["Negative numbers"],
    "approach": "Multiply by two.",
    "success_criteria": ["It doubles"],
}
SMALL = Limits(seconds=1, memory_mb=64)


@pytest.fixture
def agent(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon.agent("solver")


@pytest.fixture
def script(monkeypatch):
    """Makes any model that a command names answer from a script."""
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.setenv("HARDWON_MODEL", "scripted")

    def use(*entries):
        model = ScriptedModel(entries)
        monkeypatch.setattr("hardwon.llm.providers.connect", lambda *_: model)
        return model

    return use


def test_it_analyses_repairs_a_failed_draft_and_records_the_episode(agent):
    model = ScriptedModel([ANALYSIS, fenced(WRONG), f"Sorry.\n{fenced(RIGHT + chr(10) + 'print(double(1))')}\nDone."])

    solution = Solver(agent, model).solve(PROBLEM, tests=TESTS)

    assert (solution.passed, solution.code, solution.drafts, solution.grading.by) == (True, RIGHT, 2, "tests")
    assert solution.analysis.skills == ("arithmetic",)
    assert "assert double(31) == 62: it gave 33" in model.prompts[2]
    episode = agent.episodes.get(solution.episode)
    assert episode.metadata == {"capabilities": ["problem solving", "code generation"], "skills": ["arithmetic"]}
    assert (episode.success, episode.result.metadata["graded_by"]) == (True, "tests")
    assert [step.tool for step in episode.steps] == ["analyse", "draft", "draft"]
    assert episode.tokens == solution.tokens > 0


def test_an_unreadable_analysis_does_not_cost_the_attempt(agent):
    solution = Solver(agent, ScriptedModel(["Um.", "Er.", RIGHT])).solve(PROBLEM, tests=TESTS)

    assert (solution.passed, solution.analysis) == (True, None)


def test_hidden_tests_reach_no_prompt_now_or_later(agent):
    model = ScriptedModel([ANALYSIS, WRONG], repeat=True)
    solver = Solver(agent, model)

    solutions = [solver.solve("Make it twice as large.", tests=TESTS, hide_tests=True) for _ in range(2)]

    assert [(it.passed, it.drafts) for it in solutions] == [(False, 1)] * 2
    assert "must define: double" in model.prompts[1]
    assert not any("62" in prompt for prompt in model.prompts)


def test_solutions_failures_and_scores_outlast_a_restart_and_stay_with_their_user(db):
    with Hardwon(db) as hardwon:
        Solver(hardwon.agent(), ScriptedModel([ANALYSIS, WRONG, RIGHT])).solve(PROBLEM, tests=TESTS, user="una")
    with Hardwon(db) as hardwon:
        model = ScriptedModel([ANALYSIS, "def triple(x):\n    return 3 * x"], repeat=True)
        solver = Solver(hardwon.agent(), model)
        hardwon.agent().teach("Prefer the standard library's helpers", standing=True)
        for user in ("una", "ivo"):
            solver.solve(
                "Write a Python function triple(x) that returns thrice x.", tests="assert triple(2) == 6", user=user
            )
        scores = {it.name: it for it in solver.capabilities(user="una")}

    for recalled in (RIGHT, "it gave 33", "Multiply by two."):
        assert recalled in model.prompts[1]
        assert recalled not in model.prompts[3]
    assert "standard library's helpers" in model.instructions[1]
    assert (scores["code generation"].score.value, scores["arithmetic"].by_tests.count) == (1, 2)
    assert scores["code generation"].score.interval == pytest.approx((0.342, 1), abs=0.001)


def test_the_models_own_tests_are_marked_and_never_count_as_tests(agent):
    model = ScriptedModel([ANALYSIS, RIGHT, "Here:\nassert True\nassert other(1) == 1\nassert double(4) == 8"])
    solver = Solver(agent, model)

    grading = solver.solve(PROBLEM).grading

    assert str(grading) == "Passed, by tests that the model wrote itself."
    assert grading.standard == "assert double(4) == 8"
    assert RIGHT not in model.prompts[2]
    score = solver.capabilities()[0]
    assert (score.judged, score.by_tests.count) == (1, 0)


def test_examples_in_the_problem_grade_it_when_there_are_no_tests(agent):
    solution = Solver(agent, ScriptedModel([ANALYSIS, RIGHT])).solve(f"{PROBLEM}\n>>> double(5)\n10")

    assert (solution.grading.by, solution.grading.standard) == ("examples", "assert double(5) == 10")


def test_an_open_problem_is_judged_by_its_rubric_whatever_the_analysis_calls_it(agent):
    judge = ScriptedModel([{"reason": "No budget.", "meets_rubric": False}])
    solver = Solver(agent, ScriptedModel([ANALYSIS, "Go by train."]), judge=judge)

    solution = solver.solve("Plan a day by the sea.", rubric="It gives a budget.")

    assert (solution.code, str(solution.grading)) == (None, "Failed, by a model judge. No budget.")
    assert "It gives a budget." in judge.prompts[0]
    assert agent.episodes.get(solution.episode).result.metadata["graded_by"] == "judge"


@pytest.mark.parametrize(
    ("problem", "entries"),
    [
        ("Plan a day.", ["Rest.", "7/10", "So-so"]),
        ("Plan a day.", ["Rest.", OSError]),
        (PROBLEM, [RIGHT, "It is fine."]),
    ],
)
def test_a_failed_grading_is_an_error_and_records_no_score(agent, problem, entries):
    solver = Solver(agent, ScriptedModel([ANALYSIS, *entries]))

    with pytest.raises(GradingError, match="no score was recorded") as raised:
        solver.solve(problem)

    (episode,) = agent.episodes.list()
    assert entries[0] in raised.value.reply
    assert (episode.result, episode.ending, episode.reply) == (None, "ungraded", raised.value.reply)
    assert solver.capabilities() == ()


def test_a_model_that_is_down_leaves_an_episode_with_no_score(agent):
    with pytest.raises(ModelError):
        Solver(agent, ScriptedModel([OSError], repeat=True)).solve(PROBLEM, tests=TESTS)

    assert [(it.ending, it.result) for it in agent.episodes.list()] == [("model_error", None)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tests": "assert double(2) =="}, "not valid Python"),
        ({"tests": "def check(f):\n    assert f(1)"}, "run nothing"),
        ({"tests": "assert 1 + 1 == 2"}, "no code at all"),
        ({"tests": "import pytest\nassert double(1) == 2"}, "only the standard library"),
        ({"tests": TESTS, "rubric": "Good"}, "not both"),
        ({"hide_tests": True}, "no tests to hide"),
    ],
)
def test_unusable_tests_are_refused_before_the_model_is_asked(agent, given, message):
    model = ScriptedModel([])

    with pytest.raises(InputError, match=message):
        Solver(agent, model).solve(PROBLEM, **given)

    assert (model.requests, list(agent.episodes.list())) == ([], [])


@pytest.mark.parametrize("tests", [TESTS, SHARED_TESTS])
@pytest.mark.parametrize(
    ("body", "ending"),
    [
        ("return 2 * x", "passed"),
        ("while True: pass", "timeout"),
        ("return [bytes(10**7) for _ in range(50)]", "memory"),
        ("import os; os.fork(); return 2 * x", "failed"),
        ("import sys; sys.exit(0)", "exited"),
        ("import os; os._exit(0)", "exited"),
        ("return Anything()\nclass Anything:\n    def __eq__(self, other): return True", "failed"),
    ],
)
def test_code_that_misbehaves_fails_its_case(body, ending, tests):
    limits = Limits(seconds=0.3) if ending == "timeout" else Limits(memory_mb=64)

    assert grade_code(f"def double(x):\n    {body}", tests, limits).ending == ending


def test_literal_expectations_never_enter_the_sandbox():
    prints_all = (
        "import sys\ndef double(x):\n    frame = sys._getframe()\n"
        "    while frame := frame.f_back:\n        print(frame.f_locals.get('job'), frame.f_locals.get('steps'))"
    )

    grade = grade_code(prints_all, "assert double(12345) == 24690", SMALL)

    assert "12345" in grade.output
    assert "24690" not in grade.output
    assert "could cheat" in grade_code(prints_all, SHARED_TESTS, SMALL).detail


@pytest.mark.parametrize(
    ("value", "test", "passes"),
    [
        ("collections.Counter('aab')", "assert f() == {'b': 1, 'a': 2}", True),
        ("(1, 2)", "assert f() == [1, 2]", False),
        ("1", "assert f() is True", False),
        ("[]", "def test_it():\n    assert not f()", True),
        ("[]", "def test_it():\n    assert f()", False),
        ("[1]", "from solution import f as g\nit = g()\nit.append(2)\nassert it == [1, 2]", True),
        ("{}[1]", "try:\n    f()\nexcept LookupError:\n    pass\nelse:\n    assert False", True),
        ("1", "try:\n    f()\nexcept LookupError:\n    pass\nelse:\n    assert False", False),
        ("1 / 0", "f()\nassert len('a') == 1", False),
    ],
)
def test_comparing_outside_agrees_with_python(value, test, passes):
    assert grade_code(f"import collections\ndef f():\n    return {value}", test, SMALL).passed is passes


@pytest.mark.parametrize(
    ("problem", "wanted"),
    [
        ("Write a recursive function that adds a list.", True),
        ("Write a Python class for a queue.", True),
        ("Write a script for a short film.", False),
        ("Write about the function of the liver.", False),
    ],
)
def test_only_plain_words_make_it_a_coding_problem_without_an_analysis(problem, wanted):
    assert plainly_wants_code(problem) is wanted


def test_a_stub_lends_its_imports_and_takes_a_bare_body():
    stub = 'import math\ndef root(x):\n    """The root.\n    >>> root(4)\n    2.0\n    """\n'
    tests = examples_in(stub)

    assert (tests, names_wanted(tests)) == ("assert root(4) == 2.0", ["root"])
    for reply in ("```python\ndef root(x):\n    return math.sqrt(x)", "    return math.sqrt(x)"):
        assert grade_code(completed(code_of(reply), stub), tests, SMALL).passed


@given(st.text("`\n a", max_size=30))
def test_code_survives_its_fence(text):
    code = f'def f():\n    return """{text}"""'

    assert code_of(f"```sh\nls\n```\nSo:\n{fenced(code)}\nDone.") == code


def test_with_no_sandbox_it_says_how_to_get_one_and_asks_nothing(agent, monkeypatch, cli, script):
    model = script()
    monkeypatch.setattr(bubblewrap.shutil, "which", lambda *_, **__: None)

    with pytest.raises(SandboxError, match="bubblewrap"):
        Solver(agent, model)
    for command in (("solve", PROBLEM), ("eval", "solver")):
        ran = cli(*command)
        assert ran.code != 0
        assert "install bubblewrap" in ran.err
    assert model.requests == []


def test_with_no_model_it_says_so_and_makes_no_database(cli, db):
    for command in (("solve", PROBLEM), ("chat", "solver")):
        assert "needs a language model" in cli(*command).err
    assert not db.exists()


def test_the_exit_code_says_whether_it_passed(cli, script, tmp_path):
    (tmp_path / "tests.py").write_text(TESTS)
    script(ANALYSIS, RIGHT, ANALYSIS, WRONG, WRONG, WRONG, ANALYSIS, "Rest.", "?", "?")

    passed = cli("solve", "-", "--tests", "tests.py", input=PROBLEM)
    failed = cli("solve", PROBLEM, "--tests", "tests.py", "--json")
    ungraded = cli("solve", "Plan a day.")

    assert (passed.code, passed.out) == (0, f"{RIGHT}\n")
    assert (failed.code, json.loads(failed.out)["grading"]["detail"]) == (1, "assert double(31) == 62: it gave 33")
    assert (ungraded.code, ungraded.out) == (2, "Rest.\n")
    assert "code generation" in cli("report", "--agent", "solver").out


def test_chat_solves_grades_and_takes_praise_for_praise(cli, script, agent):
    script(ANALYSIS, RIGHT, "assert double(4) == 8")

    ran = cli("chat", "solver", input=f"{PROBLEM}\nThanks, that's perfect!\n")

    assert (ran.code, ran.out.count(RIGHT)) == (0, 1), ran.err
    assert "Passed, by tests that the model wrote itself." in ran.out
    first, second = agent.episodes.list()
    assert (first.success, first.briefing.workflow.version, second.result) == (True, 1, None)
    assert "code generation" in first.metadata["capabilities"]
