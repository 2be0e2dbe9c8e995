"""An agent's handle."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hardwon import loop, observing
from hardwon.agent_env import AgentEnv
from hardwon.api.episodes import Episode, Episodes
from hardwon.api.improving import Improving
from hardwon.api.memories import Memories
from hardwon.api.trials import Trials
from hardwon.api.workflows import Workflows
from hardwon.briefing.assembly import Request, compose, gather
from hardwon.briefing.crowding import with_warning
from hardwon.files.text import FilePath
from hardwon.records import inputs
from hardwon.records.briefing import Briefing
from hardwon.records.lessons import UPLOADED, Change, Check, Learned
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.records.replays import ChatReplay, TableReplay
from hardwon.store.tables import changes

if TYPE_CHECKING:
    from hardwon.api.jobs import Jobs
    from hardwon.api.lessons import Lessons


class Agent(Improving):
    """A named space of memories, episodes, lessons and workflows. Agents share nothing."""

    def __init__(self, env: AgentEnv) -> None:
        self._env = env
        self.name = env.agent
        self.memories = Memories(env)
        self.episodes = Episodes(env)
        self.workflows = Workflows(env)
        self.trials = Trials(env)

    # These two are slow to import, and a turn needs neither.
    @cached_property
    def lessons(self) -> "Lessons":
        from hardwon.api.lessons import Lessons

        return Lessons(self._env)

    @cached_property
    def jobs(self) -> "Jobs":
        from hardwon.api.jobs import Jobs

        return Jobs(self._env)

    def begin(
        self,
        task: str,
        *,
        user: str | None = None,
        session: str | None = None,
        context: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        at: datetime | None = None,
        ref: str | None = None,
        workflow: str | None = None,
        max_tokens: int = BRIEFING_TOKENS,
    ) -> Episode:
        """Start an episode, with its briefing.

        Args:
            context: The kind of work, such as "blog", for lessons that are limited to one.
            ref: Your own id for the task, such as a ticket's, to find the episode by later.
            workflow: The workflow to serve. Unnamed, the relevant one is recalled.
            max_tokens: The briefing's budget.
        """
        request = Request(task, user, context, inputs.metadata(metadata), workflow, max_tokens, session)
        opening = loop.prepare(self._env, request, ref=ref, at=at)
        loop.record_all(self._env, [opening])
        return Episode(self._env, self._env.scope(user), opening.episode, opening.briefing, opening.vector)

    def brief(
        self,
        task: str,
        *,
        user: str | None = None,
        session: str | None = None,
        context: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        workflow: str | None = None,
        max_tokens: int = BRIEFING_TOKENS,
    ) -> Briefing:
        """Preview a briefing. Nothing is recorded, and no lesson is withheld."""
        request = Request(task, user, context, inputs.metadata(metadata), workflow, max_tokens, session)
        return compose(request, gather(self._env, request, self._env.embed(request.task)))[0]

    def observe(
        self,
        message: str | Sequence[Mapping[str, Any]],
        *,
        user: str | None = None,
        session: str | None = None,
        at: datetime | None = None,
        key: str | None = None,
    ) -> Learned:
        """Learn the rules and facts in what a person said. `Episode.feedback` does this too, and judges a reply.

        Args:
            message: Their words, or a list of chat messages, of which the user's are read.
            at: When it was said. What was said later wins, and words about time count from then.
            key: An id for it. A second call with the same one changes nothing, and gives the first one's result.
        """
        return observing.observe(self._env, message, observing.said_by(user, session, at), key)

    def teach(
        self,
        text: str,
        *,
        user: str | None = None,
        domain: str | None = None,
        standing: bool | None = None,
        context: str | None = None,
        until: datetime | None = None,
        checks: Sequence[Check] | None = None,
    ) -> Learned:
        """Add an operator's rule, which users cannot override. What is not given is read from its words."""
        from hardwon.lessons import teaching

        terms = teaching.Terms(domain, standing, context, until, checks)
        return with_warning(self._env, teaching.teach(self._env, text, user=user, terms=terms))

    def replay(
        self,
        file: FilePath,
        *,
        task: str | None = None,
        expected: str | None = None,
        time: str | None = None,
        user_column: str | None = None,
        user: str | None = None,
        day_first: bool | None = None,
        test: FilePath | None = None,
        shuffle: int | None = None,
        limit: int | None = None,
        model_rows: int = 0,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> TableReplay | ChatReplay:
        """Learn from a table of right answers, a chat log or traces. The arguments are those of `hardwon replay`."""
        from hardwon.replay import ReplayOptions, replay

        options = ReplayOptions(
            task=task,
            expected=expected,
            time=time,
            user_column=user_column,
            user=user,
            day_first=day_first,
            test=test,
            shuffle=shuffle,
            limit=limit,
            model_rows=model_rows,
        )
        return replay(self._env, file, options, progress=progress)

    def undo(self, id: str, *, user: str | None = None, reason: str = "") -> Change:
        """Take a change back. That is itself a change, and can be undone, except that an upload is deleted for good."""
        from hardwon.lessons import teaching

        with self._env.database.read() as connection:
            found = changes.get_many(connection, self._env.scope(user), [inputs.name(id, "id")])
        if user is None and found and found[0].action == UPLOADED:
            from hardwon.admin.uploads import take_back

            return take_back(self._env, found[0], reason=inputs.text(reason, "reason", allow_empty=True))
        return teaching.undo(self._env, self._env.scope(user), id, by="operator", reason=reason)

    def changes(self, *, user: str | None = None, all_users: bool = False) -> list[Change]:
        """The log of changes to lessons and workflows, oldest first."""
        with self._env.database.read() as connection:
            return changes.history(connection, self._env.scope(user, all_users=all_users))

    def __repr__(self) -> str:
        return f"<Agent {self.name!r}>"
