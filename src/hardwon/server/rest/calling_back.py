"""The WebSocket for calls that take functions. The work is done here, and each function is called in the client."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, get_args

import anyio
from anyio import to_thread
from fastapi import WebSocket, status
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from hardwon.api.improving import Evidence, Proposal
from hardwon.api.remote.connection import Problem, adapter
from hardwon.api.remote.peer import Hangup, Message, Peer
from hardwon.apps.catalogue import Ready
from hardwon.records.cases import Case
from hardwon.records.errors import BudgetSpentError, HardwonError, InputError, NotAllowedError
from hardwon.records.evaluations import Run, RunElsewhere
from hardwon.records.lessons import Lesson
from hardwon.records.workflows import Workflow
from hardwon.server.http.failures import log_failure
from hardwon.server.http.limits import long_job
from hardwon.server.http.refusals import refusal_of
from hardwon.server.rest.replays import NewReplay, replay_uploads
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import AsOverseer, Caller

router = routes("evidence")
_RECORDS: dict[str, Any] = {
    # Text in place of cases would be read as a path on the server.
    "cases": list[Case],
    # The library refuses anything else, in its own words.
    "candidate": Annotated[Lesson | Workflow | Any, Field(union_mode="left_to_right")],
}
_RESULTS: dict[str, Any] = {"run": Run, "proposer": list[Proposal], "on_cycle": None, "progress": None}
_AT_ONCE = 2
"""The call itself, and one that its proposer makes."""


@router.websocket("/calls")
async def take_calls(socket: WebSocket, caller: AsOverseer) -> None:
    await socket.accept()
    loop = asyncio.get_running_loop()
    peer = Peer(lambda text: asyncio.run_coroutine_threadsafe(socket.send_text(text), loop).result())
    calls = _Calls(caller, peer)
    # They wait for the client, so they must not take the threads that requests share.
    threads = anyio.CapacityLimiter(_AT_ONCE)
    async with anyio.create_task_group() as tasks:
        try:
            async for text in socket.iter_text():
                if call := peer.receive(text):
                    calls.admit()
                    tasks.start_soon(partial(to_thread.run_sync, partial(calls.answer, call), limiter=threads))
        except HardwonError as error:
            is_key = (refusal := refusal_of(error)).status == status.HTTP_401_UNAUTHORIZED
            await socket.close(
                status.WS_1008_POLICY_VIOLATION if is_key else status.WS_1011_INTERNAL_ERROR, refusal.message
            )
        except (ValueError, KeyError):
            await socket.close(status.WS_1003_UNSUPPORTED_DATA, "That is no message of a hardwon client.")
        finally:
            peer.hang_up()


class _Calls:
    def __init__(self, caller: Caller, peer: Peer) -> None:
        self._caller, self._peer, self._free = caller, peer, threading.Semaphore(_AT_ONCE)
        self._of_evidence: dict[str, Callable[..., object]] = {}
        """What the client's proposer may call while it runs."""

    def admit(self) -> None:
        if not self._free.acquire(blocking=False):
            raise InputError("A client waits for the answer to a call before it makes the next.")

    def answer(self, call: Message) -> None:
        with suppress(Hangup):
            try:
                answer = Message(call.id, value=self._result(call.function or "", call.value))
            except Exception as error:  # noqa: BLE001  (whatever fails, the client gets an answer)
                answer = Message(call.id, error=_problem(error))
            self._free.release()
            self._peer.send(answer)

    def _result(self, method: str, value: Any) -> object:
        if function := self._of_evidence.get(method):
            return function(*value)
        arguments, names = adapter(tuple[dict[str, Any], list[str]]).validate_python(value)
        caller, functions = self._caller, {name: self._stand_in(name) for name in names}
        # A client may take hours, so it holds up only the other calls of its own tenant.
        with long_job(caller.access.key.tenant):
            if method in ("evaluate", "trial", "improve"):
                return getattr(caller.agent, method)(**_for_cases(caller, arguments) | functions)
            if method == "replay":
                return replay_uploads(caller, NewReplay.model_validate(arguments), **functions)
            if method == "reembed":
                caller.access.require_all_agents()
                return caller.access.hardwon.reembed(**functions)
        raise InputError(f"There is no call {method!r:.60}.")

    def _stand_in(self, function: str) -> Any:
        if function == "solve":
            return RunElsewhere(partial(self._ask, "run"))
        if function == "score":
            return lambda case, attempt: None  # It only has to be there: the client scores each run itself.
        return self._propose if function == "proposer" else partial(self._ask, function)

    def _ask(self, function: str, *arguments: object) -> Any:
        return adapter(_RESULTS[function]).validate_python(self._peer.ask(function, *arguments).result())

    def _propose(self, evidence: Evidence) -> Any:
        def score(*arguments: object) -> object:
            return evidence.score(*adapter(tuple[Proposal, list[Case] | None]).validate_python(arguments))

        self._of_evidence = {"score_proposal": score, "is_hidden": evidence.is_hidden, "charge": evidence.charge}
        try:
            return self._ask("proposer", evidence.results, evidence.rejected)
        finally:
            self._of_evidence = {}


def _for_cases(caller: Caller, arguments: dict[str, Any]) -> dict[str, Any]:
    caller.refuse_user("Running cases")
    # Workers serve every tenant, so any other name could reach the tools of an app that is not this one's.
    if arguments.get("workers") not in (None, *get_args(Ready)):
        raise NotAllowedError(f"Through a server, workers can only be one of: {', '.join(get_args(Ready))}.")
    given = _RECORDS.keys() & arguments.keys()
    return arguments | {name: adapter(_RECORDS[name]).validate_python(arguments[name]) for name in given}


def _problem(error: Exception) -> Problem:
    if type(error) in (HardwonError, BudgetSpentError):
        return Problem(type(error).__name__, str(error))
    if isinstance(error, ValidationError):
        error = RequestValidationError([{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()])
    if (refusal := refusal_of(error)).status >= status.HTTP_500_INTERNAL_SERVER_ERROR:
        log_failure("A call over a WebSocket failed", error)
    return Problem(refusal.code, refusal.message)
