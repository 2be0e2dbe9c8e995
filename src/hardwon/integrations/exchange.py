"""One request to a chat API, and the drafts that it takes. The proxy and the wrapped clients do the sending."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import httpx2

from hardwon.api.agent import Agent
from hardwon.drafts import retry_note
from hardwon.integrations.chat import ChatTurn, OnReply
from hardwon.integrations.wire import Api, Fields, Reply

_RETRY_HEADER = "x-stainless-retry-count"
"""The makers' clients count in it how often they have sent a request before."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ChatSettings:
    agent: Agent
    user: str | None
    session: str | None
    context: str | None
    tries: int
    may_redraft: bool = True
    """If not, the first draft is returned as it came, and not even repaired."""
    on_reply: OnReply | None = None
    guard: Callable[[], AbstractContextManager[object]] = nullcontext
    """Around our own work, for a client that would take its errors for the network's."""

    def open(
        self, api: Api, fields: Fields, headers: Mapping[str, str], *, quickly: bool = False
    ) -> "ChatExchange | None":
        """As `ChatTurn.open`."""
        turn = ChatTurn.open(
            self.agent,
            api.messages(fields),
            user=self.user or api.user(fields),
            session=self.session,
            context=self.context,
            after=api.continues(fields),
            is_retry=headers.get(_RETRY_HEADER, "0") != "0",
            quickly=quickly,
        )
        return None if turn is None else ChatExchange(self, api, fields, turn)


class ChatExchange:
    """Send `fields` and `add` the answer, for as long as it `wants_another`. Then `finish`, and return `result`.

    A stream is fed to `streamed` instead. It ends with `end`, and so does a request that has failed.
    """

    def __init__(self, settings: ChatSettings, api: Api, fields: Fields, turn: ChatTurn) -> None:
        self._settings, self._api, self.turn = settings, api, turn
        self.fields = api.briefed(fields, turn.halves)
        self.redrafts = settings.may_redraft and api.wants_prose(fields)
        self.streamed = Reply(api)
        self.answers: list[httpx2.Response] = []
        self._drafts: list[Reply] = []
        self._best = self._fewest = 0
        self._mended: str | None = None
        self._ended = False

    def add(self, answer: httpx2.Response) -> None:
        self.answers.append(answer)
        self._drafts.append(Reply.of_body(self._api, answer.content) if answer.is_success else Reply(self._api))

    def wants_another(self) -> bool:
        """Check the latest draft. If it breaks a lesson, `fields` now asks for a better one."""
        draft, is_first = self._drafts[-1], len(self._drafts) == 1
        if not self.redrafts or not (draft.is_prose if is_first else draft.can_replace_a_draft):
            return False
        with self._settings.guard():
            broken = self.turn.episode.check(draft.text)
        if is_first or len(broken) <= self._fewest:
            self._best, self._fewest = len(self._drafts) - 1, len(broken)
        if broken:
            self.fields = self._api.asking_again(self.fields, draft.text, retry_note(broken))
        return bool(broken) and len(self._drafts) < self._settings.tries

    def finish(self) -> None:
        """Record the draft that breaks least."""
        self._record(self._drafts[self._best], "crashed", mend=self.redrafts)

    def result(self) -> tuple[httpx2.Response, bytes]:
        """The best answer, and its body with the text as it was recorded."""
        answer = self.answers[self._best]
        return answer, self._api.finished(answer.content, self._mended, self._drafts)

    def end(self, otherwise: str) -> None:
        """Record what was streamed, with `otherwise` as the ending if that is not a whole reply."""
        self._record(self.streamed, otherwise, mend=False)

    def _record(self, reply: Reply, otherwise: str, *, mend: bool) -> None:
        if self._ended:
            return
        self._ended = True
        if spent := [it.tokens for it in (*self._drafts, self.streamed) if it.tokens is not None]:
            self.turn.tokens = (self.turn.tokens or 0) + sum(spent)
        with self._settings.guard():
            self._mended = self.turn.end(reply, otherwise=otherwise, mend=mend, on_reply=self._settings.on_reply)


def is_stream(answer: httpx2.Response) -> bool:
    return answer.is_success and answer.headers.get("content-type", "").startswith("text/event-stream")
