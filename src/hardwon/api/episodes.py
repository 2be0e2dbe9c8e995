"""An episode's handle, and `agent.episodes`."""

from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, Literal

from hardwon import calls, drafts, loop
from hardwon.agent_env import AgentEnv
from hardwon.api.episode_fields import EpisodeFields
from hardwon.briefing import explain
from hardwon.embedding.embedder import Vectors
from hardwon.feedback.given import given
from hardwon.records import inputs
from hardwon.records.briefing import Briefing, Drafted, Explanation
from hardwon.records.episodes import EpisodeRecord, Feedback, Share, Step
from hardwon.records.identity import Scope, is_unknown, now
from hardwon.records.lessons import Learned, Violation
from hardwon.store.tables import episodes
from hardwon.store.tables import feedback as stored_feedback


class Episode(EpisodeFields):
    """One task, from its briefing to its outcome."""

    def __init__(
        self,
        env: AgentEnv,
        scope: Scope,
        record: EpisodeRecord,
        briefing: Briefing | None = None,
        vector: Vectors | None = None,
    ) -> None:
        self._env = env
        self._scope = env.scope(record.user) if scope.user is None and is_unknown(record.user) else scope
        self._record = record
        self._briefing = briefing
        self._vector = vector

    @property
    def briefing(self) -> Briefing:
        """For an episode read back later it is put together again, without what has been deleted since."""
        if self._briefing is None:
            self._briefing = explain.briefing_again(self._env, self._scope, self._record)
        return self._briefing

    def check(self, draft: str) -> list[Violation]:
        """What a draft breaks; empty when it obeys."""
        return drafts.violations(drafts.checked_lessons(self._env, self._record, self._vector), draft)

    def check_call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> list[Violation]:
        """What a tool call would break; empty when it may run. The steps so far count as what came before it."""
        tool, arguments = inputs.name(tool, "tool"), inputs.metadata(arguments, "arguments")
        return calls.violations(calls.guarding_lessons(self._env, self._record), tool, arguments, self._record.steps)

    def draft(self, write: Callable[[str], str], *, tries: int = 3) -> Drafted:
        """Draft, check and ask again, then finish with the best draft and report what it still breaks.

        `write` is given the text for the system prompt: the briefing and, after a failed draft, what was broken.
        """
        exchange = self._redraft(tries)
        step = drafts.advance(exchange, None)
        while isinstance(step, str):
            try:
                draft: str | Exception = inputs.text(write(step), "The writer's draft", allow_empty=True)
            except Exception as error:  # noqa: BLE001  (raised again, unless an earlier draft can stand)
                draft = error
            step = drafts.advance(exchange, draft)
        return step

    def step(
        self,
        tool: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        result: Any = None,
        error: str | None = None,
        approved: bool | None = None,
        seconds: float | None = None,
    ) -> None:
        """Record a tool call. Its result never counts as feedback."""
        step = Step(tool, {} if arguments is None else arguments, result, error, approved, seconds)
        self._amend(lambda record: loop.with_step(record, step))

    def finish(
        self,
        reply: str | None,
        *,
        ending: str = "replied",
        tokens: int | None = None,
        cost: float | None = None,
        seconds: float | None = None,
    ) -> None:
        """Record the reply. `seconds` defaults to the time since `begin`."""
        taken = max(0.0, (now() - self._record.created_at).total_seconds()) if seconds is None else seconds
        self._amend(
            lambda record: loop.with_reply(record, reply, ending=ending, tokens=tokens, cost=cost, seconds=taken)
        )

    def outcome(
        self,
        success: bool | None = None,
        *,
        score: float | None = None,
        expected: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        share: Share | None = None,
    ) -> None:
        """Record how it went. A second call replaces the first, which is unlearned.

        Args:
            success: If it and `score` are left out, whether the reply is the expected answer.
            score: From 0 to 1.
            expected: The right answer, which the suggestion learns.
            metadata: Such as `satisfaction` (1 to 5) and `minutes`.
            share: How a user's episode helps others: "answer" trains the suggestion, "example" shows the text too.
        """
        self._amend(
            lambda record: loop.with_outcome(
                record, success=success, score=score, expected=expected, metadata=metadata, share=share
            )
        )

    def feedback(
        self,
        message: str | None = None,
        *,
        rating: float | bool | Literal["up", "down"] | None = None,
        edited: str | None = None,
        key: str | None = None,
        is_correction: bool = False,
    ) -> Learned:
        """Learn from the user's next message, a rating (1 to 5, or a thumb) or their edit of the reply.

        A second call with the same `key` changes nothing and gives the first one's result. Pass `is_correction`
        for text from a box that asks for one: it needs less evidence to be a rule, and is never praise.
        """
        learned = loop.feedback(self._env, self._scope, self.id, given(message, rating, edited, key, is_correction))
        self._reload()
        return learned

    def feedback_given(self) -> list[Feedback]:
        """Oldest first, including any that a model failed to read."""
        with self._env.database.read() as connection:
            return stored_feedback.of_episode(connection, self._scope, self.id)

    def why(self) -> Explanation:
        """What was served, withheld and left out, and where each came from."""
        self._reload()
        return explain.explain(self._env, self._scope, self._record)

    def _redraft(self, tries: int) -> Generator[str, str, Drafted]:
        """As `drafts.redraft`, finishing the episode at the end."""
        lessons = drafts.checked_lessons(self._env, self._record, self._vector)
        drafted = yield from drafts.redraft(lessons, self.briefing.text, tries)
        self.finish(drafted.reply)
        return drafted

    def _amend(self, change: Callable[[EpisodeRecord], EpisodeRecord]) -> None:
        self._record = loop.amend(self._env, self._scope, self.id, change)

    def _reload(self) -> None:
        with self._env.database.read() as connection:
            self._record = episodes.get(connection, self._scope, self.id)


class Episodes:
    def __init__(self, env: AgentEnv) -> None:
        self._env = env

    def get(self, id: str, *, user: str | None = None, all_users: bool = False) -> Episode:
        scope = self._env.scope(user, all_users=all_users)
        with self._env.database.read() as connection:
            return Episode(self._env, scope, episodes.get(connection, scope, inputs.name(id, "id")))

    def list(
        self,
        *,
        user: str | None = None,
        ref: str | None = None,
        session: str | None = None,
        newest_first: bool = False,
        all_users: bool = False,
        after: str | None = None,
    ) -> Iterator[Episode]:
        """All that match, in the order they began. `after` resumes past the one with that id."""
        scope = self._env.scope(user, all_users=all_users)
        ref, session = inputs.optional_name(ref, "ref"), inputs.optional_name(session, "session")
        records = self._env.paged(
            lambda connection, after: episodes.page(
                connection,
                scope,
                after=after,
                newest_first=newest_first,
                ref=ref,
                session=session,
                unknown_too=user is None and not all_users,
            ),
            inputs.optional_name(after, "after"),
        )
        return (Episode(self._env, scope, record) for record in records)
