import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.improve.themes import Observation, observe, study
from tests.improve.history import BROKEN, INVOICES, PARCELS, misroute_breakages, record

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


def words(dice, count=6):
    return " ".join("".join(dice.choices("bdgkmrtaeiou", k=6)) for _ in range(count))


@pytest.mark.parametrize("embedder", ["default", None])
@both_databases
def test_failures_are_grouped_named_and_set_against_successes(db, embedder):
    with Hardwon(db, embedder=embedder) as hardwon:
        agent = hardwon.agent("support")
        failures = misroute_breakages(agent)
        found = agent.report().weak_areas

    (theme,) = found.themes
    assert {keyword.text for keyword in theme.keywords} == {"arrived", "broken", "cracked"}
    assert (set(theme.episodes), theme.count, theme.failed) == (set(failures), 12, 12)
    assert {it.task for it in theme.examples} <= set(BROKEN)
    assert len(theme.contrasts) == 3
    assert {it.task for it in theme.contrasts} <= {*INVOICES, *PARCELS}
    assert [(it.reply, it.expected, it.count) for it in found.confusions] == [("shipping", "warranty", 12)]
    assert found.forecast.predicts
    assert found.forecast.error < found.forecast.error_of_base_rate


def test_unhappy_people_make_a_theme_though_nothing_failed(agent):
    for task in INVOICES[:6]:
        record(agent, task, success=True, metadata={"satisfaction": 5})
    for task in BROKEN[:3]:
        record(agent, task, success=True, metadata={"satisfaction": 2})
    record(agent, BROKEN[3], success=True).feedback(rating=1)

    found = agent.report().weak_areas

    assert [(theme.failed, theme.unhappy) for theme in found.themes] == [(0, 4)]
    assert "too few different tasks" in found.forecast.summary


def test_runs_of_one_task_never_foretell_each_other():
    dice = random.Random(0)
    tasks = [(words(dice), dice.random() < 0.5) for _ in range(40)]

    def forecast(*, named):
        runs = [
            Observation(task=f"{task} {words(dice, 1)}", failed=failed, task_id=str(number) if named else None)
            for number, (task, failed) in enumerate(tasks)
            for _ in range(12)
        ]
        return study(runs).findings().forecast

    assert forecast(named=False).predicts
    assert (forecast(named=True).predicts, forecast(named=True).tasks) == (False, 40)
    assert "do not predict" in forecast(named=True).summary


def test_a_tool_that_goes_with_failure_is_named_and_one_that_does_not_is_not(db):
    dice = random.Random(1)
    with Hardwon(db, embedder=None) as hardwon:
        agent = hardwon.agent("support")
        for number in range(60):
            broke = number % 4 == 0
            steps = [{"tool": "rebook", "error": "No seats" if broke else None}]
            steps += [{"tool": "look_up"}] * (number % 3 == 0)
            record(agent, words(dice), steps=steps, success=not broke)
        (step,) = agent.report().weak_areas.steps

    assert (step.tool, step.event, step.count, step.rate, step.rate_of_others) == ("rebook", "failed", 15, 1, 0)


def test_many_runs_of_a_few_tasks_are_not_evidence_against_a_tool():
    runs = [
        Observation(task=f"task {task}", failed=task < 3, events=frozenset({("rebook", "called")} if task < 5 else ()))
        for task in range(10)
        for _ in range(50)
    ]
    spread = [Observation(task=f"task {at}", failed=it.failed, events=it.events) for at, it in enumerate(runs)]

    assert study(runs).steps() == ()
    assert [step.tool for step in study(spread).steps()] == ["rebook"]


def test_only_the_latest_episodes_are_examined(db, monkeypatch):
    monkeypatch.setattr("hardwon.improve.themes.observations.MAX_OBSERVED", 5)
    with Hardwon(db, embedder=None) as hardwon:
        agent = hardwon.agent("support")
        failures = misroute_breakages(agent)
        record(agent, "No result yet")

        assert [it.id for it in observe(agent._env)] == failures[:-6:-1]


@given(st.lists(st.tuples(st.sampled_from([*BROKEN[:4], "???", "游泳池", "a"]) | st.text(min_size=1), st.booleans())))
def test_any_history_gives_findings_that_add_up(history):
    runs = [Observation(id=str(at), task=task, failed=failed) for at, (task, failed) in enumerate(history)]

    found = study(runs).findings()

    assert sum(theme.went_badly for theme in found.themes) <= found.went_badly == sum(it.failed for it in runs)
    assert all(runs[int(id)].failed for theme in found.themes for id in theme.episodes)
    assert all(theme.interval[0] <= theme.rate <= theme.interval[1] for theme in found.themes)
