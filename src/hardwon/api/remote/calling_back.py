"""Make a call that takes functions. The server does the work, and calls each of them here."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from socket import SHUT_RDWR, fromfd
from socket import socket as Socket
from typing import Any

from httpx2.websockets import HTTPXWSException, WebSocketDisconnect, WebSocketSession, WebSocketUpgradeError

from hardwon.agent_env import AgentEnv
from hardwon.api.remote.arguments import plain
from hardwon.api.remote.connection import Connection, Problem, adapter
from hardwon.api.remote.peer import Hangup, Message, Peer
from hardwon.evals.cases import load_cases
from hardwon.evals.running import Harness
from hardwon.improve.proposals import Evidence, Proposal, Result, checked_proposals
from hardwon.llm.awaiting import stop_if_cancelled
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import BudgetSpentError, HardwonError, InputError, NotAllowedError, StoreError
from hardwon.records.trials import Cycle

_FUNCTIONS = ("solve", "score", "proposer", "on_cycle", "progress")
_LARGEST_MESSAGE = 2**28
_LOWEST_LIMIT = 2**20
"""On the size of a body, that a server can have."""
_LOOK_EVERY = 0.2
_REFUSED = (401, 403, 422, 429, 503)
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
    with ThreadPoolExecutor(threads := given.get("concurrency", 1)) as pool, _opened(connection) as socket:
        client = _Client(connection, socket, functions, pool if threads > 1 else None)
        try:
            return client.ask(method, result, arguments, list(functions))
        except (HTTPXWSException, Hangup) as error:
            raise _broken(connection, error, client.peer.largest_sent) from error


@contextmanager
def _opened(connection: Connection) -> Iterator[WebSocketSession]:
    with ExitStack() as last, ExitStack() as first:
        with connection.reaching("/calls") as (url, parameters):
            try:
                opening = connection.http.websocket(url, params=parameters, max_message_size_bytes=_LARGEST_MESSAGE)
                socket = first.enter_context(opening)
            except WebSocketUpgradeError as error:
                if (status := error.response.status_code) in _REFUSED:
                    connection.read(error.response, bytes)
                advice = "Any proxy before it must let one pass."
                raise StoreError(f"{connection.server} answered {status} to a WebSocket. {advice}") from error
        # Closing does not wake the thread that reads from a server which has vanished, and Python would wait for it.
        raw = socket.stream.get_extra_info("socket")
        last.callback(_shut_down, fromfd(raw.fileno(), raw.family, raw.type))
        yield socket


def _shut_down(twin: Socket) -> None:
    with twin, suppress(OSError):
        twin.shutdown(SHUT_RDWR)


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
        pool: ThreadPoolExecutor | None,
    ) -> None:
        self._connection, self._socket, self._functions, self._pool = connection, socket, functions, pool
        self.peer = Peer(socket.send_text)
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
        with suppress(TimeoutError):
            return self.peer.receive(self._socket.receive_text(_LOOK_EVERY))
        return None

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
        self._functions[function](
            *adapter(list[Cycle]).validate_python(arguments) if function == "on_cycle" else arguments
        )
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


def _broken(connection: Connection, error: BaseException, largest_sent: int) -> HardwonError:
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
