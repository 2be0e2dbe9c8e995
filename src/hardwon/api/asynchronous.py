"""The same handles, to await. Each call runs its blocking twin in a thread, so the logic is written once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

from hardwon.api.agent import Agent
from hardwon.api.awaiting import Twin, awaitable, cancellable, converted, listing
from hardwon.api.episode_fields import EpisodeFields
from hardwon.api.episodes import Episode, Episodes
from hardwon.api.hardwon import Hardwon
from hardwon.api.jobs import Jobs
from hardwon.api.keys import Keys
from hardwon.api.lessons import Lessons
from hardwon.api.memories import Memories
from hardwon.api.trials import Trials
from hardwon.api.workflows import Workflows
from hardwon.drafts import advance
from hardwon.records import inputs
from hardwon.records.briefing import Briefing, Drafted
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.jobs import Job
from hardwon.records.memories import Memory

_Record = TypeVar("_Record", Memory, Job)


def _same(record: _Record) -> _Record:
    return record


class AsyncMemories(Twin[Memories]):
    add = awaitable(Memories.add)
    add_many = awaitable(Memories.add_many)
    search = awaitable(Memories.search)
    get = awaitable(Memories.get)
    update = awaitable(Memories.update)
    delete = awaitable(Memories.delete)
    delete_all = awaitable(Memories.delete_all)
    list = listing(Memories.list, _same)


class AsyncEpisode(Twin[Episode], EpisodeFields):
    check = awaitable(Episode.check)
    check_call = awaitable(Episode.check_call)
    step = awaitable(Episode.step)
    finish = awaitable(Episode.finish)
    outcome = awaitable(Episode.outcome)
    feedback = awaitable(Episode.feedback)
    feedback_given = awaitable(Episode.feedback_given)
    why = awaitable(Episode.why)

    @property
    def _record(self) -> EpisodeRecord:  # type: ignore[override]
        return self._blocking._record

    @property
    def briefing(self) -> Briefing:
        return self._blocking.briefing

    async def draft(self, write: Callable[[str], Awaitable[str]], *, tries: int = 3) -> Drafted:
        """As `Episode.draft`, with an async writer."""
        exchange = self._blocking._redraft(tries)
        step = await asyncio.to_thread(advance, exchange, None)
        while isinstance(step, str):
            try:
                draft: str | Exception = inputs.text(await write(step), "The writer's draft", allow_empty=True)
            except Exception as error:  # noqa: BLE001  (raised again, unless an earlier draft can stand)
                draft = error
            step = await asyncio.to_thread(advance, exchange, draft)
        return step


class AsyncEpisodes(Twin[Episodes]):
    get = converted(Episodes.get, AsyncEpisode)
    list = listing(Episodes.list, AsyncEpisode)


class AsyncLessons(Twin[Lessons]):
    get = awaitable(Lessons.get)
    propose = awaitable(Lessons.propose)
    edit = awaitable(Lessons.edit)
    approve = awaitable(Lessons.approve)
    confirm = awaitable(Lessons.confirm)
    doubted = awaitable(Lessons.doubted)
    retire = awaitable(Lessons.retire)
    preview = awaitable(Lessons.preview)
    save = awaitable(Lessons.save)
    confirm_many = awaitable(Lessons.confirm_many)
    move_many = awaitable(Lessons.move_many)
    retire_many = awaitable(Lessons.retire_many)
    history = awaitable(Lessons.history)
    effect = awaitable(Lessons.effect)
    as_file = awaitable(Lessons.as_file)
    apply = awaitable(Lessons.apply)
    cases = awaitable(Lessons.cases)
    list = awaitable(Lessons.list)


class AsyncWorkflows(Twin[Workflows]):
    save = awaitable(Workflows.save)
    propose = awaitable(Workflows.propose)
    get = awaitable(Workflows.get)
    versions = awaitable(Workflows.versions)
    diff = awaitable(Workflows.diff)
    results = awaitable(Workflows.results)
    approve = awaitable(Workflows.approve)
    reject = awaitable(Workflows.reject)
    rollback = awaitable(Workflows.rollback)
    pending = awaitable(Workflows.pending)
    list = awaitable(Workflows.list)


class AsyncTrials(Twin[Trials]):
    get = awaitable(Trials.get)
    cycles = awaitable(Trials.cycles)
    list = awaitable(Trials.list)


class AsyncJobs(Twin[Jobs]):
    feedback = awaitable(Jobs.feedback)
    reflect = awaitable(Jobs.reflect)
    reembed = awaitable(Jobs.reembed)
    get = awaitable(Jobs.get)
    retry = awaitable(Jobs.retry)
    cancel = awaitable(Jobs.cancel)
    list = listing(Jobs.list, _same)


class AsyncKeys(Twin[Keys]):
    create = awaitable(Keys.create)
    revoke = awaitable(Keys.revoke)
    list = awaitable(Keys.list)


class AsyncAgent(Twin[Agent]):
    def __init__(self, blocking: Agent) -> None:
        super().__init__(blocking)
        self.name = blocking.name
        self.memories = AsyncMemories(blocking.memories)
        self.episodes = AsyncEpisodes(blocking.episodes)
        self.lessons = AsyncLessons(blocking.lessons)
        self.workflows = AsyncWorkflows(blocking.workflows)
        self.trials = AsyncTrials(blocking.trials)
        self.jobs = AsyncJobs(blocking.jobs)

    begin = converted(Agent.begin, AsyncEpisode)
    brief = awaitable(Agent.brief)
    observe = awaitable(Agent.observe)
    teach = awaitable(Agent.teach)
    undo = awaitable(Agent.undo)
    changes = awaitable(Agent.changes)
    replay = awaitable(Agent.replay)
    evaluate = cancellable(Agent.evaluate)
    trial = cancellable(Agent.trial)
    improve = cancellable(Agent.improve)
    make_cases = awaitable(Agent.make_cases)
    diagnose = awaitable(Agent.diagnose)
    reflect = awaitable(Agent.reflect)
    report = awaitable(Agent.report)


def blocking_agent(agent: Agent | AsyncAgent) -> Agent:
    return agent._blocking if isinstance(agent, AsyncAgent) else agent


class AsyncHardwon(Twin[Hardwon]):
    """Takes the arguments of `Hardwon`."""

    if TYPE_CHECKING:
        __init__ = Hardwon.__init__
    else:

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(Hardwon(*args, **kwargs))

    @property
    def tenant(self) -> str:
        return self._blocking.tenant

    @property
    def keys(self) -> AsyncKeys:
        return AsyncKeys(self._blocking.keys)

    def agent(self, name: str | None = None) -> AsyncAgent:
        return AsyncAgent(self._blocking.agent() if name is None else self._blocking.agent(name))

    agents = awaitable(Hardwon.agents)
    erase = awaitable(Hardwon.erase)
    export = awaitable(Hardwon.export)
    import_ = awaitable(Hardwon.import_)
    backup = awaitable(Hardwon.backup)
    move = awaitable(Hardwon.move)
    prune = awaitable(Hardwon.prune)
    reembed = awaitable(Hardwon.reembed)
    close = awaitable(Hardwon.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
