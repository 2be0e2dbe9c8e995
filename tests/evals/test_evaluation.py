import asyncio
import io
import itertools
import json
import sys
import threading
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from hardwon import Attempt, Case, Hardwon, InputError, ModelError, Step
from hardwon.evals.evaluation import compare
from hardwon.evals.saving import read_evaluation, save_evaluation
from hardwon.testing import ScriptedModel

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

CASES = [Case(f"Task {number}", "yes", tags=["even" if number % 2 == 0 else "odd"]) for number in range(4)]


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def exported(hw):
    hw.export(output := io.StringIO())
    return output.getvalue().splitlines()[1:]


@both_databases
def test_an_evaluation_briefs_like_the_live_agent_and_writes_nothing(hw, agent):
    agent.teach("Always sign as the shop", user="una")
    agent.lessons.propose("Ask for the error code first", standing=True)
    before, seen = exported(hw), []

    def solve(task, briefing):
        seen.append((len(briefing.lessons), briefing.user, dict(briefing.metadata), "secret" in repr(briefing)))
        briefing.metadata["plan"] = "changed"
        return "secret"

    result = agent.evaluate([Case("Help", "secret", user="una", metadata={"plan": "pro"})], solve=solve, tries=20)

    assert result.passed
    assert seen == [(2, "una", {"plan": "pro"}, False)] * 20
    assert exported(hw) == before


def test_tries_give_a_pass_rate_pass_k_and_a_cost(agent):
    flaky = itertools.cycle(["yes", "no"])

    def solve(task, briefing):
        return Attempt(next(flaky) if task == "Task 1" else "yes", cost=0.5, tokens=10)

    result = agent.evaluate(CASES, solve=solve, tries=2)

    assert (result.passed, result.pass_rate, result.pass_k) == (False, 0.875, {1: 0.875, 2: 0.75})
    assert (result.by_tag, result.cost, result.tokens) == ({"even": 1, "odd": 0.75}, 4, 80)
    assert result.interval[0] < 0.5


@pytest.mark.parametrize("crash", [lambda: 1 / 0, lambda: sys.exit(0), lambda: None, lambda: Attempt("yes", cost=-1)])
def test_a_crash_is_a_failure(agent, crash):
    result = agent.evaluate(CASES[:2], solve=lambda task, briefing: crash() if task == "Task 0" else "yes")
    assert (result.pass_rate, result.crashes, result.errors) == (0.5, 1, 0)


@pytest.mark.parametrize("grade", [lambda: 1 / 0, lambda: 7, lambda: float("nan"), lambda: None, lambda: "1"])
def test_a_failed_grading_is_an_error_and_has_no_score(agent, grade):
    def score(case, attempt):
        return grade() if case.task == "Task 0" else True

    result = agent.evaluate(CASES[:2], solve=lambda task, briefing: "", score=score)

    assert (result.passed, result.errors, [case.score for case in result.cases]) == (False, 1, [None, 1])


def test_a_score_function_gives_part_marks_with_a_reason(agent):
    result = agent.evaluate([Case("Poem")], solve=lambda *_: "...", score=lambda case, attempt: (0.4, "No rhyme."))
    assert (result.score, result.pass_rate, result.cases[0].runs[0].failures) == (0.4, 0, ("No rhyme.",))


def test_a_judge_is_asked_only_when_the_rest_holds_and_its_word_is_marked(db):
    script = [
        {"reason": "Kind.", "meets_rubric": True},
        {"reason": "Curt.", "meets_rubric": False},
        ModelError("Down."),
    ]
    cases = [Case(f"Task {number}", rubric="Is polite", lacks=["Task 3"]) for number in range(4)]
    with Hardwon(db, model=ScriptedModel(script), embedder=None) as hw:
        result = hw.agent().evaluate(cases, solve=lambda task, briefing: task)

    runs = [case.runs[0] for case in result.cases]
    assert [(run.score, run.judged) for run in runs] == [(1, True), (0, True), (None, False), (0, False)]
    assert runs[1].failures == ("The judge found: Curt.",)


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"cases": []}, "no cases"),
        ({"cases": [{"task": "t"}]}, "Case 1 is a dict"),
        ({"cases": [Case("t")]}, "expects nothing"),
        ({"cases": [Case("t", rubric="Is polite")]}, "needs a judge"),
        ({"solve": lambda task: "yes"}, "two arguments"),
        ({"solve": "yes"}, "Give a function"),
        ({"tries": 0}, "tries"),
        ({"concurrency": 10**6}, "concurrency"),
    ],
)
def test_a_bad_set_up_is_refused_before_anything_runs(agent, given, told):
    with pytest.raises(InputError, match=told):
        agent.evaluate(**{"cases": CASES, "solve": lambda *_: pytest.fail("It ran.")} | given)


@both_databases
def test_cases_run_side_by_side_and_keep_their_order(agent):
    together = threading.Barrier(4, timeout=20)

    def solve(task, briefing):
        together.wait()
        return task

    result = agent.evaluate(CASES, solve=solve, concurrency=4)
    assert [case.runs[0].reply for case in result.cases] == [case.task for case in CASES]


def test_solve_may_be_async(agent):
    assert agent.evaluate(CASES, solve=lambda task, briefing: asyncio.sleep(0, "yes")).passed


def test_a_saved_result_reads_back_and_is_compared_by_content(agent, tmp_path):
    before = agent.evaluate(CASES, solve=lambda *_: Attempt("no", [Step("pay", {"amount": Decimal(2)}, object())]))
    save_evaluation(before, tmp_path / "before.json")
    renamed = [Case(case.task, "yes", id=f"new {case.task}") for case in CASES[:0:-1]]
    after = agent.evaluate([*renamed, Case("Task 0", "edited")], solve=lambda *_: "yes")

    found = compare(read_evaluation(tmp_path / "before.json"), after)

    assert read_evaluation(tmp_path / "before.json") == before
    assert (found.cases, found.unmatched, found.gain, found.p_better, found.regressed) == (3, 2, 1, 1 / 8, ())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "graded_bot", raising=False)
    (tmp_path / "graded_bot.py").write_text(
        "def good(task, briefing): return 'yes'\n"
        "def bad(task, briefing):\n"
        "    if task == 'Task 1': raise OSError('<broken>\\x1b[2J')\n"
        "    return 'yes' if task == 'Task 0' else 'no'\n"
    )
    lines = [json.dumps({"task": f"Task {n}", "expected": "yes", "tags": [f"t{n}"]}) for n in range(8)]
    (tmp_path / "cases.jsonl").write_text("\n".join(lines))
    return tmp_path


@pytest.mark.only_on("sqlite")
def test_the_command_fails_ci_and_writes_junit(cli, project, db):
    ran = cli("eval", "graded_bot:bad", "--cases", "cases.jsonl", "--junit", "out.xml")

    suite = ElementTree.parse(project / "out.xml").find("testsuite")
    assert (ran.code, suite.get("tests"), suite.get("failures"), suite.get("errors")) == (1, "8", "7", "0")
    assert suite.find("*/failure").get("message") == "It crashed: OSError: <broken>\\x1b[2J"
    assert "1 of 8 cases passed" in ran.out
    assert "\x1b" not in ran.out
    assert not db.exists()


def test_the_command_takes_a_lower_bar_or_a_tag(cli, project):
    command = ("eval", "graded_bot:bad", "--cases", "cases.jsonl", "--json")
    assert cli(*command, "--min-pass-rate", "0.125").json["pass_rate"] == 0.125
    assert cli(*command, "--tag", "t0").json["pass_rate"] == 1


def test_compare_fails_only_when_the_second_result_is_worse(cli, project):
    for name in ("good", "bad"):
        cli("eval", f"graded_bot:{name}", "--cases", "cases.jsonl", "--save", f"{name}.json")

    assert cli("compare", "bad.json", "good.json", "--json").json["gain"] == 7 / 8
    assert cli("compare", "good.json", "bad.json").code == 1
    assert "not a saved evaluation" in cli("compare", "good.json", "cases.jsonl").err


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ([], "no cases of its own"),
        (["--cases", "cases.jsonl", "--save", "cases.jsonl"], "already used"),
        (["--cases", "cases.jsonl", "--junit", "absent/out.xml"], "cannot be written"),
        (["--cases", "cases.jsonl", "--tag", "absent"], "No case has the tag"),
    ],
)
def test_the_command_refuses_a_bad_set_up(cli, project, more, told):
    ran = cli("eval", "graded_bot:good", *more)
    assert (ran.code, ran.out) == (1, "")
    assert told in ran.err
