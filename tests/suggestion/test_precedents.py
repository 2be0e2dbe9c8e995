"""The index of judged episodes agrees with the database, however it came by them."""

from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import event, select

from hardwon import Hardwon, loop
from hardwon.briefing.assembly import Request
from hardwon.store.schema.experience import forecasts
from hardwon.suggestion import experience as scope
from tests.embedders import WordEmbedder

TASKS = [f"{thing} {trouble}" for thing in ("parcel", "card", "invoice") for trouble in ("lost", "late", "is wrong")]
_agents = count()


@pytest.fixture
def hw(db, monkeypatch):
    """A few episodes make several pages, and a scope whose forecasts are kept."""
    monkeypatch.setattr("hardwon.suggestion.precedents._LARGE", 3)
    monkeypatch.setattr(scope, "_WORTH_SAVING", 1)
    monkeypatch.setattr("hardwon.store.queries.judged._PAGE", 2)
    with Hardwon(db, embedder=WordEmbedder()) as hardwon:
        yield hardwon


def told(agent, task, user):
    briefing = agent.brief(task, user=user)
    return briefing.suggestion, briefing.examples


def teach(agent, user=None, share=None):
    for task in TASKS:
        agent.begin(task, user=user).outcome(expected=task.split()[0], share=share)


def saved_for(hw):
    with hw._database.read() as connection:
        return list(connection.scalars(select(forecasts.c.user)))


_users = st.sampled_from([None, None, "una", "bo"])
_outcomes = st.tuples(st.sampled_from(["post", "bank", None]), st.sampled_from([None, "answer", "example"]))
_steps = st.one_of(
    st.tuples(st.just("begin"), st.sampled_from(TASKS), _users, _outcomes),
    st.tuples(st.just("begin"), st.sampled_from(TASKS), _users, _outcomes),
    st.tuples(st.just("correct"), st.integers(0, 20), st.none(), _outcomes),
    st.tuples(st.sampled_from(["rate", "erase"]), st.integers(0, 20), st.none(), _outcomes),
)


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(_steps, min_size=10, max_size=16))
def test_a_restarted_process_tells_what_a_running_one_does(hw, db, steps):
    agent, begun = hw.agent(f"agent {next(_agents)}"), []
    for action, subject, user, (expected, share) in steps:
        if action == "begin":
            begun.append(agent.begin(subject, user=user))
            begun[-1].outcome(success=False, expected=expected, share=share)
        elif begun and action == "correct":
            begun[subject % len(begun)].outcome(success=False, expected=expected, share=share)
        elif begun and action == "rate":
            begun[subject % len(begun)].feedback(rating=5)
        elif action == "erase":
            hw.erase(user="bo")
            begun = [episode for episode in begun if episode.user != "bo"]
        told(agent, "my parcel is late", "una")

    with Hardwon(db, embedder=WordEmbedder()) as restarted:
        for task, user in [("parcel lost", None), ("my card is late", None), ("my card is late", "una")]:
            assert told(restarted.agent(agent.name), task, user) == told(agent, task, user)


def test_a_restarted_process_does_not_make_the_forecasts_again(hw, db, monkeypatch):
    teach(agent := hw.agent("support"))
    expected = told(agent, "my card is late", None)
    monkeypatch.setattr(scope, "vote", None)

    with Hardwon(db, embedder=WordEmbedder()) as restarted:
        assert told(restarted.agent("support"), "my card is late", None) == expected


def test_erasing_a_user_removes_the_forecasts_made_from_their_episodes(hw):
    teach(agent := hw.agent("support"), user="una", share="answer")
    told(agent, "my card is late", None)
    assert set(saved_for(hw)) == {None, "una"}

    hw.erase(user="una")

    assert saved_for(hw) == []


def test_a_suggestion_read_before_an_erasure_is_not_stored_after_it(hw):
    teach(agent := hw.agent("support"), user="una", share="answer")
    opening = loop.prepare(agent._env, Request("card lost", "bo"))
    assert opening.episode.suggestion == "card"

    hw.erase(user="una")
    loop.record_all(agent._env, [opening])

    assert agent.episodes.get(opening.episode.id, user="bo").briefing.suggestion is None


@pytest.mark.only_on("sqlite")
def test_a_new_user_costs_no_embedding_but_the_tasks(db):
    class Counting(WordEmbedder):
        def embed(self, texts):
            embedded.extend(texts)
            return super().embed(texts)

    embedded = []
    with Hardwon(db, embedder=Counting()) as hw:
        teach(agent := hw.agent("support"), user="una")
        embedded.clear()
        teach(agent, user="bo")

    assert embedded == TASKS


@pytest.mark.only_on("sqlite")
def test_finishing_an_episode_writes_only_what_it_changes(hw):
    episode, statements = hw.agent("support").begin("parcel lost"), []
    event.listen(hw._database.backend.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    episode.finish("It is on its way")

    (update,) = [statement for statement in statements if statement.startswith("UPDATE")]
    assert "reply=" in update
    assert "task=" not in update


@pytest.mark.only_on("sqlite")
def test_a_replay_in_batches_tells_each_user_what_live_tasks_would_have(hw, tmp_path, monkeypatch):
    monkeypatch.setattr("hardwon.replay.tables._ROWS_PER_WRITE", 5)
    rows = [(f"{TASKS[row % 9]} {'again' * (row % 2)}".strip(), f"Q{row % 4}", f"u{row % 5 % 3}") for row in range(22)]
    (file := tmp_path / "past.csv").write_text("\n".join(map(",".join, [("text", "label", "who"), *rows])))
    live, replayed = hw.agent("live"), hw.agent("replayed")
    for task, answer, user in rows:
        live.begin(task, user=user).outcome(expected=answer, share="answer")

    replayed.replay(file, user_column="who")

    def suggested(agent):
        return [(it._record.suggestion, it._record.confidence) for it in agent.episodes.list(all_users=True)]

    assert suggested(replayed) == suggested(live)
    assert len(set(suggested(live))) > 10
