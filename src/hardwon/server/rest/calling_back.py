"""The WebSocket for calls that take functions. The work is done here, and each function is called in the client."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

import anyio
from anyio import to_thread
from fastapi import WebSocket, status
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError

from hardwon.api.improving import Evidence, Proposal
from hardwon.api.remote.connection import Problem, adapter
from hardwon.api.remote.peer import Hangup, Message, Peer
from hardwon.records.cases import Attempt, Case
from hardwon.records.errors import BudgetSpentError, HardwonError, InputError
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
_RESULTS: dict[str, Any] = {
    "solve": Attempt,
    "score": tuple[float, str],
    "proposer": list[Proposal],
    "progress": None,
    "on_cycle": None,
}


@router.websocket("/calls")
async def take_calls(socket: WebSocket, caller: AsOverseer) -> None:
    await socket.accept()
    loop = asyncio.get_running_loop()
    peer = Peer(lambda text: asyncio.run_coroutine_threadsafe(socket.send_text(text), loop).result())
    calls = _Calls(caller, peer)
    async with anyio.create_task_group() as tasks:
        try:
            async for text in socket.iter_text():
                if call := peer.receive(text):
                    tasks.start_soon(to_thread.run_sync, calls.answer, call)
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
        self._caller, self._peer = caller, peer
        self._offered: dict[str, Callable[..., object]] = {
            **{name: partial(self._run_cases, name) for name in ("evaluate", "trial", "improve")},
            "replay": self._replay,
            "reembed": self._reembed,
        }

    def answer(self, call: Message) -> None:
        with suppress(Hangup):
            try:
                if call.function not in self._offered:
                    raise InputError(f"There is no call {call.function!r:.60}.")
                self._peer.send(Message(call.id, value=self._offered[call.function](*call.value)))
            except Exception as error:  # noqa: BLE001  (whatever fails, the client gets an answer)
                self._peer.send(Message(call.id, error=_problem(error)))

    def _run_cases(self, method: str, arguments: dict[str, Any], functions: Sequence[str]) -> object:
        self._caller.refuse_user("Running cases")
        records = {
            name: adapter(kind).validate_python(arguments[name]) for name, kind in _RECORDS.items() if name in arguments
        }
        with long_job():
            return getattr(self._caller.agent, method)(**arguments | records | self._clients(functions))

    def _replay(self, arguments: dict[str, Any], functions: Sequence[str]) -> object:
        return replay_uploads(self._caller, NewReplay.model_validate(arguments), **self._clients(functions))

    def _reembed(self, arguments: dict[str, Any], functions: Sequence[str]) -> int:
        self._caller.access.require_all_agents()
        with long_job():
            return self._caller.access.hardwon.reembed(**self._clients(functions))

    def _clients(self, functions: Sequence[str]) -> dict[str, Any]:
        """Stand-ins for the client's functions."""
        return {name: self._propose if name == "proposer" else partial(self._ask, name) for name in functions}

    def _ask(self, function: str, *arguments: object) -> Any:
        return adapter(_RESULTS[function]).validate_python(self._peer.ask(function, *arguments).result())

    def _propose(self, evidence: Evidence) -> Any:
        def score(*arguments: object) -> object:
            return evidence.score(*adapter(tuple[Proposal, list[Case] | None]).validate_python(arguments))

        self._offered |= {"score_proposal": score, "is_hidden": evidence.is_hidden, "charge": evidence.charge}
        return self._ask("proposer", evidence.results, evidence.rejected)


def _problem(error: Exception) -> Problem:
    if type(error) in (HardwonError, BudgetSpentError):
        return Problem(type(error).__name__, str(error))
    if isinstance(error, ValidationError):
        error = RequestValidationError([{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()])
    if (refusal := refusal_of(error)).status >= status.HTTP_500_INTERNAL_SERVER_ERROR:
        log_failure("A call over a WebSocket failed", error)
    return Problem(refusal.code, refusal.message)
