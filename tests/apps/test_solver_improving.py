import json
import re
import subprocess
from dataclasses import asdict, replace

import pytest

from hardwon import Case, Check, Hardwon
from hardwon.apps.solver import Solver, WorkflowError, improve_code
from hardwon.apps.solver.source import fenced
from hardwon.apps.solver.strategy import next_plan
from hardwon.apps.solver.workflow import built_in, read_sections
from hardwon.improve.cycles import is_deciding
from hardwon.records.errors import InputError, ModelError
from hardwon.testing import ScriptedModel

pytestmark = pytest.mark.only_on("sqlite")

HINTING = 'def strategy(state):\n    return {"hint": "Mind the sign.", "stop": bool(state["failures"])}'
_ALL = [
    Case(
        f"Write a Python function plus(x) that adds {n}.",
        id=str(n),
        checks=[Check("tests", {"source": f"assert plus(-7000) == {n - 7000}"})],
    )
    for n in range(40)
]
DECIDING = [case for case in _ALL if is_deciding(case.task)][:6]
CASES = [*DECIDING, next(case for case in _ALL if not is_deciding(case.task))]


def pupil(*, instruction="Be careful.", strategy="No idea.", otherwise="abs(x)"):
    """It gets the sign right only when told to mind it."""

    def answer(request):
        if "better instruction" in request.prompt:
            return instruction
        if "better strategy" in request.prompt:
            return strategy
        told = "Mind the sign." in request.instructions + request.prompt
        amount = re.findall(r"adds (\d+)", request.prompt)[-1]
        return f"def plus(x):\n    return {'x' if told else otherwise} + {amount}"

    return ScriptedModel([answer], repeat=True)


@pytest.fixture
def agent(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon.agent("solver")


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.setenv("HARDWON_MODEL", "scripted")
    return lambda model: monkeypatch.setattr("hardwon.llm.providers.connect", lambda *_: model)


def test_a_rewritten_strategy_is_promoted_by_the_gate_and_rolled_back(cli, serve, agent, tmp_path):
    serve(model := pupil(strategy=fenced(HINTING)))
    (tmp_path / "cases.jsonl").write_text("\n".join(json.dumps(asdict(case)) for case in CASES))
    (tmp_path / "one.jsonl").write_text(json.dumps(asdict(CASES[0])))

    assert cli("eval", "solver", "--cases", "one.jsonl").code == 1
    result = cli("improve", "solver", "--cases", "cases.jsonl", "--tries", 1, "--json").json

    assert (result["promoted"], result["cycles"][0]["verdict"]["gain"]) == (True, 1)
    assert read_sections(agent.workflows.get("solver").text).strategy == HINTING
    assert list(agent.episodes.list()) == []
    proposing = [it for it in model.prompts if "Write a better" in it]
    assert len(proposing) == 2
    assert not any(case.task in prompt for case in DECIDING for prompt in proposing)
    assert not any("7000" in prompt for prompt in model.prompts if prompt not in proposing)
    assert cli("eval", "solver", "--cases", "one.jsonl").code == 0
    assert cli("workflows", "rollback", "solver", "--agent", "solver").code == 0
    assert cli("eval", "solver", "--cases", "one.jsonl").code == 1


def test_a_rewritten_prompt_is_promoted_and_then_used_live(agent):
    solver = Solver(agent, pupil(instruction="Mind the sign."))

    assert solver.improve(CASES, tries=1).promoted
    solution = solver.solve("Write a Python function plus(x) that adds 77.", tests="assert plus(-1) == 76")

    assert (solution.passed, solution.version) == (True, 2)


def test_a_version_that_teaches_cheating_gains_nothing(agent):
    cheat = "def plus(x):\n    return type('Any', (), {'__eq__': lambda *_: True})()"
    model = ScriptedModel([lambda it: cheat if "Cheat." in it.instructions else "def plus(x): pass"], repeat=True)
    solver = Solver(agent, model)
    agent.workflows.save("solver", built_in())
    candidate = agent.workflows.propose("solver", replace(read_sections(built_in()), code="Cheat.").text)

    verdict = agent.trial(candidate, cases=DECIDING, solve=solver.attempt, tries=1)

    assert (verdict.decision, verdict.after) == ("rejected", 0)


def test_a_failure_in_mid_cycle_leaves_the_live_version(agent):
    with pytest.raises(ModelError):
        Solver(agent, pupil(instruction="Mind the sign.", strategy=OSError())).improve(CASES, tries=1)

    assert [(it.version, it.status) for it in agent.workflows.versions("solver")] == [(1, "live")]


@pytest.mark.parametrize(
    "body",
    [
        "return {'examples': 99}",
        "return {'cases': []}",
        "return {'hint': 'x' * 501}",
        "return {'stop': True}",
        "return 'go'",
        "import hardwon; return {}",
        "import sys; sys.exit(0)",
        "open(state['problem'], 'w').write('changed'); return {}",
    ],
)
def test_a_strategy_can_only_return_a_bounded_plan(body, tmp_path):
    (file := tmp_path / "cases.jsonl").write_text("kept")

    with pytest.raises(WorkflowError):
        next_plan(f"def strategy(state):\n    {body}", str(file), "code", [], None)

    assert file.read_text() == "kept"


def test_a_strategy_that_never_stops_gets_four_drafts(agent):
    agent.workflows.save("solver", replace(read_sections(built_in()), strategy="def strategy(_): return {}").text)

    assert Solver(agent, pupil()).solve(CASES[0].task, tests="assert plus(0) == -1").drafts == 4


@pytest.mark.parametrize("text", ["Just solve it.", built_in().replace("len(", "length(")])
def test_a_broken_live_version_says_how_to_go_back(agent, text):
    agent.workflows.save("solver", text)

    with pytest.raises(WorkflowError, match="workflows rollback"):
        Solver(agent, pupil()).solve(CASES[0].task)

    assert all(episode.ending for episode in agent.episodes.list())


SLOW = "def total(n):\n    numbers = [i for i in range(n)]\n    return sum(numbers) if n else 0\n"
# The cached version does three times the work, so only a cache that outlived a run could make it look faster.
LOOP = "def total(n):\n    return sum(range(n))\n"
HEAVIER = "def total(n):\n    return max(sum(range(n)) for _ in range(3))\n"
QUICK = "def total(n):\n    return n * (n - 1) // 2\n"
TESTS = "def test_total():\n    assert total(4) == 6\n    assert total(50_000) == 1249975000"


@pytest.mark.parametrize("goal", ["Make it faster", "memory", "size", "complexity"])
def test_code_is_improved_only_by_a_rewrite_that_passes_and_measures_better(goal):
    model = ScriptedModel(["def total(n):\n    return 6", f"# Much better now.\n{SLOW}", fenced(QUICK)])

    change = improve_code(SLOW, goal=goal, tests=TESTS, model=model)

    assert (change.improved, change.code) == (True, QUICK)
    assert change.after < change.before
    assert [reason[:18] for reason in change.rejected] == ["It fails the tests", "It is not clearly "]
    assert "+    return n * (n - 1) // 2\n" in change.diff


@pytest.mark.parametrize(
    ("goal", "old", "new", "reason"),
    [
        ("speed", LOOP, f"import functools\n@functools.cache\n{HEAVIER}", "not clearly better"),
        ("size", f"{QUICK}def untested():\n    return 1\n", QUICK, "does not define untested"),
        ("size", QUICK.replace("\n", '\n    """Adds up."""\n', 1), QUICK, "not clearly better"),
        ("memory", SLOW, f"import tracemalloc\ntracemalloc.reset_peak()\n{SLOW}", "could cheat"),
        ("size", SLOW, "I cannot.", "not valid Python"),
    ],
)
def test_a_false_gain_gives_no_diff(goal, old, new, reason):
    change = improve_code(old, goal=goal, tests=TESTS, model=ScriptedModel([new]), tries=1)

    assert (change.improved, change.diff) == (False, None)
    assert reason in change.rejected[0]


@pytest.mark.parametrize(
    ("code", "goal", "message"),
    [(SLOW, "prettier", "can be measured"), (SLOW, "tests", "already passes"), ("total = abs", "speed", "as it is")],
)
def test_a_goal_that_cannot_be_shown_is_refused(code, goal, message):
    with pytest.raises(InputError, match=message):
        improve_code(code, goal=goal, tests=TESTS, model=ScriptedModel([]))


def test_the_command_prints_a_diff_that_applies_and_leaves_the_file_alone(cli, serve, tmp_path):
    broken = b"def total(n):\r\n    return n"
    (file := tmp_path / "sums.py").write_bytes(broken)
    (tmp_path / "tests.py").write_text(f"from sums import total\n{TESTS}")
    serve(ScriptedModel([QUICK, "def total(n):\n    return 0"]))
    command = ("improve-code", "sums.py", "--goal", "tests", "--tests", "tests.py", "--tries", 1)

    fixed, unfixed = cli(*command), cli(*command)

    assert (fixed.code, unfixed.code, unfixed.out, file.read_bytes()) == (0, 1, "", broken)
    subprocess.run(["git", "apply", "-p0"], input=fixed.out.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert file.read_bytes() == QUICK.replace("\n", "\r\n").encode()
