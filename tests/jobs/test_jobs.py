import hashlib
import subprocess
import sys
from datetime import timedelta

import pytest
from procrastinate.schema import SchemaManager

from hardwon import ConflictError, Hardwon, ModelError, NotFoundError
from hardwon.jobs import schedule
from hardwon.jobs.schedule import Routine
from hardwon.jobs.tasks import perform
from hardwon.store.schema import REVISION
from hardwon.store.tables import jobs
from hardwon.testing import ScriptedModel
from tests.embedders import WordEmbedder
from tests.jobs.shop import stored
from tests.server.serving import serving
from tests.waiting import until

on_postgresql = pytest.mark.only_on("postgresql")
on_sqlite = pytest.mark.only_on("sqlite")
HINT = "Why the gooseberry tables, José?"
"""Only a language model takes it for a rule. Its accent gets it shown to one."""


def correction(quote, **claim):
    blank = {"avoid": None, "instead": None, "when": None, "domain": "formatting", "standing": True, "until": None}
    return {"kind": "correction", "rules": [blank | {"quote": quote} | claim]}


def reading(request):
    if "poison" in request.prompt:
        raise ModelError(f"It choked on {request.prompt}.")
    return correction("gooseberry tables", avoid="gooseberry tables")


def reader():
    return ScriptedModel([reading], repeat=True)


def down():
    return ScriptedModel([ModelError("It is down.")], repeat=True)


def replied(agent, user="una"):
    episode = agent.begin("Write the minutes", user=user)
    episode.finish("Here they are.")
    return episode


def ended(agent, job):
    return agent.jobs.get(job.id, all_users=True, wait=60)


def rules(agent, user="una"):
    return [lesson.text for lesson in agent.lessons.list(user=user)]


def test_queued_feedback_is_read_by_the_model_once_and_in_its_own_tenant(db, hw, hire):
    with Hardwon(db, embedder=None, tenant="other", model=reader()) as other:
        agent = other.agent("support")
        episode = replied(agent)
        first, again = (agent.jobs.feedback(episode.id, HINT, user="una", key="k") for _ in range(2))
        if other._database.is_postgresql:
            assert (first.status, rules(agent)) == ("waiting", [])
            assert "gooseberry" not in str(stored(hw, "jobs", "procrastinate_jobs"))
            hire(model=reader())

        done = ended(agent, first)
        perform(agent._env, first.id)

        (lesson,) = agent.lessons.list(user="una")
        assert (again.id, done.status, done.made) == (first.id, "done", (lesson.id,))
        assert (lesson.text, lesson.support) == (HINT, 1)
        assert [it.action for it in episode.feedback_given()] == ["added"]
    assert rules(hw.agent("support")) == []
    with pytest.raises(NotFoundError):
        hw.agent("support").jobs.get(first.id, all_users=True)


@on_postgresql
def test_feedback_whose_model_failed_is_read_by_a_worker_unasked(db, hire):
    with Hardwon(db, embedder=None, model=down()) as hardwon:
        agent = hardwon.agent()
        assert replied(agent).feedback(HINT).action == "failed"
        assert replied(agent).feedback("Never use emoji.").action == "added"
        (job,) = agent.jobs.list(user="una")

        hire(model=reader())

        assert (ended(agent, job).error, ended(agent, job).attempts) == (None, 2)
        assert sorted(rules(agent)) == sorted([HINT, "Never use emoji."])


@on_sqlite
def test_with_no_queue_failed_feedback_is_parked_until_it_is_retried_with_a_model(db, agent):
    with Hardwon(db, embedder=None, model=down()) as hardwon:
        replied(hardwon.agent(agent.name)).feedback(HINT)
    (job,) = agent.jobs.list(user="una", status="parked")

    assert "takes a model" in agent.jobs.retry(job.id, user="una").error
    with Hardwon(db, embedder=None, model=reader()) as hardwon:
        assert hardwon.agent(agent.name).jobs.retry(job.id, user="una").status == "done"
    assert rules(agent) == [HINT]


@on_sqlite
def test_failed_feedback_that_is_sent_again_leaves_no_parked_job(db, agent):
    episode = replied(agent)
    for model in (down(), reader()):
        with Hardwon(db, embedder=None, model=model) as hardwon:
            hardwon.agent(agent.name).episodes.get(episode.id, user="una").feedback(HINT, key="k")

    assert [(job.status, job.error, len(job.made)) for job in agent.jobs.list(user="una")] == [("done", None, 1)]


@on_postgresql
def test_feedback_that_is_read_late_does_not_undo_what_the_user_said_since(agent):
    episode = replied(agent)
    job = agent.jobs.feedback(episode.id, "Never use bullet points.", user="una", rating="down")
    episode.feedback("Always use bullet points.", rating="up")

    perform(agent._env, job.id)

    assert rules(agent) == ["Always use bullet points."]
    assert episode.feedback_given()[0].reason == "The user has since said otherwise."
    assert agent.episodes.get(episode.id, user="una")._record.rating == 1


@on_postgresql
def test_a_job_that_always_fails_is_parked_blocks_no_other_and_can_be_retried(hw, agent, hire, cli):
    poison = agent.jobs.feedback(replied(agent).id, f"poison? {HINT}", user="una")
    sound = agent.jobs.feedback(replied(agent, "ivo").id, HINT, user="ivo")
    first = hire(model=reader(), concurrency=1)

    assert (ended(agent, poison).attempts, ended(agent, sound).status) == (5, "done")
    (parked,) = cli("jobs", "--status", "parked", "--json").json
    assert (parked["id"], parked["agent"], parked["error"][:12]) == (poison.id, "support", "It choked on")
    assert "Only a parked job" in cli("jobs", "retry", sound.id).err

    first.stop.set()
    until(lambda: not stored(hw, "procrastinate_workers"))
    hire(model=ScriptedModel([correction("gooseberry tables", avoid="gooseberry tables")]))
    assert cli("jobs", "retry", poison.id, "--wait", 60, "--json").json["status"] == "done"
    assert rules(agent) == [HINT]


@on_postgresql
def test_a_job_that_kills_every_worker_is_parked(agent):
    def deadly(env, stopping):
        raise KeyboardInterrupt

    job = Routine(agent._env, "improvement", "shop", timedelta(days=1)).due()
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            perform(agent._env, job.id, {"shop": deadly})

    parked = perform(agent._env, job.id, {"shop": deadly})
    assert (parked.status, "its worker died" in parked.error) == ("parked", True)


@on_postgresql
def test_an_erasure_or_a_cancellation_before_a_job_runs_leaves_it_nothing_to_do(hw, agent, hire):
    agent.jobs.feedback(replied(agent).id, HINT, user="una")
    agent.jobs.cancel(agent.jobs.feedback(replied(agent, "ivo").id, "hmm", user="ivo").id, user="ivo")
    hw.erase(user="una")

    hire(model=ScriptedModel([(asked := []).append], repeat=True))

    until(lambda: not stored(hw, "procrastinate_jobs"))
    assert (asked, list(agent.jobs.list(all_users=True))) == ([], [])
    assert "gooseberry" not in str(stored(hw))


@on_sqlite
def test_an_erasure_clears_errors_that_may_quote_the_user(hw, agent):
    replied(agent)
    with agent._env.database.write() as connection:
        jobs.add(connection, agent._env.scope(), "reflection", error="It choked on gooseberry.")

    hw.erase(user="una")

    assert [job.status for job in agent.jobs.list()] == ["parked"]
    assert "gooseberry" not in str(stored(hw))


@on_sqlite
def test_a_job_that_fails_after_an_erasure_keeps_no_error_from_before_it(hw, agent):
    def choke(env, stopping):
        hw.erase(user="una")
        raise ModelError("It choked on gooseberry.")

    replied(agent)
    job = Routine(agent._env, "improvement", "shop", timedelta(days=1)).due()

    assert "has since been erased" in perform(agent._env, job.id, {"shop": choke}).error
    assert "gooseberry" not in str(stored(hw))


@on_postgresql
def test_feedback_that_waits_in_a_backup_is_read_once_it_is_restored(hw, agent, hire, new_postgresql, tmp_path):
    waiting, running = (agent.jobs.feedback(replied(agent, user).id, HINT, user=user) for user in ("una", "ivo"))
    with agent._env.database.write() as connection:
        jobs.amend(connection, agent._env.scope(), running.id, status="running")
    hw.backup(tmp_path / "backup.db")
    with Hardwon(tmp_path / "backup.db", embedder=None) as backup:
        backup.move(url := new_postgresql())

    hire(db=url, model=reader())

    with Hardwon(url, embedder=None) as restored:
        agent = restored.agent(agent.name)
        assert [ended(agent, job).status for job in (waiting, running)] == ["done", "done"]
        assert rules(agent, "una") == rules(agent, "ivo") == [HINT]


@on_postgresql
def test_forgetting_old_jobs_waits_for_no_write_and_so_cannot_deadlock_with_an_erasure(db, agent, monkeypatch):
    env = agent._env
    with env.database.write() as connection:
        held, free = (jobs.add(connection, env.scope(), "reembedding", "words") for _ in range(2))
        for job in (held, free):
            jobs.amend(connection, env.scope(), job.id, status="done")
    monkeypatch.setattr(schedule, "_KEPT_FOR", timedelta(0))

    with Hardwon(db, embedder=None, timeout=1) as other, env.database.write() as connection:
        jobs.delete(connection, env.scope(), held.id)
        schedule.forget_old_work(other._database)

    assert list(agent.jobs.list()) == []


@on_postgresql
def test_a_job_is_queued_only_if_its_transaction_commits(hw, agent):
    def add_and_fail():
        with agent._env.database.write() as connection:
            jobs.add(connection, agent._env.scope(), "reflection")
            raise ConflictError

    with pytest.raises(ConflictError):
        add_and_fail()
    assert stored(hw, "jobs", "procrastinate_jobs") == []


@on_postgresql
def test_reembedding_waits_for_a_worker_with_that_embedder(db, hire):
    with Hardwon(db, embedder=WordEmbedder("old")) as hardwon:
        hardwon.agent().memories.add("Takes oat milk")
    hire(embedder=WordEmbedder("old"))
    with Hardwon(db, embedder=WordEmbedder("new")) as hardwon:
        agent = hardwon.agent()
        job = agent.jobs.reembed()
        assert (ended(agent, agent.jobs.reflect()).status, agent.jobs.get(job.id).status) == ("done", "waiting")

        hire(embedder=WordEmbedder("new"))

        assert ended(agent, job).status == "done"
        assert [hit.text for hit in agent.memories.search("oat milk")] == ["Takes oat milk"]


def test_old_jobs_are_forgotten_but_for_the_parked_and_what_a_schedule_goes_by(agent, monkeypatch):
    env = agent._env
    with env.database.write() as connection:
        added = [jobs.add(connection, env.scope(), "reflection") for _ in range(3)]
        for job, status in zip(added, ("parked", "done", "done"), strict=True):
            jobs.amend(connection, env.scope(), job.id, status=status)

    schedule.forget_old_work(env.database)
    assert len(list(agent.jobs.list())) == 3
    monkeypatch.setattr(schedule, "_KEPT_FOR", timedelta(0))
    schedule.forget_old_work(env.database)
    assert [job.id for job in agent.jobs.list()] == [added[0].id, added[2].id]


@on_sqlite
def test_over_http_feedback_for_everyone_still_waits_for_an_operator(hw):
    with serving(hw) as server:
        http, operator = server.http("agent"), server.http()
        episode = http.post("/api/v1/episodes", json={"task": "Write the minutes"}).json()["episode"]["id"]

        job = http.post("/api/v1/jobs/feedback", json={"episode": episode, "message": "Never use emoji."}).json()

        assert hw.agent().lessons.get(job["made"][0]).status == "pending"
        assert operator.get("/api/v1/jobs?status=done").json()["items"] == [job]
        assert operator.delete(f"/api/v1/jobs/{job['id']}").status_code == 409
        assert server.http(tenant="other").get(f"/api/v1/jobs/{job['id']}").status_code == 404


def test_the_queues_schema_is_the_one_of_our_format():
    """If Procrastinate's has changed, apply its migrations in a new one of ours."""
    digest = hashlib.sha256(SchemaManager.get_schema().encode()).hexdigest()[:12]

    assert (REVISION, digest) == ("0004", "c70ec4b400a6")


def test_jobs_on_sqlite_load_nothing_of_postgresql(tmp_path):
    script = (
        "import sys, hardwon, hardwon.jobs.worker\n"
        "agent = hardwon.Hardwon('a.db', embedder=None).agent()\n"
        "assert agent.jobs.feedback(agent.begin('A task').id, rating='up').status == 'done'\n"
        "assert not {'procrastinate', 'psycopg'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@on_postgresql
def test_a_job_is_added_and_cancelled_from_the_command_line(cli, agent):
    agent.memories.add("It exists")
    job = cli("jobs", "add", "reflection", "--agent", "support", "--json").json

    assert f"{job['id']}  " in cli("jobs").out
    assert cli("jobs", "cancel", job["id"]).code == 0
    assert cli("jobs", "--json").json == []
