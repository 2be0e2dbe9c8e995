from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.admin.retention import prune
from hardwon.improve.report import recent
from hardwon.improve.report.counted import FigureRef, behind
from hardwon.improve.report.overview import make_overview
from hardwon.improve.report.periods import cut
from hardwon.records.errors import NotFoundError
from hardwon.store.queries import surveys

START = datetime(2025, 3, 3, tzinfo=UTC)


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def record(agent, results, *, user=None, hours=0, since=0):
    ids = []
    for number, success in enumerate(results, since):
        episode = agent.begin(f"Task {number}", user=user, at=START + timedelta(hours=hours * number))
        episode.outcome(success=bool(success), metadata={"satisfaction": 5 if success else 2})
        ids.append(episode.id)
    return ids


def assert_agrees_with_the_report(agent, user=None):
    found, report = make_overview(agent._env, user=user), agent.report(user=user, keep=False)
    for curve in (found.success, found.satisfaction):
        assert curve.overall.figure == getattr(report.overall, curve.measure)
        periods = [(it.label, getattr(it.figures, curve.measure)) for it in report.periods]
        assert [(it.label, it.figure) for it in curve.periods] == periods
    return found.success.overall.figure.count


def test_the_figures_follow_what_another_process_writes_changes_prunes_and_erases(db, agent):
    with Hardwon(db, embedder=None) as other:
        writer = other.agent(agent.name)
        assert assert_agrees_with_the_report(agent) == 0
        unas = record(writer, [1, 0, 1, 1], user="una", hours=30, since=4)
        assert assert_agrees_with_the_report(agent) == 4
        record(writer, [0, 0, 1], user="ivo", hours=30)
        assert (assert_agrees_with_the_report(agent), assert_agrees_with_the_report(agent, "ivo")) == (7, 3)
        for success in (False, True):
            writer.episodes.get(unas[0], user="una").outcome(success=success, expected="x", share="answer")
            assert assert_agrees_with_the_report(agent) == 7
        prune(writer._env, before=START + timedelta(hours=1), dry_run=False)
        assert assert_agrees_with_the_report(agent) == 6
        other.erase(user="una")
        assert assert_agrees_with_the_report(agent) == 2
    with pytest.raises(NotFoundError, match="erased"):
        behind(agent._env, None, FigureRef(figure="success", first=unas[0], last=unas[1]))


@pytest.mark.only_on("sqlite")
def test_a_second_view_reads_only_the_new_results(agent, monkeypatch):
    record(agent, [1, 0, 1])
    make_overview(agent._env)
    [new], read, since = record(agent, [1], since=3), [], surveys.results_since
    monkeypatch.setattr(surveys, "results_since", lambda *it: (read.append(row.id) or row for row in since(*it)))

    assert make_overview(agent._env).success.overall.figure.count == 4
    assert read == [new]


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("results", "finding"),
    [
        ([0] * 9 + [1] * 10, None),
        ([0] * 10 + [1] * 10, "better"),
        ([1] * 10 + [0] * 10, "worse"),
        ([1, 0] * 6 + [1, 1, 0] * 4, "unclear"),
        ([0] * 25 + [1] * 15 + [0] * 10, "worse lately"),
    ],
)
def test_a_trend_is_called_only_when_chance_does_not_explain_it(agent, results, finding):
    record(agent, results)
    trend = make_overview(agent._env).trend
    assert (trend and trend.finding) == finding


def test_a_change_is_marked_before_the_first_episode_that_could_feel_it_whatever_its_date(agent):
    record(agent, [0] * 10, hours=1)
    agent.teach("Quote prices in euros.")
    agent.teach("Never use emoji.", user="una")
    agent.workflows.propose("refunds", "1. Refuse.")
    record(agent, [1] * 10, hours=1, since=10)
    agent.workflows.save("returns", "1. Accept.")

    marks = make_overview(agent._env).marks

    assert [(it.place, [one.lesson or one.change.subject for one in it.changes]) for it in marks] == [
        (1, ["Quote prices in euros."]),
        (2, ["returns"]),
    ]


def test_a_recent_figure_keeps_its_episodes_when_more_arrive(agent, monkeypatch):
    monkeypatch.setattr(recent, "RECENT", 3)
    episodes = [agent.begin(f"Task {number}") for number in range(5)]
    for cost, episode in enumerate(episodes):
        episode.finish("Done", cost=cost)
    found = make_overview(agent._env)
    agent.begin("Later").finish("Done", cost=100)

    listed = behind(agent._env, None, FigureRef(figure="cost", through=found.recent.last))

    assert (found.recent.is_all, found.cost.overall.figure.value, listed.figure.value) == (False, 3, 3)
    assert [it.row.id for it in listed.episodes] == [it.id for it in episodes[:1:-1]]


@given(st.lists(st.integers(0, 10_000), max_size=80), st.sampled_from([1, 100, 3_000, 200_000]))
def test_periods_hold_each_episode_once_and_in_order(steps, seconds):
    parts = cut([START + timedelta(seconds=seconds * step) for step in sorted(steps)])
    assert [position for part in parts.values() for position in part] == list(range(len(steps)))
