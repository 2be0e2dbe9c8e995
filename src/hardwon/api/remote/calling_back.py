"""Make a call that takes functions. The server does the work, and calls each of them here."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any

from httpx2.websockets import WebSocketDisconnect

from hardwon.agent_env import AgentEnv
from hardwon.api.remote.arguments import plain
from hardwon.api.remote.connection import Connection, Problem, adapter
from hardwon.api.remote.peer import Hangup, Message, Peer
from hardwon.api.remote.websocket import WebSocket, opened
from hardwon.evals.cases import load_cases
from hardwon.evals.running import Harness
from hardwon.improve.proposals import Evidence, Proposal, Result, checked_proposals
from hardwon.llm.awaiting import awaited, stop_if_cancelled
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import BudgetSpentError, HardwonError, InputError, NotAllowedError, StoreError
from hardwon.records.trials import Cycle

_FUNCTIONS = ("solve", "score", "proposer", "on_cycle", "progress")
_LOWEST_LIMIT = 2**20
"""On the size of a body, that a server can have."""
_LOOK_EVERY = 0.2
_NOT_ALLOWED, _TOO_LARGE = 1008, 1009
"""Codes with which a socket is closed."""


def call_with_functions(connection: Connection, method: str, given: Mapping[str, Any], result: Any) -> Any:
    functions = {name: given[name] for name in _FUNCTIONS if callable(given.get(name))}
    records = {name: given[name] for name in ("cases", "candidate") if name in given}
    if "cases" in records:
        # It refuses what it would refuse with a database, in the same words.
        Harness(given["solve"], given.get("score"), concurrency=given["concurrency"])
        records["cases"] = load_cases(given["cases"], scored="score" in given)
    for name in given.keys() & {"on_cycle", "progress"} - functions.keys():
        raise InputError(f"{name} must be a function, not {type(given[name]).__name__}.")
    arguments = plain({name: value for name, value in given.items() if name not in {*functions, *records}}) | records
    with ThreadPoolExecutor(threads := given.get("concurrency", 1)) as pool, opened(connection, "/calls") as socket:
        client = _Client(connection, socket, functions, pool if threads > 1 else None)
        try:
            return client.ask(method, result, arguments, list(functions))
        except Hangup as error:
            raise _broken(connection, error.__cause__, client.peer.largest_sent) from error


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
        socket: WebSocket,
        functions: Mapping[str, Callable[..., Any]],
        pool: ThreadPoolExecutor | None,
    ) -> None:
        self._connection, self._socket, self._functions, self._pool = connection, socket, functions, pool
        self.peer = Peer(socket.send)
        self._running: set[Future[None]] = set()

    def ask(self, function: str, result: Any, *arguments: object) -> Any:
        """Answer the server's calls until it has answered this one."""
        answer = self.peer.ask(function, *arguments)
        while not answer.done():
            if (call := self._next_call()) and call.function == "run" and self._pool:
                self._running.add(self._pool.submit(copy_context().run, self._answer, call))
            elif call:
                self._answer(call)
        return adapter(result).validate_python(answer.result())

    def _next_call(self) -> Message | None:
        stop_if_cancelled()
        for ended in [it for it in self._running if it.done()]:
            self._running.remove(ended)
            # What ends the whole call, such as an interrupt, is raised in the caller's thread.
            ended.result()
        return self.peer.receive(text) if (text := self._socket.receive(_LOOK_EVERY)) else None

    def _answer(self, call: Message) -> None:
        try:
            self.peer.send(Message(call.id, value=self._result(call.function or "", call.value)))
        except BudgetSpentError as error:
            self.peer.send(Message(call.id, error=Problem(type(error).__name__, str(error))))

    def _result(self, function: str, arguments: list[Any]) -> object:
        if function == "run":
            case, briefing, scored = adapter(tuple[Case, Briefing, bool]).validate_python(arguments)
            score = self._functions["score"] if scored else None
            return Harness(self._functions["solve"], score).run(case, briefing)
        if function == "proposer":
            return checked_proposals(self._functions[function](self._evidence(*arguments)))
        told = adapter(list[Cycle]).validate_python(arguments) if function == "on_cycle" else arguments
        awaited(self._functions[function](*told))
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


def _broken(connection: Connection, error: BaseException | None, largest_sent: int) -> HardwonError:
    code, reason = (error.code, error.reason) if isinstance(error, WebSocketDisconnect) else (None, "")
    if code == _NOT_ALLOWED:
        return NotAllowedError(reason)
    # A server may drop the connection before a message that is too large has been sent.
    if code == _TOO_LARGE or (code is None and largest_sent > _LOWEST_LIMIT):
        return InputError(
            f"{connection.server} hung up after a message of {largest_sent:,} bytes. The cases, or one run's reply and "
            "steps, seem to be over its limit on a body: send less, or raise its --max-body-mb."
        )
    why = f" {reason}" if reason else ""
    return StoreError(f"The connection to {connection.server} broke.{why} Make the same call again: a trial resumes.")
