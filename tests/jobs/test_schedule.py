import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from hardwon import EmbedderError, Hardwon, ModelError, Proposal
from hardwon.apps.catalogue import App
from hardwon.apps.working import Improving, Schedule, worker_for
from hardwon.memories import large
from tests.embedders import WordEmbedder
from tests.jobs.shop import Counted, cases
from tests.memories.db_indexes import index_from
from tests.waiting import until

NOTHING = {"agent": None, "improving": None, "reflect_every": None, "keep_days": None}
DAILY = Improving(
    every=timedelta(days=1), cases={"shop": cases(15)}, tries=1, approval=False, max_runs=None, max_cost=None
)


@pytest.fixture
def start(hw):
    """Starts a worker with a schedule, and returns what stops it."""
    stoppers = []

    def start(solve=None, **given):
        app = App(
            agent_name="support",
            open=None,
            solve=solve,
            workflow=("refunds", "The old way."),
            proposer=lambda evidence: [Proposal("The new way.", workflow="refunds")],
        )
        schedule = Schedule(**NOTHING | given)
        worker = replace(worker_for(hw, {"shop": app} if solve else {}, schedule), concurrency=1)
        (thread := threading.Thread(target=worker.run)).start()
        stoppers.append(lambda: (worker.stop.set(), thread.join()))
        return stoppers[-1]

    yield start
    for stop in stoppers:
        stop()


def test_a_scheduled_improvement_that_is_stopped_is_resumed_and_pays_once(agent, start):
    stop = start(solve := Counted(go=False), improving=DAILY)
    until(lambda: solve.calls)
    threading.Timer(0.3, solve.go.set).start()
    stop()
    (job,) = agent.jobs.list()
    assert (job.status, job.attempts) == ("waiting", 0)

    start(solve, improving=DAILY)
    if agent._env.database.is_postgresql:
        start(solve, improving=DAILY)

    done = agent.jobs.get(job.id, wait=60)
    (cycle,) = agent.trials.cycles()
    assert (done.made, cycle.ending, list(agent.jobs.list())) == ((cycle.id,), "promoted", [done])
    assert solve.calls == cycle.runs == 30


@pytest.mark.only_on("sqlite")
def test_a_schedule_reflects_when_due_and_keeps_episodes_for_their_period(hw, start, caplog):
    caplog.set_level("INFO", "hardwon.jobs")
    agent = hw.agent()
    agent.begin("An old task", at=datetime.now(UTC) - timedelta(days=40))
    agent.begin("A new task")

    stop = start(reflect_every=timedelta(seconds=0.2), keep_days=30)

    until(lambda: len(list(agent.jobs.list(status="done"))) >= 2)
    until(lambda: [it.task for it in agent.episodes.list()] == ["A new task"])
    until(lambda: "Deleted old episodes: 1," in caplog.text)
    stop()


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        ([], 0, "Nothing to do: on SQLite"),
        (["--improve-every", "1d"], 1, "Name the app"),
        (["--reflect-every", "often"], 1, "such as 6h"),
        (["nowhere:solve"], 1, "Cannot import nowhere"),
    ],
)
def test_a_worker_that_cannot_work_says_why(cli, arguments, code, said):
    ran = cli("worker", *arguments)

    assert (ran.code, said in ran.out + ran.err) == (code, True)


@pytest.mark.only_on("sqlite")
def test_a_worker_with_a_misspelt_model_takes_no_jobs(db):
    with Hardwon(db, embedder=None, model="gpt-five:mini") as hardwon, pytest.raises(ModelError, match="gpt-five"):
        worker_for(hardwon, {}, Schedule(**NOTHING))


@pytest.mark.only_on("sqlite")
def test_a_worker_with_an_embedder_that_cannot_load_takes_no_jobs(db, tmp_path):
    with Hardwon(db, embedder=tmp_path) as hardwon, pytest.raises(EmbedderError, match="must hold tokenizer"):
        worker_for(hardwon, {}, Schedule(**NOTHING))


@pytest.mark.only_on("postgresql")
def test_a_worker_builds_the_index_of_any_tenants_large_scope_unasked_and_keeps_it_up(db, monkeypatch):
    index_from(monkeypatch, 10)
    with Hardwon(db, embedder=WordEmbedder(size=32)) as hardwon:
        memories = hardwon._as_tenant("other").agent().memories
        chores = {it.what: it.do for it in worker_for(hardwon, {}, Schedule(**NOTHING)).chores}

        def behind():
            with hardwon._database.read() as connection:
                return [(it.ready, it.behind) for it in large.backlog(connection)]

        memories.add_many({"text": f"Locker {number}"} for number in range(12))
        assert behind() == [(False, 12)]
        chores["build the missing indexes"]()
        memories.add("One more")
        assert behind() == [(True, 1)]
        chores["catch up the indexes"]()
        assert behind() == [(True, 0)]
