import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from hardwon import Case, ConflictError, Hardwon, HardwonError, InputError, StoreError
from hardwon.improve.journal import Journal
from hardwon.jobs import runs
from tests import postgres
from tests.jobs.shop import APP, Counted, better, cases, never, stored
from tests.server.serving import serving
from tests.waiting import until

pytestmark = pytest.mark.only_on("postgresql")


@pytest.fixture
def meanwhile():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


def split(agent, candidate, **given):
    return agent.trial(candidate, **{"cases": cases(), "solve": never, "tries": 1, "workers": "shop"} | given)


def promotions(agent):
    return sum(change.action == "promoted" for change in agent.changes())


def test_workers_reach_the_verdict_of_one_process_on_the_same_briefings(hw, hire):
    here, there = Counted(), Counted()
    hire(apps={"shop": there})
    verdicts = []
    for name, how in (("alone", {"solve": here, "workers": None}), ("split", {})):
        agent = hw.agent(name)
        agent.teach("Never use emoji.")
        agent.memories.add("Task lists are kept in the blue folder", user="una")
        agent.workflows.save("refunds", "The old way.")
        chosen = cases(user="una", metadata={"order": [1, 2.5, None]}, lacks=["sorry"])
        verdicts.append(split(agent, agent.workflows.propose("refunds", "The new way."), cases=chosen, **how))

    alone, shared = verdicts
    assert alone.promoted
    assert replace(shared, id=alone.id, candidate=alone.candidate, change=alone.change, at=alone.at) == alone

    def seen(solve):
        return sorted((it.text, it.user, str(it.metadata), str(it.lessons[0].checks)) for it in solve.briefings)

    assert seen(there) == seen(here)
    assert stored(hw, "handed_runs", "paid_runs") == []


@pytest.mark.only_on("sqlite", "postgresql")
def test_with_no_worker_the_caller_runs_the_trial_itself(agent, candidate):
    verdict = split(agent, candidate, solve=(here := Counted()), concurrency=3)

    assert (verdict.promoted, verdict.runs, here.calls) == (True, 12, 12)


def test_a_worker_takes_no_runs_of_an_app_that_it_was_not_given(agent, candidate, hire, monkeypatch, caplog):
    monkeypatch.setattr(runs, "_UNSERVED_SECONDS", 0.3)
    hire(apps={"shop": (there := Counted())})

    assert split(agent, candidate, solve=better, workers="tests.jobs.shop:better").promoted
    assert there.calls == 0
    assert "No worker takes the runs of 'tests.jobs.shop:better'" in caplog.text


def test_two_callers_of_one_trial_pay_and_promote_once(hw, agent, candidate, hire, meanwhile, monkeypatch):
    hire(apps={"shop": (there := Counted(go=False))})
    lookers, look = set(), runs.Workers._look
    monkeypatch.setattr(runs.Workers, "_look", lambda self, *given: lookers.add(self) or look(self, *given))
    both = [meanwhile(split, agent, candidate) for _ in range(2)]
    until(lambda: len(lookers) == 2)
    there.go.set()

    assert both[0].result() == both[1].result()
    assert (both[0].result().runs, there.calls, promotions(agent)) == (12, 12, 1)


def test_a_cost_limit_stops_the_workers_and_the_rest_is_paid_on_resuming(agent, candidate, hire):
    hire(apps={"shop": (there := Counted())}, concurrency=1)

    assert split(agent, candidate, max_cost=0.5).decision == "unfinished"
    assert 2 <= there.calls <= 4
    assert (split(agent, candidate).cost, there.calls) == (3, 12)


def test_a_caller_that_fails_takes_its_runs_back_before_it_raises(hw, agent, candidate, monkeypatch):
    def refuse(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(Journal, "_pay", refuse)

    with pytest.raises(StoreError, match="full") as kept:
        split(agent, candidate, solve=better)

    # While the error is held, so is all that its traceback refers to.
    assert kept.value.__traceback__
    assert stored(hw, "handed_runs", "procrastinate_jobs") == []


def test_a_worker_with_no_judge_passes_no_rubric(db, agent, candidate, hire):
    hire(apps={"shop": better})

    with Hardwon(db, embedder=None, model="test") as judged, pytest.raises(HardwonError, match="needs a judge"):
        split(judged.agent(agent.name), candidate, cases=cases(rubric="It is polite."))
    assert promotions(agent) == 0


def test_a_score_function_cannot_go_to_workers(agent, candidate):
    with pytest.raises(InputError, match="either score or workers"):
        split(agent, candidate, score=lambda case, attempt: 1)


def test_an_erasure_during_a_trial_brings_no_words_back(hw, agent, candidate, hire, meanwhile):
    hire(apps={"shop": (there := Counted(lambda task, briefing: task + briefing.text, go=False))})
    shared = agent.begin("Where is my gooseberry order?", user="una")
    shared.finish("In the gooseberry van.")
    shared.outcome(success=True, share="example")
    chosen = [Case(f"Where is my order {number}?", "right", user="ivo") for number in range(6)]
    trial = meanwhile(split, agent, candidate, cases=[*chosen, Case("My gooseberry jam", "right", user="una")])
    until(lambda: there.calls == 4)
    assert any("gooseberry" in row and "'ivo'" in row for row in stored(hw, "handed_runs"))
    assert "gooseberry" not in str(stored(hw, "procrastinate_jobs"))

    hw.erase(user="una")
    there.go.set()

    with pytest.raises(ConflictError, match="erased"):
        trial.result()
    until(lambda: not stored(hw, "procrastinate_jobs"))
    assert there.calls == 4
    assert "gooseberry" not in str(stored(hw))


def test_a_killed_workers_run_is_paid_again_and_a_stopped_workers_is_not(
    agent, candidate, spawn, hire, meanwhile, tmp_path
):
    (hold := tmp_path / "hold").touch()
    (noted := tmp_path / "runs").touch()
    killed, stopped = workers = [spawn(APP, "--concurrency", "1", "--dead-after", "2") for _ in range(2)]
    for worker in workers:
        until(lambda: "Ready" in worker.stderr.readline())  # noqa: B023
    trial = meanwhile(split, agent, candidate, workers=APP)
    until(lambda: len(noted.read_text().split()) == 2)

    stopped.send_signal(signal.SIGTERM)
    killed.kill()
    hire(apps={APP: (survivor := Counted())})
    until(lambda: survivor.calls == 11)
    hold.unlink()

    assert (trial.result().promoted, trial.result().runs, promotions(agent)) == (True, 12, 1)
    assert stopped.wait() == 0
    assert sorted(map(int, noted.read_text().split())) == sorted([killed.pid, stopped.pid])
    assert survivor.calls == 11


def test_a_trial_and_its_worker_outlive_a_crash_of_the_database(hire, meanwhile):
    with postgres.cluster(**postgres.QUICK) as server, Hardwon(server.url, embedder=None) as hardwon:
        agent = hardwon.agent()
        agent.workflows.save("refunds", "The old way.")
        worker = hire(db=server.url, apps={"shop": (solve := Counted(go=False))})
        trial = meanwhile(split, agent, agent.workflows.propose("refunds", "The new way."), solve=solve)
        until(lambda: solve.calls == 4)

        server.stop()
        solve.go.set()
        server.start()

        assert (trial.result().promoted, solve.calls, promotions(agent)) == (True, 12, 1)
        assert agent.jobs.get(agent.jobs.reflect().id, wait=60).status == "done"
        worker.stop.set()
        until(lambda: not stored(hardwon, "procrastinate_jobs"))


def test_the_command_and_the_route_hand_their_runs_to_workers(hw, hire, cli):
    hire(apps={"desk": (there := Counted())})

    assert cli("improve", "desk", "--workers", "--max-runs", 2, "--embedder", "none", "--json").json["runs"] == 2
    with serving(hw) as server:
        answer = server.http().post("/api/v1/apps/desk/improvements", json={"workers": True, "max_runs": 1})

    assert (answer.json()["runs"], there.calls) == (1, 3)
