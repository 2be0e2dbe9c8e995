"""Calls that take functions, through a server. The functions run in the client."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import httpx2
import numpy as np
import pytest
from httpx2.websockets import HTTPXWSException, WebSocketDisconnect
from wsproto.utilities import LocalProtocolError

from hardwon import (
    Agent,
    AsyncAgent,
    Attempt,
    CallPattern,
    Case,
    Hardwon,
    HardwonError,
    InputError,
    LanguageModel,
    NotAllowedError,
    Proposal,
    Step,
)
from hardwon.improve.cycles import is_deciding
from hardwon.llm import Answer
from hardwon.runtime import Runtime, Tool, ToolCall
from hardwon.testing import ScriptedModel
from tests.server.serving import serving
from tests.waiting import until

CASES = [Case(f"Task {number}", "right") for number in range(30)]
GOOD = Proposal("Ask for the error code first")


@pytest.fixture(scope="module")
def server():
    with Hardwon(":memory:", embedder=None) as hardwon, serving(hardwon, max_body_bytes=2**20) as running:
        yield running


@pytest.fixture
def agent(server, request):
    return server.hardwon.agent(request.node.name)


@pytest.fixture
def remote(server, agent):
    with Hardwon(server.url, api_key=server.key()) as hardwon:
        yield hardwon.agent(agent.name)


def solve(task, briefing):
    return Attempt("right" if "error code" in briefing.text else "wrong", cost=1)


def untimed(evaluation):
    return [replace(case, runs=[replace(run, seconds=0) for run in case.runs]) for case in evaluation.cases]


@pytest.mark.parametrize("score", [None, lambda case, attempt: (1 / len(attempt.steps) / 2, "Half/way")])
def test_an_evaluation_is_the_same_whatever_the_agent_does(remote, agent, score):
    def uneven(task, briefing):
        if task == "crash":
            raise ValueError("No such path: a/b")
        odd = Attempt(
            "right \ud83d", [Step("find", {"id": np.int64(7)}, object)], state={"paid": Decimal(5), 7: uneven}
        )
        return {"odd": odd, "plain": briefing.text, "number": 7}[task]

    agent.teach("Never use emoji", user="una")
    cases = [
        Case(it, user="una", contains=["right", ["a", "t"]], calls=[CallPattern("find", {"id": 7})], state={"paid": 5})
        for it in ("crash", "odd", "plain", "number")
    ]
    told = []

    found = remote.evaluate(cases, solve=uneven, score=score, progress=lambda *done: told.append(done))

    assert untimed(found) == untimed(agent.evaluate(cases, solve=uneven, score=score))
    assert (found.crashes, found.cases[1].score, told[-1]) == (2, 0.5 if score else 1, (4, 4))


def test_runs_are_made_in_the_callers_thread_or_as_many_at_once_as_it_asks(remote):
    threads, all_three = set(), threading.Barrier(3, timeout=30)

    remote.evaluate(CASES[:3], solve=lambda *_: threads.add(threading.current_thread()) or "right")
    together = remote.evaluate(CASES[:3], solve=lambda *_: f"{all_three.wait()}", concurrency=3)

    assert (threads, together.crashes) == ({threading.current_thread()}, 0)


def test_a_trial_that_is_cut_off_counts_no_crash_and_resumes(remote, agent):
    candidate, made = remote.lessons.propose(GOOD.text, pending=True), []

    def interrupted(task, briefing):
        made.append(task)
        if len(made) == 11:
            raise KeyboardInterrupt
        return solve(task, briefing)

    with pytest.raises(KeyboardInterrupt):
        remote.trial(candidate, cases=CASES, solve=interrupted, tries=1)
    verdict = remote.trial(candidate, cases=CASES, solve=interrupted, tries=1)

    assert (verdict.promoted, verdict.before, verdict.after, verdict.use, len(made)) == (True, 0, 1, 1, 61)
    assert verdict == agent.trials.get(verdict.id)


def test_a_clients_proposer_scores_and_never_meets_a_deciding_case(remote, agent):
    hidden, shown = (next(it for it in CASES if is_deciding(it.task) == side) for side in (True, False))
    for case in (hidden, shown):
        agent.begin(case.task, user="una")
    seen, cycles = {}, []

    def proposer(evidence):
        seen.update(tasks=[it.task for it in evidence.episodes()], score=evidence.score(GOOD, [shown])[0].score)
        evidence.charge(0.5, None)
        with pytest.raises(InputError, match="only on the proposing cases"):
            evidence.score(GOOD, [hidden])
        return [GOOD]

    result = remote.improve(cases=CASES, solve=solve, tries=1, proposer=proposer, on_cycle=cycles.append)

    assert (result.promoted, result.cost, seen) == (True, result.runs + 0.5, {"tasks": [shown.task], "score": 1})
    assert cycles == list(result.cycles) == agent.trials.cycles()


def test_a_budget_that_runs_out_inside_a_proposer_leaves_the_cycle_to_resume(remote):
    proposing = sum(not is_deciding(it.task) for it in CASES)

    result = remote.improve(
        cases=CASES, solve=solve, tries=1, max_runs=proposing + 1, proposer=lambda it: it.score(GOOD)
    )

    assert (result.ending, result.runs) == ("unfinished", proposing + 1)


def test_what_the_library_refuses_is_refused_in_the_same_words(remote, agent):
    candidate = agent.lessons.propose(GOOD.text, pending=True)
    for call in (
        lambda it: it.evaluate(CASES, solve="solve"),
        lambda it: it.evaluate(CASES, solve=solve, concurrency=0),
        lambda it: it.evaluate("missing.jsonl", solve=solve),
        lambda it: it.evaluate([Case("Hello", rubric="It is kind")], solve=solve),
        lambda it: it.improve(cases=CASES, solve=solve, proposer="other"),
        lambda it: it.improve(cases=CASES, solve=solve, proposer=lambda evidence: "text"),
        lambda it: it.trial(candidate.id, cases=CASES, solve=solve),
        lambda it: it.trial(candidate, cases=CASES, solve=solve, score=lambda *_: int("a/b")),
    ):
        with pytest.raises(HardwonError) as local:
            call(agent)
        with pytest.raises(local.type) as far:
            call(remote)
        assert (far.type, str(far.value)) == (local.type, str(local.value))


def test_cases_past_the_limit_on_a_body_are_refused(remote):
    with pytest.raises(InputError, match="limit"):
        remote.evaluate([Case(f"{number} {'word ' * 10_000}", "right") for number in range(40)], solve=solve)
    with pytest.raises(InputError, match="limit"):
        remote.evaluate(CASES, solve=lambda *_: "word " * 2_000_000)


@pytest.mark.parametrize("concurrency", [1, 3])
def test_what_ends_a_local_call_ends_this_one_as_it_is(remote, concurrency):
    def unreachable(*_):
        raise httpx2.ConnectError("The model is away")

    with pytest.raises(pytest.fail.Exception):
        remote.evaluate(CASES, solve=lambda *_: pytest.fail("Stop"), concurrency=concurrency)
    with pytest.raises(httpx2.ConnectError, match="model is away"):
        remote.improve(cases=CASES, solve=solve, proposer=unreachable, concurrency=concurrency)
    with pytest.raises(InputError, match="progress must be a function"):
        remote.evaluate(CASES, solve=solve, progress=True)


def test_the_servers_model_judges_a_rubric():
    judge = ScriptedModel([{"reason": "It is curt.", "meets_rubric": False}])
    with (
        Hardwon(":memory:", embedder=None, model=judge) as local,
        serving(local) as server,
        Hardwon(server.url, api_key=server.key()) as hardwon,
    ):
        (case,) = hardwon.agent().evaluate([Case("Hello", rubric="It is kind")], solve=lambda *_: "What?").cases

    assert (case.runs[0].judged, case.runs[0].failures) == (True, ("The judge found: It is curt.",))


def test_an_awaited_solve_may_block_on_a_runtime_with_an_async_tool_and_progress_may_be_async(agent):
    async def look() -> str:
        """Look it up."""
        return "right"

    async def blocking(task, briefing):
        return runtime.solve(task, briefing)

    async def tell(done, total):
        told.append(done)

    def policy(context):
        return context.steps[0].result if context.steps else ToolCall("look", {})

    runtime, told = Runtime(agent, policy, tools=[Tool(look, rehearse=True)]), []

    assert asyncio.run(AsyncAgent(agent).evaluate(CASES[:2], solve=blocking, progress=tell)).passed
    assert told == [1, 2]


def test_a_trial_that_is_cancelled_after_its_last_run_promotes_nothing(agent):
    candidate, judged, left = agent.lessons.propose(GOOD.text, pending=True), [], threading.Event()
    cases = [replace(it, expected=None, contains=["right"], rubric="It is kind") for it in CASES[:8]]

    async def use():
        def judge(*_):
            judged.append(True)
            if len(judged) == len(cases):
                trial.get_loop().call_soon_threadsafe(trial.cancel)
                left.wait(30)
            return Answer(SimpleNamespace(meets_rubric=True))

        patched.setattr("hardwon.evals.running.judge_reply", judge)
        handle = AsyncAgent(Agent(replace(agent._env, model=LanguageModel(ScriptedModel([])))))
        trial = asyncio.create_task(handle.trial(candidate, cases=cases, solve=solve, tries=1))
        await asyncio.wait([trial])
        left.set()

    with pytest.MonkeyPatch.context() as patched, ThreadPoolExecutor() as threads:
        patched.setattr("hardwon.llm.awaiting._THREADS", threads)
        asyncio.run(use())

    assert (len(judged), agent.lessons.get(candidate.id).status) == (8, "pending")


def test_no_key_reaches_the_workers_of_an_app_that_is_not_a_ready_one(remote):
    with pytest.raises(NotAllowedError, match="only be one of"):
        remote.improve(cases=CASES, solve=pytest.fail, workers="private:app")


def test_clients_that_never_answer_hold_up_no_other_tenant_and_cannot_pile_up_calls(server, remote):
    call = {"function": "evaluate", "value": [{"cases": [{"task": "Hi", "expected": "Hi"}]}, ["solve"]]}
    with ExitStack() as opened:
        sockets = [opened.enter_context(server.http(tenant="slow").websocket("/api/v1/calls")) for _ in range(5)]
        answers = [socket.send_json(call | {"id": 1}) or socket.receive_json(30) for socket in sockets]
        assert [it["function"] or it["error"]["code"] for it in answers] == ["run"] * 4 + ["TooManyRequests"]
        assert remote.evaluate(CASES[:1], solve=lambda *_: "right").passed
        assert remote.report(keep=False).overall.episodes == 0

        with suppress(LocalProtocolError, HTTPXWSException):
            for id in range(2, 1_000):
                sockets[0].send_json(call | {"id": id})
        with pytest.raises(HTTPXWSException):
            list(iter(lambda: sockets[0].receive(30), None))


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("is_remote", [False, True])
def test_an_awaited_trial_runs_on_the_callers_loop_and_stops_when_it_is_cancelled(
    remote, agent, is_remote, concurrency
):
    candidate, loops = agent.lessons.propose(GOOD.text, pending=True), []
    handle = AsyncAgent(remote if is_remote else agent)

    async def use():
        async def cancelling(task, briefing):
            loops.append(asyncio.get_running_loop())
            if len(loops) > 10:
                trial.cancel()
                await asyncio.Event().wait()
            return solve(task, briefing)

        trial = asyncio.create_task(
            handle.trial(candidate, cases=CASES, solve=cancelling, tries=1, concurrency=concurrency)
        )
        await asyncio.wait([trial])
        return trial.cancelled(), set(loops) == {asyncio.get_running_loop()}

    assert asyncio.run(use()) == (True, True)
    until(lambda: not any(it.name.startswith("hardwon-case") for it in threading.enumerate()))
    assert (agent.lessons.get(candidate.id).status, len(loops) <= 10 + concurrency) == ("pending", True)
    verdict = agent.trial(candidate, cases=CASES, solve=solve, tries=1)
    assert (verdict.use, verdict.before, verdict.after) == (1, 0, 1)


@pytest.mark.parametrize("limits", [{"role": "agent"}, {"user": "una"}, {"agent": "other"}])
def test_it_takes_a_key_to_every_user_of_the_agent(server, agent, limits):
    with Hardwon(server.url, api_key=server.key(**limits)) as hardwon, pytest.raises(NotAllowedError, match="key"):
        hardwon.agent(agent.name).evaluate(CASES, solve=pytest.fail)


def test_a_key_that_is_revoked_ends_the_call_and_makes_no_other(server, agent):
    key, asked = server.hardwon.keys.create("brief"), []

    def revoking(task, briefing):
        asked.append(task)
        server.hardwon.keys.revoke(key.id)
        return "right"

    with Hardwon(server.url, api_key=key.secret) as hardwon:
        for _ in range(2):
            with pytest.raises(NotAllowedError, match="revoked"):
                hardwon.agent(agent.name).evaluate(CASES, solve=revoking)
    assert asked == [CASES[0].task]


def test_the_server_reads_no_file_that_a_message_names_and_closes_on_other_text(server, tmp_path):
    (file := tmp_path / "cases.jsonl").write_text('{"task": "Private", "expected": "right"}')
    with server.http().websocket("/api/v1/calls") as socket:
        socket.send_json({"id": 1, "function": "evaluate", "value": [{"cases": str(file)}, ["solve"]]})
        assert socket.receive_json(30)["error"]["code"] == "InputError"
        socket.send_text("Hello")
        with pytest.raises(WebSocketDisconnect, match="no message"):
            socket.receive(30)


def test_replaying_and_re_embedding_tell_their_progress(tmp_path):
    (file := tmp_path / "a.csv").write_text("task,expected\n" + "".join(f"card {n},cards\n" for n in range(6)))
    with Hardwon(tmp_path / "test.db", embedder=None) as without_vectors:
        without_vectors.agent("notes").memories.add("Parks on level 3")
    told = []
    with (
        Hardwon(tmp_path / "test.db") as local,
        serving(local) as server,
        Hardwon(server.url, api_key=server.key()) as hardwon,
    ):
        assert hardwon.reembed(progress=lambda *done: told.append(done)) == 1
        assert hardwon.agent().replay(file, progress=lambda *done: told.append(done)).rows == 6
        assert hardwon.reembed() == 0

    assert ((1, 1) in told, told[-1][1:]) == (True, (6, 6))
