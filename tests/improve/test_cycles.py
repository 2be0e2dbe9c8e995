import json
import subprocess
import sys

import pytest

from hardwon import Attempt, Case, Hardwon, InputError
from hardwon.improve.cycles import is_deciding
from hardwon.improve.proposals import Proposal
from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

CASES = [Case(f"Task {number}", "right") for number in range(30)]
DECIDING = [case for case in CASES if is_deciding(case.task)]
PROPOSING = [case for case in CASES if not is_deciding(case.task)]
GOOD = Proposal("Ask for the error code first", reason="It was missing.")
USELESS = Proposal("Mention the opening hours")
NEW_WAY = Proposal("Get the error code.", workflow="support")


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def solve(task, briefing):
    return Attempt("right" if "error code" in briefing.text else "wrong", cost=1)


def never(*arguments):
    pytest.fail("It should not have been called.")


def improve(agent, *proposals, **more):
    return agent.improve(**{"cases": CASES, "solve": solve, "tries": 1, "proposer": lambda _: proposals} | more)


@both_databases
def test_the_best_proposal_is_tried_and_promoted_and_the_loser_is_on_record(agent):
    result = improve(agent, USELESS, GOOD)

    (cycle,) = agent.trials.cycles()
    assert (result.promoted, result.cycles) == (True, (cycle,))
    assert [(it.text, it.gain) for it in cycle.candidates] == [(USELESS.text, 0), (GOOD.text, 1)]
    assert [it.label for it in cycle.verdict.cases] == [case.task for case in DECIDING]
    assert result.cost == cycle.cost == 3 * len(PROPOSING) + 2 * len(DECIDING)
    assert [it.status for it in agent.lessons.list(status="all")] == ["probation", "retired"]
    assert list(agent.episodes.list()) == []


def test_the_split_goes_by_the_words_of_a_task():
    assert all(is_deciding(f" {case.task.upper()}?") for case in DECIDING)
    assert 600 < sum(is_deciding(f"Question {number}") for number in range(1_000)) < 730


def test_the_proposer_never_meets_a_deciding_case(agent):
    hidden, shown = (agent.begin(side[0].task.lower()) for side in (DECIDING, PROPOSING))
    hidden.outcome(expected="right")
    seen = []

    def proposer(evidence):
        seen.extend([*(it.task for it in evidence.results), *(it.task for it in evidence.episodes())])
        assert not any(hidden.task in it.reply for it in evidence.results)
        with pytest.raises(InputError, match="only on the proposing cases"):
            evidence.score(GOOD, DECIDING[:1])
        return [Proposal(GOOD.text, episodes=[hidden.id])]

    result = improve(agent, proposer=proposer, solve=lambda task, briefing: briefing.text)

    assert seen == [*(case.task for case in PROPOSING), shown.task]
    assert (result.ending, agent.lessons.list(status="all")) == ("no_proposals", [])


def test_a_proposal_that_fits_only_what_it_saw_is_rejected_and_not_tried_again(agent):
    def overfitted(task, briefing):
        return "wrong" if is_deciding(task) else solve(task, briefing)

    told = []
    result = improve(agent, solve=overfitted, cycles=3, proposer=lambda it: told.append(it.rejected) or [GOOD, GOOD])

    assert [cycle.ending for cycle in result.cycles] == ["rejected", "no_proposals"]
    assert [[it.text for it in rejected] for rejected in told] == [[], [GOOD.text]]
    assert agent.lessons.list() == []


def test_without_a_finalist_the_deciding_cases_are_not_used(agent):
    result = improve(agent, USELESS)
    assert (result.ending, result.runs, agent.trials.list()) == ("no_gain", 2 * len(PROPOSING), [])


def test_too_few_cases_is_said_before_anything_is_spent(agent):
    result = improve(agent, cases=PROPOSING + DECIDING[:5], solve=never, proposer=never)
    assert (result.ending, result.deciding, result.cycles) == ("too_few_cases", 5, ())


def test_a_waiting_candidate_is_tried_but_what_waits_for_an_operator_is_not(agent):
    agent.workflows.propose("other", "The error code, unasked.", pending=True)
    agent.lessons.propose(GOOD.text, pending=True)
    agent.workflows.propose("support", NEW_WAY.text)

    (cycle,) = improve(agent).cycles

    assert (cycle.ending, [it.workflow for it in cycle.candidates]) == ("promoted", ["support"])


def test_a_runner_up_is_tried_next_and_a_persons_losing_candidate_is_left_alone(agent):
    agent.workflows.propose("other", "Nothing of use.")

    def halves(task, briefing):
        wanted = "error code" if int(task.split()[1]) % 2 else "opening hours"
        return "right" if wanted in briefing.text else "wrong"

    cases = [Case(f"Task {number}", "right") for number in range(50)]
    first, second = (improve(agent, *given, cases=cases, solve=halves) for given in ([GOOD, USELESS], []))

    assert (first.ending, second.ending, len(second.cycles[0].candidates)) == ("promoted", "promoted", 1)
    assert agent.workflows.get("other", version=1).status == "candidate"


def test_a_protected_case_on_the_proposing_side_still_guards(agent):
    guard = Case(PROPOSING[0].task, "wrong", protected=True)
    assert improve(agent, GOOD, cases=[*CASES, guard]).ending == "no_gain"


def test_scoring_a_proposal_is_metered_and_not_paid_for_again(agent):
    def proposer(evidence):
        assert [it.score for it in evidence.score(NEW_WAY, PROPOSING[:2])] == [1, 1]
        evidence.charge(0.5, 100)
        return [NEW_WAY]

    result = improve(agent, proposer=proposer)
    assert (result.promoted, result.runs, result.cost, result.tokens) == (True, 60, 60.5, 100)


@both_databases
def test_small_budgets_add_up_to_one_cycle_with_nothing_paid_twice(agent):
    results = [improve(agent, NEW_WAY, max_runs=budget) for budget in (3, len(PROPOSING), len(PROPOSING), 60)]

    assert [it.ending for it in results] == ["unfinished"] * 3 + ["promoted"]
    assert (results[0].runs, sum(it.runs for it in results), len(agent.trials.cycles())) == (3, 60, 1)


def test_a_failing_proposer_leaves_the_live_version(agent):
    agent.workflows.save("support", "The old way.")
    with pytest.raises(InputError, match="list of Proposal"):
        improve(agent, "a lesson")

    assert [it.status for it in agent.workflows.versions("support")] == ["live"]
    assert improve(agent, NEW_WAY).promoted


def test_an_agent_that_always_crashes_is_told_so(agent):
    result = improve(agent, solve=lambda task, briefing: {}["key"], proposer=never)
    assert (result.ending, "KeyError" in result.reason) == ("crashed", True)


def test_cycles_stop_until_a_person_has_decided(agent):
    first = improve(agent, GOOD, approval=True, cycles=3)
    again = improve(agent, solve=never, proposer=never)
    agent.lessons.approve(first.cycles[0].verdict.candidate)

    assert (len(first.cycles), first.ending, again.ending) == (1, "awaiting_approval", "awaiting_approval")
    assert improve(agent).ending == "no_proposals"


@pytest.mark.parametrize("user", ["una", None])
@both_databases
def test_an_unfinished_cycle_keeps_no_words_of_an_erased_user(db, hw, agent, user):
    episode = agent.begin(PROPOSING[0].task + " quillfrost77", user="una")
    episode.finish("quillfrost77")
    episode.outcome(success=True, share=None if user else "example")
    replies = []

    def echo(task, briefing):
        replies.append(briefing.text)
        return briefing.text

    improve(agent, cases=[Case(PROPOSING[0].task, "right", user=user), *DECIDING], solve=echo, max_runs=1)
    hw.erase(user="una")

    assert "quillfrost77" in replies[0]
    assert b"quillfrost77" not in stored_bytes(db)


BOT = """
import os, pathlib

def solve(task, briefing):
    log = pathlib.Path("calls")
    if log.exists() and log.stat().st_size == int(os.environ.get("DIE_AT", -1)):
        os._exit(9)
    with log.open("a") as file:
        file.write("x")
    return "right" if "error code" in briefing.text else "wrong"
"""


def test_the_command_resumes_after_a_kill(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "killed_bot.py").write_text(BOT)
    (tmp_path / "cases.jsonl").write_text("\n".join(json.dumps({"task": it.task, "expected": "right"}) for it in CASES))
    cli("workflows", "save", "support", NEW_WAY.text, "--candidate")
    command = ["improve", "killed_bot:solve", "--cases", "cases.jsonl", "--tries", "1"]
    with monkeypatch.context() as patch:
        patch.setenv("DIE_AT", "55")
        assert subprocess.run([sys.executable, "-m", "hardwon", *command], check=False).returncode == 9

    ran = cli(*command)

    (trial,) = cli("trials", "--json").json
    assert "Cycle 1: promoted" in ran.out
    assert (tmp_path / "calls").stat().st_size == cli("trials", "cycles", "--json").json[0]["runs"]
    assert (trial["use"], trial["runs"]) == (1, 2 * len(DECIDING))
    assert DECIDING[0].task in cli("trials", "show", trial["id"]).out


def test_the_agent_replays_reflects_improves_and_reports_with_no_model(agent, tmp_path):
    (tmp_path / "history.csv").write_text("task,expected\nMy card is late,delivery\nMy card is lost,block\n")
    cases = [Case(f"Order {number} came torn", "refund") for number in range(30)]

    def obeys(task, briefing):
        return "refund" if any("refund" in lesson.text for lesson in briefing.lessons) else "refuse"

    assert agent.replay(tmp_path / "history.csv").rows == agent.report().episodes == 2
    assert agent.reflect().workflows == ()
    assert agent.improve(cases=cases, solve=obeys, tries=1).promoted


@both_databases
def test_an_import_refuses_a_cycle_of_the_wrong_shape_and_takes_a_true_one(cli, agent, tmp_path):
    agent.workflows.save("parcels", "The old way.")
    agent.workflows.propose("parcels", "The new way.")
    chosen = [Case(f"Parcel {number}", "The new way.") for number in range(20)]
    agent.improve(cases=chosen, solve=lambda _, briefing: briefing.workflow.text, proposer=lambda _: [], tries=1)
    good, bad = tmp_path / "good.jsonl", tmp_path / "bad.jsonl"
    cli("export", good)
    bad.write_text(good.read_text().replace('"gain": 1.0}', '"gain": [1]}').replace('"gain":1.0}', '"gain":[1]}'))

    assert "candidates has the wrong shape" in cli("import", bad, "--db", "copy.db").err
    assert cli("import", good, "--db", "copy.db").code == 0
    (cycle,) = cli("trials", "cycles", "--db", "copy.db", "--agent", agent.name, "--json").json
    assert cycle["candidates"][0]["gain"] == 1
