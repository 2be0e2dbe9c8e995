import random

import pytest

from hardwon import ConflictError, Hardwon, NotFoundError
from hardwon.lessons import holdouts

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

RULE = "Ask for the error code first"


@pytest.fixture
def hw(db, monkeypatch):
    coin = random.Random(0)
    monkeypatch.setattr(random, "SystemRandom", lambda: coin)
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def lesson(agent):
    return agent.lessons.propose(RULE, standing=True)


def live(agent, count, *, served, withheld, user=None):
    episodes = [agent.begin("My printer is stuck", user=user) for _ in range(count)]
    for episode in episodes:
        episode.outcome(score=served if episode.briefing.lessons else withheld)
    return episodes


def status(agent, lesson):
    return agent.lessons.get(lesson.id).status


@both_databases
def test_a_harmful_lesson_is_retired_as_a_logged_change_and_does_not_come_back(agent, lesson):
    live(agent, 40, served=0, withheld=1, user="una")

    change, effect = agent.changes()[-1], agent.lessons.effect(lesson.id)
    assert (status(agent, lesson), change.action, change.by) == ("retired", "retired", "inferred")
    assert (effect.finding, effect.gain, effect.served + effect.withheld) == ("hurts", -1, 40)
    assert effect.interval[1] < 0
    assert agent.brief("My printer is stuck").lessons == ()
    with pytest.raises(ConflictError, match="retired"):
        agent.lessons.propose("Please always ask for the error code first.")


def test_a_helpful_lesson_is_confirmed_and_no_longer_withheld(agent, lesson):
    live(agent, 40, served=1, withheld=0)

    assert (status(agent, lesson), agent.changes()[-1].action) == ("active", "confirmed")
    assert all(episode.briefing.lessons for episode in live(agent, 10, served=1, withheld=0))


def test_a_sudden_drift_is_not_blamed_on_the_lesson(agent, lesson):
    live(agent, 30, served=1, withheld=1)
    live(agent, 30, served=0, withheld=0)
    assert (status(agent, lesson), agent.lessons.effect(lesson.id).finding) == ("probation", "not enough evidence")


def test_a_harmless_lesson_is_not_withheld_for_ever(agent, lesson, monkeypatch):
    monkeypatch.setattr(holdouts, "_ENOUGH", 10)
    monkeypatch.setattr(holdouts, "_LONGEST", 20)
    live(agent, 20, served=1, withheld=1)

    assert (status(agent, lesson), agent.changes()[-1].action) == ("active", "kept")
    assert agent.lessons.effect(lesson.id).finding == "not enough evidence"


@pytest.mark.parametrize("served", [0, 1])
def test_an_operators_undo_sticks(agent, lesson, served):
    live(agent, 30, served=served, withheld=1 - served)
    agent.undo(agent.changes()[-1].id)

    live(agent, 20, served=served, withheld=1 - served)[0].outcome(score=0.5)

    assert status(agent, lesson) == "probation"


def test_an_operators_retirement_is_not_overturned_by_late_outcomes(agent, lesson):
    episodes = [agent.begin("My printer is stuck") for _ in range(40)]
    agent.lessons.retire(lesson.id)
    for episode in episodes:
        episode.outcome(success=bool(episode.briefing.lessons))
    assert (status(agent, lesson), agent.lessons.effect(lesson.id).finding) == ("retired", "helps")


@both_databases
def test_a_corrected_outcome_counts_once_and_in_place_of_the_first(agent, lesson):
    episodes = live(agent, 8, served=0, withheld=1)
    for _ in range(3):
        for episode in episodes:
            episode.outcome(score=0.5)
            episode.outcome(success=not episode.briefing.lessons)
    assert status(agent, lesson) == "probation"

    for episode in episodes:
        episode.outcome(metadata={"note": "The result is not known after all."})
    assert str(agent.lessons.effect(lesson.id)) == "not enough evidence (served 0, withheld 0)"


def test_corrections_can_settle_it(agent, lesson):
    for episode in live(agent, 40, served=1, withheld=1):
        episode.outcome(success=not episode.briefing.lessons)
    assert status(agent, lesson) == "retired"


def test_an_operators_rule_is_credited_but_never_withheld_or_retired(agent):
    rule = agent.teach(RULE, standing=True, user="una").lesson
    live(agent, 12, served=0.25, withheld=1, user="una")

    effect = agent.lessons.effect(rule.id, user="una")
    assert (effect.episodes, effect.credit, effect.withheld, effect.interval) == (12, 0.25, 0, None)
    with pytest.raises(NotFoundError):
        agent.lessons.effect(rule.id, user="ivo")


def test_the_command_shows_the_effect(agent, lesson, cli):
    assert "effect: not enough evidence" in cli("lessons", "show", lesson.id, "--agent", "support").out
    live(agent, 40, served=0, withheld=1)
    assert "effect: hurts: -100 points" in cli("lessons", "show", lesson.id, "--agent", "support").out
