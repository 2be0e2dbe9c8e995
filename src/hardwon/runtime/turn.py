"""The loop for one message: decide, call tools, pause for approvals, check the draft, and record it all."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from traceback import format_exc
from typing import Any

from pydantic import TypeAdapter

from hardwon import calls, drafts, loop
from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.api.internal.agents import drawn_from
from hardwon.drafts import advance
from hardwon.llm.awaiting import awaited, is_cancelled
from hardwon.records.approvals import Approval
from hardwon.records.briefing import Briefing, Drafted
from hardwon.records.conversations import Bounds, Ending, Exchange, Reply, Session
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.identity import now
from hardwon.records.lessons import Violation
from hardwon.records.limits import MAX_STEPS, MAX_TEXT
from hardwon.records.secrets import mask
from hardwon.runtime import endings, memory
from hardwon.runtime.calls import Calls, refused
from hardwon.runtime.context import Context
from hardwon.runtime.execution import describe, execute, storable
from hardwon.runtime.progress import Call, Decide, Move, Progress, Situation, Stop
from hardwon.runtime.tools import Tool
from hardwon.runtime.tracing import fail, span
from hardwon.store.tables import approvals, episodes, sessions

DRAFTS = 3
EMPTY_ANSWERS = 2
PROGRESS = TypeAdapter(Progress)

_log = logging.getLogger("hardwon.runtime")


@dataclass(frozen=True, kw_only=True, slots=True)
class Setup:
    """The parts of a runtime that every message shares."""

    agent: Agent
    decide: Decide
    instructions: str
    bounds: Bounds
    review: Callable[[Context, str], Any] | None
    on_approval: Callable[[Approval], Any] | None
    app: Mapping[str, Any] | None = None
    rehearsed: Briefing | None = None
    """In a rehearsal, the briefing to use in place of the agent's own."""


class Turn:
    def __init__(
        self, setup: Setup, tools: Mapping[str, Tool], episode: Episode, progress: Progress, message: str | None = None
    ) -> None:
        """`message` is as the user wrote it, for the model. The episode has it with its secrets masked."""
        self._message = message or episode.task
        assert episode.session is not None
        self._setup, self._tools, self._episode, self._progress = setup, tools, episode, progress
        self._env, self._session_name = setup.agent._env, episode.session
        self._scope = self._env.scope(episode.user)
        self._calls = Calls(self._env, self._scope, tools, setup.bounds.tool_seconds, self._context, self._check_call)
        self._started = time.monotonic()
        self._recorded = len(progress.steps)
        with self._env.database.read() as connection:
            self._session = sessions.get(connection, self._scope, self._session_name) or Session()
            self._waiting = approvals.open_in_session(connection, self._scope, self._session_name)
        self._history = memory.recent(
            [it for it in self._session.history if it.episode != episode.id], setup.bounds.history_tokens
        )

    def run(self) -> Reply:
        agent = self._setup.agent.name
        names = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
        with span(f"invoke_agent {agent}", names | {"hardwon.episode": self._episode.id}) as traced:
            try:
                reply = self._work()
            except Stop as stop:
                reply = self._end_early(stop.ending, stop.error)
            except Exception as error:  # noqa: BLE001 - a crash is a named ending, with its episode
                _log.debug("The episode %s crashed\n%s", self._episode.id, mask(format_exc()))
                reply = self._end_early("crashed", describe(error))
            except BaseException:
                self._end_early("interrupted", None)
                raise
            traced.set_attributes({"hardwon.ending": reply.ending, "hardwon.tokens": reply.tokens})
            if reply.failed:
                fail(traced, reply.ending)
        return reply

    def resume(self, paused: Mapping[str, Any]) -> Reply:
        """Run what is approved, in the order of the calls. When all have a result, one caller goes on."""
        held = [call for call in self._progress.moves[-1].calls if call.step is None]
        if not all(self._calls.settle(call) for call in held):
            return self.as_it_stands()
        with self._env.database.write() as connection:
            won = sessions.unpause(connection, self._scope, self._episode.id, paused)
            if won:
                approvals.mask_finished(connection, self._scope, self._episode.id)
            self._waiting = approvals.open_in_session(connection, self._scope, self._session_name)
        if not won:
            return self.as_it_stands()
        self._progress.steps += [call.step for call in held if call.step]
        self._record_steps()
        return self.run()

    def as_it_stands(self) -> Reply:
        """The reply on record, for a message that still waits or that someone else has carried on."""
        with self._env.database.read() as connection:
            record = episodes.get(connection, self._scope, self._episode.id)
            pending = approvals.find(connection, self._scope, statuses=["pending"], episode=record.id)
        ending: Any = record.ending or "waiting"
        reply = self._reply(record.reply or endings.TEXTS["waiting"], ending)
        return replace(reply, steps=record.steps, tokens=record.tokens or 0, cost=record.cost, approvals=(*pending,))

    def _work(self) -> Reply:
        empty = 0
        while empty < EMPTY_ANSWERS:
            move = self._decide()
            if move.calls:
                if held := self._call_tools(move):
                    return self._pause(held)
            elif move.text.strip():
                drafted = self._checked(move.text)
                return self._end(self._reviewed(drafted.reply), "replied", violations=drafted.violations)
            else:
                empty += 1
        raise Stop("model_error", "The model's answers were empty or unreadable. Try again, or use another model.")

    def _decide(self, redraft: Sequence[tuple[str, str]] = ()) -> Move:
        self._take_step()
        setup, context = self._setup, self._context(self._episode.id)
        notes = memory.notes(context, self._waiting)
        return setup.decide(
            Situation(
                context, self._progress, setup.bounds, self._tools, setup.instructions, notes, self._take_step, redraft
            )
        )

    def _take_step(self) -> None:
        progress, bounds = self._progress, self._setup.bounds
        _stop_if_cancelled()
        if progress.model_calls >= bounds.steps:
            raise Stop("step_limit")
        if progress.tokens >= bounds.tokens:
            raise Stop("token_limit")
        with self._env.database.write(durable=False) as connection:
            if not sessions.take_step(connection, self._scope, self._session_name, bounds.session_steps):
                raise Stop("session_limit")
            # A tool may have noted a fact since the last step.
            self._session = sessions.get(connection, self._scope, self._session_name) or self._session
        progress.model_calls += 1

    def _call_tools(self, move: Move) -> list[Call]:
        """Run those that need no approval, and return those that do."""
        progress = self._progress
        if len(progress.steps) + len(move.calls) > self._setup.bounds.tool_calls:
            raise Stop("tool_limit")
        progress.moves.append(move)
        for call in move.calls:
            _stop_if_cancelled()
            self._calls.start(call, self._all_calls(), self._waiting)
            if call.step:
                progress.steps.append(call.step)
                self._record_steps()
        return [call for call in move.calls if call.step is None]

    def _checked(self, draft: str) -> Drafted:
        """Out of steps, or with a model that fails, the best draft so far is repaired and sent."""
        rehearsed, episode = self._setup.rehearsed, self._episode
        lessons = (
            rehearsed.lessons if rehearsed else drafts.checked_lessons(self._env, episode._record, episode._vector)
        )
        exchange, draft = drafts.redraft(lessons, "", DRAFTS), storable(draft, MAX_TEXT)
        rejected: list[tuple[str, str]] = []
        advance(exchange, None)
        while isinstance(broken := advance(exchange, draft), str):
            rejected.append((draft, broken))
            try:
                draft = storable(self._decide(rejected).text, MAX_TEXT)
            except Exception:  # noqa: BLE001 - an earlier draft stands
                _log.debug("Asking for another draft failed\n%s", mask(format_exc()))
                draft = ""
        return broken

    def _check_call(self, tool: str, arguments: Mapping[str, Any]) -> list[Violation]:
        rehearsed = self._setup.rehearsed
        lessons = rehearsed.lessons if rehearsed else calls.guarding_lessons(self._env, self._episode._record)
        return calls.violations(lessons, tool, arguments, self._progress.steps)

    def _reviewed(self, text: str) -> str:
        review = self._setup.review
        return text if review is None else str(awaited(review(self._context(self._episode.id), text)))

    def _pause(self, held: Sequence[Call]) -> Reply:
        asked = tuple(
            Approval(
                id=call.approval or "",
                agent=self._setup.agent.name,
                user=self._episode.user,
                session=self._session_name,
                episode=self._episode.id,
                tool=call.tool,
                arguments=call.arguments,
                status="pending",
                created_at=now(),
                app=self._setup.app,
            )
            for call in held
        )
        reply = self._end(endings.TEXTS["waiting"], "waiting", asked=asked)
        if announce := self._setup.on_approval:
            for approval in asked:
                if error := execute(partial(announce, approval), self._setup.bounds.tool_seconds).error:
                    reply = replace(reply, error=f"Announcing {approval.id} failed, but it waits as usual. {error}")
        return reply

    def _end_early(self, ending: Ending, error: str | None) -> Reply:
        for call in self._all_calls():
            if call.step is None:
                call.step = refused(call, "The message ended before this call had a result.")
                self._progress.steps.append(call.step)
        text = endings.TEXTS[ending]
        if ending not in ("crashed", "interrupted"):
            try:
                text = self._reviewed(text)
            except Exception as failure:  # noqa: BLE001 - the episode must still be recorded
                ending, error = "crashed", describe(failure)
        return replace(self._end(text, ending), error=error)

    def _end(
        self, text: str, ending: Ending, *, violations: Sequence[Violation] = (), asked: Sequence[Approval] = ()
    ) -> Reply:
        """One transaction, so that nobody can decide an approval whose message is not yet safely paused."""
        progress, episode, scope = self._progress, self._episode, self._scope
        text = storable(endings.with_consequences(text, ending, self._all_calls()), MAX_TEXT)
        progress.seconds += time.monotonic() - self._started
        with self._env.database.write(durable=bool(asked)) as connection:
            before = episodes.get(connection, scope, episode.id)
            after = loop.with_reply(
                self._with_steps(before),
                text,
                ending=ending,
                tokens=progress.tokens,
                cost=progress.cost,
                seconds=progress.seconds,
            )
            loop.save(connection, self._env, before, after)
            session = sessions.get(connection, scope, self._session_name, lock=True) or self._session
            exchange = Exchange(episode.task, mask(text), episode.id)
            session = memory.with_exchange(session, exchange, self._setup.bounds.history_tokens)
            sessions.save(connection, scope, self._session_name, session)
            for approval in asked:
                approvals.insert(connection, scope, approval)
            if asked:
                sessions.pause(connection, scope, episode.id, PROGRESS.dump_python(progress, mode="json"))
        return replace(self._reply(text, ending), violations=tuple(violations), approvals=tuple(asked))

    def _record_steps(self) -> None:
        """As they happen, so that a killed process leaves them behind."""
        with self._env.database.write(durable=False) as connection:
            before = episodes.get(connection, self._scope, self._episode.id)
            spent = replace(self._with_steps(before), tokens=self._progress.tokens, cost=self._progress.cost)
            loop.save(connection, self._env, before, spent)

    def _with_steps(self, record: EpisodeRecord) -> EpisodeRecord:
        new, self._recorded = self._progress.steps[self._recorded :], len(self._progress.steps)
        for step in new[: MAX_STEPS - len(record.steps)]:
            record = loop.with_step(record, step)
        return record

    def _reply(self, text: str, ending: Ending) -> Reply:
        return Reply(
            text=text,
            ending=ending,
            episode=self._episode.id,
            user=self._episode.user,
            session=self._session_name,
            steps=tuple(self._progress.steps),
            model_calls=self._progress.model_calls,
            tokens=self._progress.tokens,
            cost=self._progress.cost,
        )

    def _all_calls(self) -> list[Call]:
        return [call for move in self._progress.moves for call in move.calls]

    def _context(self, key: str) -> Context:
        return Context(
            # A tool must not store the words of a user who was erased while the model thought.
            agent=drawn_from(self._setup.agent, self._episode.id),
            user=self._episode.user,
            session=self._session_name,
            episode=self._episode.id,
            message=self._message,
            briefing=self._setup.rehearsed or self._episode.briefing,
            facts=self._session.facts,
            history=self._history,
            steps=tuple(self._progress.steps),
            key=key,
            rehearsal=self._setup.rehearsed is not None,
        )


def _stop_if_cancelled() -> None:
    if is_cancelled():
        raise Stop("interrupted")
