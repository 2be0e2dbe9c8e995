"""Make a call that takes functions. The server does the work, and calls each of them here."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from httpx2.websockets import HTTPXWSException, WebSocketDisconnect, WebSocketSession, WebSocketUpgradeError

from hardwon.agent_env import AgentEnv
from hardwon.api.remote.arguments import plain
from hardwon.api.remote.connection import Connection, Problem, adapter
from hardwon.api.remote.peer import Hangup, Message, Peer
from hardwon.evals.cases import load_cases
from hardwon.evals.running import Harness, describe
from hardwon.improve.proposals import Evidence, Proposal, Result, checked_proposals
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt, Case
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import BudgetSpentError, HardwonError, InputError, NotAllowedError, StoreError
from hardwon.records.trials import Cycle

_LARGEST_MESSAGE = 2**28
_REFUSED = (401, 403, 422, 429, 503)
_NOT_ALLOWED, _TOO_LARGE = 1008, 1009
"""Codes with which a socket is closed."""


def call_with_functions(connection: Connection, method: str, given: Mapping[str, Any], result: Any) -> Any:
    functions = {name: value for name, value in given.items() if callable(value)}
    records = {name: given[name] for name in ("cases", "candidate") if name in given}
    harness = None
    if "cases" in records:
        harness = Harness(given["solve"], given.get("score"), concurrency=given["concurrency"])
        records["cases"] = load_cases(given["cases"], scored="score" in given)
    arguments = plain({name: value for name, value in given.items() if name not in {*functions, *records}}) | records
    with connection.reaching("/calls") as (url, parameters), ThreadPoolExecutor(given.get("concurrency")) as pool:
        try:
            with connection.http.websocket(url, params=parameters, max_message_size_bytes=_LARGEST_MESSAGE) as socket:
                client = _Client(connection, socket, functions, harness, pool)
                return client.ask(method, result, arguments, list(functions))
        except (HTTPXWSException, Hangup) as error:
            raise _failure(connection, error) from error


@dataclass(frozen=True, kw_only=True)
class _Evidence(Evidence):
    _connection: Connection
    _env: AgentEnv = field(init=False, repr=False)
    """Only the built-in proposers read it, and they run on the server."""

    def episodes(self) -> Iterator[EpisodeRecord]:
        found = self._connection.pages("/episodes", EpisodeRecord, all_users=True, newest_first=True)
        return (episode for episode in found if not self.is_hidden(episode.task))


class _Client:
    def __init__(
        self,
        connection: Connection,
        socket: WebSocketSession,
        functions: Mapping[str, Callable[..., Any]],
        harness: Harness | None,
        pool: ThreadPoolExecutor,
    ) -> None:
        self._connection, self._socket, self._peer = connection, socket, Peer(socket.send_text)
        self._functions, self._harness, self._pool = functions, harness, pool

    def ask(self, function: str, result: Any, *arguments: object) -> Any:
        """Answer the server's calls until it has answered this one."""
        answer = self._peer.ask(function, *arguments)
        while not answer.done():
            if call := self._peer.receive(self._socket.receive_text()):
                self._answer(call)
        return adapter(result).validate_python(answer.result())

    def _answer(self, call: Message) -> None:
        """As with a database, only `solve` and `score` may fail without ending the call, or run in other threads."""
        if self._harness is None or call.function not in ("solve", "score"):
            try:
                self._peer.send(Message(call.id, value=self._result(call)))
            except BudgetSpentError as error:
                self._peer.send(Message(call.id, error=Problem(type(error).__name__, str(error))))
        elif self._harness.concurrency == 1:
            self._run(self._harness, call)
        else:
            self._pool.submit(copy_context().run, self._run, self._harness, call)

    def _run(self, harness: Harness, call: Message) -> None:
        try:
            if call.function == "solve":
                value: object = harness.attempt(*adapter(tuple[str, Briefing]).validate_python(call.value))
            else:
                value = harness.scored(*adapter(tuple[Case, Attempt]).validate_python(call.value))
            self._peer.send(Message(call.id, value=value))
        except (Exception, SystemExit) as error:  # noqa: BLE001  (the server counts it as that run's result)
            self._peer.send(Message(call.id, error=Problem(HardwonError.__name__, describe(error))))

    def _result(self, call: Message) -> object:
        function = self._functions[call.function or ""]
        if call.function == "proposer":
            return checked_proposals(function(self._evidence(*call.value)))
        function(*adapter(tuple[Cycle]).validate_python(call.value) if call.function == "on_cycle" else call.value)
        return None

    def _evidence(self, results: object, rejected: object) -> Evidence:
        # A proposer may use threads, and only one can read the socket.
        reading = threading.Lock()

        def ask(function: str, result: Any, *arguments: object) -> Any:
            with reading:
                return self.ask(function, result, *arguments)

        return _Evidence(
            _connection=self._connection,
            results=adapter(list[Result]).validate_python(results),
            is_hidden=lambda task: ask("is_hidden", bool, task),
            rejected=adapter(list[Proposal]).validate_python(rejected),
            score=lambda proposal, cases=None: ask("score_proposal", list[Result], proposal, cases),
            charge=lambda cost, tokens: ask("charge", None, cost, tokens),
        )


def _failure(connection: Connection, error: BaseException) -> HardwonError:
    if isinstance(error, WebSocketUpgradeError):
        if (status := error.response.status_code) in _REFUSED:
            connection.read(error.response, bytes)
        return StoreError(
            f"{connection.server} answered {status} to a WebSocket. Any proxy before it must let one pass."
        )
    if isinstance(error, WebSocketDisconnect) and error.code == _NOT_ALLOWED:
        return NotAllowedError(error.reason)
    if isinstance(error, WebSocketDisconnect) and error.code == _TOO_LARGE:
        return InputError("The cases, or a reply, are over the server's limit on the size of a body.")
    why = f" {error.reason}" if isinstance(error, WebSocketDisconnect) and error.reason else ""
    return StoreError(f"The connection to {connection.server} broke.{why} Make the same call again: a trial resumes.")
