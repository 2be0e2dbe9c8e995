import itertools
import random

import pytest

from hardwon import Attempt, Case, ConflictError, Hardwon, HardwonError, InputError, NotFoundError, Proposal
from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

RULE = "Ask for the error code first"


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def candidate(agent):
    agent.workflows.save("refunds", "The old way.")
    return agent.workflows.propose("refunds", "The new way.")


def cases(count, first=0, **more):
    return [Case(f"Task {number}", "right", **more) for number in range(first, first + count)]


def changed(briefing):
    return "new way" in briefing.text or RULE in briefing.text


def better(task, briefing):
    return Attempt("right" if changed(briefing) else "wrong", cost=0.25, tokens=10)


def same(task, briefing):
    return "right"


def never(task, briefing):
    pytest.fail("Nothing should have been run.")


class Counted:
    """Stands for a kill by raising what nothing catches."""

    def __init__(self, solve, dies_at=None):
        self.solve, self.dies_at, self.calls = solve, dies_at, 0

    def __call__(self, task, briefing):
        if self.calls == self.dies_at:
            raise KeyboardInterrupt
        self.calls += 1
        return self.solve(task, briefing)


@both_databases
def test_a_better_workflow_goes_live_with_its_evidence_on_record(agent, candidate):
    verdict = agent.trial(candidate, cases=cases(10), solve=better)

    assert (verdict.promoted, verdict.gain, verdict.p_value, verdict.level) == (True, 1, 2**-10, 0.025)
    assert (verdict.runs, verdict.cost, verdict.tokens) == (60, 15, 600)
    assert [(it.label, it.before, it.after) for it in verdict.cases[:1]] == [("Task 0", 0, 1)]
    assert agent.trials.get(verdict.id) == verdict
    assert [it.id for it in agent.trials.list()] == [verdict.id] == [agent.changes()[-1].evidence["trial"]]
    assert (agent.workflows.get("refunds").version, list(agent.episodes.list())) == (2, [])
    agent.undo(verdict.change)
    assert agent.workflows.get("refunds").version == 1


def test_noise_is_seldom_promoted_though_the_score_often_goes_up(hw):
    dice = random.Random(0)
    verdicts = []
    for agent in map(hw.agent, map(str, range(30))):
        candidate = agent.workflows.propose("refunds", "The new way.")
        verdicts.append(agent.trial(candidate, cases=cases(20), tries=1, solve=lambda *_: dice.choice(["right", "no"])))

    assert sum(it.promoted for it in verdicts) <= 2
    assert sum(it.gain > 0 for it in verdicts) >= 8


def test_too_few_cases_is_said_before_anything_is_spent(agent, candidate):
    for few in (cases(5), cases(1) * 50):
        verdict = agent.trial(candidate, cases=few, solve=never)
        assert (verdict.decision, verdict.id) == ("too_few_cases", None)
        assert "it takes 6" in verdict.reason
    assert agent.trial(candidate, cases=cases(6), solve=better).promoted


def test_copies_of_a_case_count_once(agent, candidate):
    def solve(task, briefing):
        return better(task, briefing) if task == "Task 0" else "right"

    verdict = agent.trial(candidate, cases=cases(1) * 50 + cases(10), solve=solve)
    assert (verdict.decision, verdict.p_value, verdict.gain) == ("rejected", 0.5, 0.1)


@both_databases
def test_each_use_of_the_cases_halves_the_level_however_they_are_dressed(db, hw, agent, candidate):
    disguises = [
        cases(12),
        cases(12)[::-1],
        [Case(f"  {case.task.upper()}!", "other", id=f"renamed {case.task}", user="una") for case in cases(12)],
        cases(11, first=1) + cases(3, first=100),
    ]
    levels = []
    for disguised in disguises:
        with Hardwon(db, embedder=None) as reopened:
            levels.append(reopened.agent("support").trial(candidate, cases=disguised, solve=same, tries=1).level)
        hw.erase(user="una")

    assert levels == [0.025, 0.0125, 0.00625, 0.003125]
    assert agent.trial(candidate, cases=cases(8), solve=never).decision == "too_few_cases"
    assert agent.trial(candidate, cases=cases(8, first=200), solve=better).level == 0.025


def test_a_candidate_that_breaks_a_protected_case_is_rejected(agent, candidate):
    def solve(task, briefing):
        return "right" if changed(briefing) != (task == "Task 50") else "wrong"

    verdict = agent.trial(candidate, cases=cases(20) + cases(1, first=50, protected=True), solve=solve)

    assert (verdict.decision, [it.label for it in verdict.cases if it.broken]) == ("rejected", ["Task 50"])
    assert [it.status for it in agent.workflows.versions("refunds")] == ["live", "rejected"]


def test_a_protected_case_that_recovers_on_the_rerun_is_not_broken(agent, candidate):
    unlucky = itertools.chain(["wrong"] * 3, itertools.repeat("right"))

    def solve(task, briefing):
        if task == "Task 50":
            return next(unlucky) if changed(briefing) else "right"
        return better(task, briefing)

    assert agent.trial(candidate, cases=cases(20) + cases(1, first=50, protected=True), solve=solve).promoted


@both_databases
def test_a_users_correction_is_protected_unasked_and_erased_with_them(db, hw, agent, candidate):
    episode = agent.begin("Summarise quillfrost77", user="una")
    episode.finish("- one\n- two")
    episode.feedback("stop using bullet points")

    def solve(task, briefing):
        return "- one\n- quillfrost77" if changed(briefing) else "One, two."

    listed = [*cases(9), Case("Help quillfrost77", user="una")]
    verdict = agent.trial(candidate, cases=listed, solve=solve, score=lambda case, attempt: "-" in attempt.reply)

    assert (verdict.decision, verdict.gain) == ("rejected", 1)
    assert [(it.user, it.deciding) for it in verdict.cases if it.broken] == [("una", False)]
    assert len(agent.trials.get(verdict.id).cases) == 9
    hw.erase(user="una")
    assert b"quillfrost77" not in stored_bytes(db)
    assert agent.trials.get(verdict.id, all_users=True).gain == 1


def test_a_stale_candidate_cannot_win_over_a_newer_version(agent, candidate):
    def solve(task, briefing):
        agent.workflows.save("refunds", "The operator's way.")
        return better(task, briefing)

    assert agent.trial(candidate, cases=cases(8), solve=solve, tries=1).decision == "stale"
    assert agent.trial(candidate, cases=cases(8), solve=never).decision == "stale"
    assert agent.workflows.get("refunds").text == "The operator's way."


def test_a_killed_trial_resumes_with_no_run_or_use_paid_twice(db, agent, candidate):
    with pytest.raises(KeyboardInterrupt):
        agent.trial(candidate, cases=cases(10), solve=Counted(better, dies_at=25))
    assert (agent.workflows.get("refunds").version, agent.trials.list()[0].decision) == (1, "unfinished")

    with Hardwon(db, embedder=None) as reopened:
        verdict = reopened.agent("support").trial(candidate, cases=cases(10)[::-1], solve=(solve := Counted(better)))

    assert (verdict.promoted, solve.calls, verdict.use, verdict.cost) == (True, 35, 1, 15)


def test_the_budget_stops_a_trial_and_a_later_call_finishes_it(agent, candidate):
    unstarted = agent.trial(candidate, cases=cases(10), solve=never, max_runs=59)
    stopped = agent.trial(candidate, cases=cases(10), solve=better, max_cost=5)
    finished = agent.trial(candidate, cases=cases(10), solve=(solve := Counted(better)), concurrency=4)

    assert (unstarted.decision, unstarted.id) == ("unfinished", None)
    assert (stopped.decision, stopped.cost) == ("unfinished", 5)
    assert (finished.promoted, finished.id, finished.runs) == (True, stopped.id, 60)
    assert solve.calls <= 40


def test_a_failed_grading_stops_the_trial_and_changes_nothing(agent, candidate):
    with pytest.raises(HardwonError, match="'Task 0' could not be graded"):
        agent.trial(candidate, cases=cases(10), solve=better, score=lambda case, attempt: 1 / 0)
    assert [it.status for it in agent.workflows.versions("refunds")] == ["live", "candidate"]


def test_an_agent_that_always_crashes_decides_nothing_and_uses_nothing_up(agent, candidate):
    verdict = agent.trial(candidate, cases=cases(6), solve=lambda task, briefing: {}["key"])

    assert verdict.decision == "crashed"
    assert "KeyError" in verdict.reason
    assert agent.trial(candidate, cases=cases(6), solve=better).promoted


def test_an_outage_half_way_falls_on_both_arms(agent, candidate):
    calls = itertools.count()
    verdict = agent.trial(candidate, cases=cases(20), solve=lambda *_: "right" if next(calls) >= 60 else 1 / 0)
    assert verdict.gain == 0


def test_a_passing_candidate_can_wait_for_a_person(agent, candidate):
    verdict = agent.trial(candidate, cases=cases(8), solve=better, approval=True)

    assert (verdict.decision, verdict.promoted) == ("awaiting_approval", False)
    assert ([it.version for it in agent.workflows.pending()], agent.workflows.get("refunds").version) == ([2], 1)
    agent.workflows.approve("refunds", version=2)
    assert agent.workflows.get("refunds").version == 2


@pytest.mark.parametrize("pending", [True, False])
def test_a_promoted_lesson_is_on_probation(agent, pending):
    lesson = agent.lessons.propose(RULE, pending=pending)
    assert agent.trial(lesson, cases=cases(8), solve=better).promoted
    assert agent.lessons.get(lesson.id).status == "probation"


def test_a_lesson_is_retired_for_harm_but_not_for_want_of_evidence(agent):
    lesson = agent.lessons.propose(RULE)

    agent.trial(lesson, cases=cases(10), solve=same, tries=1)
    assert agent.lessons.get(lesson.id).status == "probation"

    agent.trial(lesson, cases=cases(10), solve=lambda task, briefing: "no" if changed(briefing) else "right", tries=1)
    assert agent.lessons.get(lesson.id).status == "retired"
    with pytest.raises(ConflictError):
        agent.lessons.propose(RULE)


def test_a_lesson_is_tried_without_the_one_that_it_would_replace(agent):
    agent.lessons.propose("Never ask for the error code first", standing=True)
    lesson = agent.lessons.propose("Always ask for the error code first", standing=True, pending=True)
    seen = set()

    agent.trial(lesson, cases=cases(6), solve=lambda task, it: seen.add(tuple(x.text[:5] for x in it.lessons)) or "")

    assert seen == {("Never",), ("Alway",)}


def test_a_users_lesson_is_tried_as_that_user_and_not_on_others(agent):
    lesson = agent.lessons.propose(RULE, user="una", pending=True)

    verdict = agent.trial(lesson, cases=cases(6) + cases(6, first=6, user="ivo"), solve=better)

    assert (verdict.promoted, {it.user for it in verdict.cases}) == (True, {"una"})
    with pytest.raises(NotFoundError):
        agent.trials.get(verdict.id, user="ivo")


def test_a_candidate_that_no_briefing_can_hold_is_not_tried(agent):
    candidate = agent.workflows.propose("refunds", "A step. " * 2_000)
    assert "too long" in agent.trial(candidate, cases=cases(8), solve=never).reason


def test_only_this_agents_candidates_can_be_tried(hw, candidate):
    with pytest.raises(NotFoundError):
        hw.agent("other").trial(candidate, cases=cases(8), solve=never)
    with pytest.raises(InputError, match="candidate must be"):
        hw.agent("other").trial("The new way.", cases=cases(8), solve=never)


def test_cases_may_name_a_workflow_whose_first_version_is_the_candidate(agent):
    first = agent.workflows.propose("refunds", "The new way.")
    assert agent.trial(first, cases=cases(6, workflow="refunds"), solve=better).promoted


def test_trials_and_their_uses_survive_export_and_import(hw, agent, candidate, tmp_path):
    verdict = agent.trial(candidate, cases=cases(10), solve=same, tries=1)
    hw.export(tmp_path / "all.jsonl")

    with Hardwon(tmp_path / "other.db", embedder=None) as other:
        other.import_(tmp_path / "all.jsonl")
        assert other.agent("support").trials.get(verdict.id) == verdict
        assert other.agent("support").trial(candidate, cases=cases(10), solve=same, tries=1).use == 2


def test_copies_that_differ_in_capitals_or_full_stops_are_one_case_but_sums_are_not(agent, candidate):
    copies = [Case(task + "!" * marks, "right") for task in ("Refund me", "refund ME") for marks in range(5)]
    sums = [Case(f"What is 6 {sign} 3?", "right") for sign in "+-*/%^"]

    assert "there are 1 distinct" in agent.trial(candidate, cases=copies, solve=never).reason
    assert agent.trial(candidate, cases=sums, solve=better).promoted


@pytest.mark.parametrize(("workflow", "warned"), [(None, True), ("refunds", False)])
def test_a_gain_that_the_live_agent_would_miss_is_said_to_be_one(agent, candidate, workflow, warned):
    chosen = [Case(f"Parcel {number}", "right", workflow=workflow) for number in range(10, 18)]

    verdict = agent.trial(candidate, cases=chosen, solve=better)

    assert verdict.promoted
    assert ("would not recall it for 8 of the cases" in verdict.reason) == warned
    assert agent.evaluate(chosen, solve=better).passed != warned


@pytest.mark.parametrize("erased_at", [1, 9])
@both_databases
def test_a_user_who_is_erased_during_a_trial_does_not_come_back_with_its_verdict(db, hw, agent, candidate, erased_at):
    chosen = [Case("Gooseberry jam", "right", user="wilhelmina"), *cases(6, user="ivo")]
    calls = itertools.count(1)

    def solve(task, briefing):
        if next(calls) == erased_at:
            hw.erase(user="wilhelmina")
        return better(task, briefing)

    verdict = agent.trial(candidate, cases=chosen, solve=solve, tries=1, concurrency=1)

    assert verdict.promoted
    assert [case.user for case in agent.trials.get(verdict.id, all_users=True).cases] == ["ivo"] * 6
    assert b"Gooseberry" not in stored_bytes(db)
    assert b"wilhelmina" not in stored_bytes(db)


@pytest.mark.only_on("sqlite")
def test_a_user_who_is_erased_while_a_cycle_screens_is_not_in_its_trial(db, hw, agent, candidate):
    def propose(evidence):
        hw.erase(user="wilhelmina")
        return [Proposal("The very new way.", workflow="refunds")]

    assert agent.improve(cases=cases(15, user="wilhelmina"), solve=better, proposer=propose, tries=1, cycles=1).promoted
    assert b"wilhelmina" not in stored_bytes(db)
