import io
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest

from hardwon import Hardwon, InputError, NotFoundError
from hardwon.admin import retention as pruning
from hardwon.apps.desk import Desk, Handovers, ledger
from hardwon.records.identity import now
from hardwon.records.operations import Pruned
from hardwon.runtime import Approvals, Runtime
from hardwon.store.queries import integrity, retention
from hardwon.store.tables import sessions
from hardwon.testing import ScriptedModel
from tests.compatibility import stored
from tests.embedders import WordEmbedder

OLD = now() - timedelta(days=100)
on_sqlite = pytest.mark.only_on("sqlite")


def exported(hardwon):
    hardwon.export(text := io.StringIO())
    return text.getvalue()


def test_old_episodes_go_only_when_asked_and_only_from_that_agent_and_tenant(cli, hw, agent, db):
    with Hardwon(db, embedder=None, tenant="other") as other:
        other.agent("support").begin("Another tenant's", at=OLD)
        hw.agent("sales").begin("Another agent's", at=OLD)
        agent.begin("Old task", user="una", at=OLD).feedback("Thanks, perfect")
        recent = agent.begin("Recent task")
        before = exported(hw)

        counted = cli("prune", "--days", 90, "--agent", "support", "--json").json
        assert exported(hw) == before
        deleted = cli("prune", "--days", 90, "--agent", "support", "--json", "--yes").json

        assert counted == {"episodes": 1, "feedback": 1, "memories": 0, "removals": 0, "kept": 0, "dry_run": True}
        assert deleted == counted | {"dry_run": False}
        assert [it.id for it in agent.episodes.list(all_users=True)] == [recent.id]
        assert "Old task" not in exported(hw)
        assert "Thanks" not in exported(hw)
        assert (hw.prune(days=90), other.prune(days=90)) == (Pruned(episodes=1), Pruned(episodes=1))


def test_lessons_keep_their_effect_their_source_and_their_undo(hw, agent, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 7)
    source = agent.begin("Write a note", at=OLD)
    learned = source.feedback("Never use emoji")
    on_probation = agent.lessons.propose("Ask for the error code first", standing=True)
    for number in range(24):
        agent.begin(f"Task {number}", user=["una", None][number % 2], at=OLD).outcome(score=number % 5 / 4)
    (recent := agent.begin("A recent task")).outcome(success=True)
    before = [agent.lessons.effect(id) for id in (learned.lesson.id, on_probation.id)]

    assert hw.prune(days=90, dry_run=False) == Pruned(episodes=24, kept=1)

    assert [agent.lessons.effect(id) for id in (learned.lesson.id, on_probation.id)] == before
    assert before[0].episodes >= 25
    recent.outcome(success=False)
    recent.outcome(success=True)
    assert agent.lessons.effect(on_probation.id) == before[1]
    assert [case.task for case in agent.lessons.cases()] == ["Write a note"]
    assert "Never use emoji" in [it.source.words for it in recent.why().served]
    agent.undo(learned.change.id)
    assert [it.id for it in agent.lessons.list()] == [on_probation.id]
    hw.erase(user="una")
    assert agent.lessons.effect(learned.lesson.id).episodes == before[0].episodes - 12


def test_what_is_open_stays_and_can_still_be_decided(db, everything):
    with Hardwon(everything, embedder=None) as source:
        source.move(db)
    with Hardwon(db, embedder=WordEmbedder(size=stored.DIMENSIONS)) as hardwon:
        desk = hardwon.agent("desk")

        assert hardwon.prune(days=0, agent="desk", dry_run=False) == Pruned(episodes=1, feedback=1, kept=2)
        hardwon.prune(days=0, dry_run=False)

        assert integrity.problems(hardwon._database) == []
        assert hardwon.agent("support").report(keep=False).episodes == 1
        (approval,), (handover,) = Approvals(desk).list(all_users=True), Handovers(desk).list(all_users=True)
        Desk(model=ScriptedModel(["Done."]), embedder=None).open(desk).decide(approval, approve=True)
        Handovers(desk).answer(handover.id, "It is changed.", all_users=True)
        assert hardwon.prune(days=0, agent="desk", dry_run=False).kept == 1
        assert [str(it.amount) for it in ledger(desk)] == ["34.00", "1.00"]
        assert integrity.problems(hardwon._database) == []


def test_a_session_forgets_pruned_exchanges_and_ends_with_its_last(hw, agent):
    runtime = Runtime(agent, model=ScriptedModel(["Zero.", "One.", "Two.", "Three."]))
    runtime.send("The owner speaks")
    runtime.send("My name is Una", user="una")
    runtime.send("What is the capital of Peru?", user="ivo")
    between = now()
    runtime.send("What time is it?", user="una")
    facts = runtime.session(user="una").facts

    pruning.prune(agent._env, before=between, dry_run=False)

    assert [it.reply for it in runtime.session(user="una").history] == ["Three."]
    assert runtime.session(user="una").facts == facts
    assert [word for word in ("ivo", "owner speaks") if word in exported(hw).lower()] == []
    with agent._env.database.write() as connection:
        assert sessions.take_step(connection, agent._env.scope("ivo"), "default", 1)


def test_a_running_process_forgets_what_another_pruned(hw, agent, db):
    agent.begin("I was charged twice", at=OLD).outcome(expected="billing")
    deleted = agent.memories.add("Parks on level 3")
    agent.memories.add("Parked on level 4", expires_at=now() - timedelta(seconds=1))
    kept = agent.memories.add("Parks near the lift on some level", expires_at=now() + timedelta(days=1))
    assert agent.brief("I was charged twice").suggestion.answer == "billing"
    assert agent.memories.search("Parks on level 3", limit=1)[0].id == deleted.id

    with Hardwon(db, embedder=None) as other:
        other.agent("support").memories.delete(deleted.id)
        assert other.prune(days=90, dry_run=False) == Pruned(episodes=1, memories=1, removals=1)
        assert other.prune(days=90) == Pruned()

    assert agent.brief("I was charged twice").suggestion is None
    assert [it.id for it in agent.memories.search("Parks on level 3", limit=1)] == [kept.id]


@pytest.mark.parametrize(
    ("at", "corrected"), [(OLD, False), (OLD, True), (None, True)], ids=["pruned", "corrected and pruned", "corrected"]
)
def test_erasure_still_reaches_the_copies_of_a_shared_answer(hw, agent, at, corrected):
    hers = agent.begin("Where do I live?", user="una", at=at)
    hers.outcome(expected="12 Elm Street", share="answer")
    assert agent.begin("Where do I live?", user="ivo").briefing.suggestion.answer == "12 Elm Street"
    if corrected:
        hers.outcome(expected="Nowhere")

    hw.prune(days=90, dry_run=False)
    hw.erase(user="una")

    assert "Elm" not in exported(hw)
    assert '"una"' not in exported(hw)


@on_sqlite
def test_writers_get_their_turn_between_batches_and_what_they_need_stays(hw, agent, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    episodes = [agent.begin(f"Task {number}", at=OLD) for number in range(6)]
    turns = iter([lambda: episodes[5].feedback("Never use emoji")])
    monkeypatch.setattr(pruning.time, "sleep", lambda seconds: next(turns, int)())

    assert hw.prune(days=90, dry_run=False) == Pruned(episodes=5, kept=1)


@on_sqlite
def test_an_expired_memory_takes_its_mirror_along(db, everything):
    shutil.copy(everything, db)
    with Hardwon(db, embedder=None) as hardwon:
        vendor = hardwon.agent("vendor")
        assert [it.text for it in vendor.lessons.list()] == ["Avoid jargon"]
        with hardwon._database.write() as connection:
            connection.exec_driver_sql("UPDATE memories SET expires_at = created_at WHERE agent = 'vendor'")

        assert replace(hardwon.prune(dry_run=False), removals=0) == Pruned(memories=1)

        assert vendor.lessons.list() == []
        assert integrity.problems(hardwon._database) == []


@on_sqlite
def test_bad_input_deletes_nothing(cli, hw, agent):
    agent.begin("Old", at=OLD)

    for days in (-1, float("nan"), 1e300, "90", True):
        with pytest.raises(InputError, match="days"):
            hw.prune(days=days, dry_run=False)
    with pytest.raises(NotFoundError, match="support"):
        hw.prune(days=1, agent="suport", dry_run=False)

    assert "erase" in cli("prune", "--days", 1, "--user", "una", "--yes").err
    assert cli("prune", "--yes", "--json").json["episodes"] == 0
    assert "Would delete 1 episodes" in cli("prune", "--days", 1).out
