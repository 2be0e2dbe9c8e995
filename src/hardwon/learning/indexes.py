"""The in-process indexes of a scope. The database is the only truth: each use first catches up with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from hardwon.learning.relevance import LessonIndex
from hardwon.learning.space import Space
from hardwon.recall.cache import Entry
from hardwon.recall.cards import RECIPE, make_cards
from hardwon.recall.embedder import Vectors
from hardwon.recall.embedding import unpack
from hardwon.recall.index import Index
from hardwon.records.errors import EmbedderChangedError, StoreError
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE, Check, Lesson
from hardwon.records.workflows import Workflow
from hardwon.store import agents, cards, lessons, memories, rows, workflows
from hardwon.store.agents import AgentState, Source
from hardwon.store.cards import Cards, Make
from hardwon.store.rows import Embedding

T = TypeVar("T")
# One briefing uses up to seven indexes, and all of them should outlast it.
_IN_USE = 7


class LiveWorkflows(dict[str, tuple[Workflow, Vectors | None]]):
    """The live versions, by id."""

    @property
    def nbytes(self) -> int:
        return sum(len(workflow.text) + 4_000 for workflow, _ in self.values())


class Lessons(LessonIndex):
    """The lessons in force, with what has been worked out about pairs of them."""

    def __init__(self) -> None:
        super().__init__()
        self.vectors: dict[str, Vectors | None] = {}
        self.overruled: dict[tuple[str, str], bool] = {}


@dataclass(frozen=True, slots=True)
class Kind(Generic[T]):
    source: Source
    create: Callable[[Space], T]
    catch_up: Callable[[T, Space, Scope, int, AgentState], None]
    is_worn: Callable[[T], bool] = lambda index: False
    """Whether it has so many dead rows that it is better loaded again."""


@contextmanager
def current(
    space: Space, kind: Kind[T], user: str | None, state: AgentState, after: Mapping[str | None, int] | None = None
) -> Iterator[list[T]]:
    """The agent-wide index and, with a user, the user's after it. Of an owner in `after`, only later revisions."""
    after = after or {}
    family = (space.tenant, space.agent, kind.source)
    # The user's index is loaded before the agent's lock is taken, so that the other users need not wait for it.
    with nullcontext() if user is None else space.cache.user_lock(family, user):
        own = [] if user is None else [_caught_up(space, kind, user, state, after.get(user, -1))]
        with space.cache.lock(family):
            yield [_caught_up(space, kind, None, state, after.get(None, -1)), *own]


def detached(lesson: Lesson) -> Lesson:
    """A cached lesson to hand to a caller, who could otherwise change its checks' arguments for everyone."""
    if not lesson.checks:
        return lesson
    return replace(lesson, checks=tuple(Check(check.kind, deepcopy(check.args)) for check in lesson.checks))


def _caught_up(space: Space, kind: Kind[T], user: str | None, state: AgentState, after: int) -> T:
    key = (space.tenant, space.agent, kind.source, user)
    entry = space.cache.take(key)
    if entry is None or entry.epoch < state.epoch or entry.after != after:
        entry = Entry(kind.create(space), state.epoch, seen=after, after=after)
    revision = getattr(state, kind.source)
    if entry.seen < revision:
        kind.catch_up(entry.index, space, space.scope(user), entry.seen, state)
        entry.seen = revision
        if kind.is_worn(entry.index):
            return _caught_up(space, kind, user, state, after)
    space.cache.put(key, entry, spare=_IN_USE)
    index: T = entry.index
    return index


def _catch_up_memories(index: Index, space: Space, scope: Scope, seen: int, state: AgentState) -> None:
    by_meaning = space.encoder is not None
    # While no vector is stored there is no embedder to name, and no card will do for a search by meaning.
    make = Make(RECIPE, (state.embedder or "") if by_meaning else None)
    with space.database.read() as connection:
        news = cards.since(connection, scope, seen, make)
    uncarded = []
    if not news.complete or (news.removals and len(index)):
        with space.database.snapshot() as connection:
            index.remove(agents.removed_since(connection, scope, "memories", seen) if len(index) else [])
            news = cards.since(connection, scope, seen, make)
            uncarded = [] if news.complete else memories.without_cards(connection, scope, seen, make)
    index.load(news.cards, with_vectors=by_meaning)
    saving = make.embedder != ""
    for chunk in rows.chunked(uncarded):
        vectors = _vectors(space, state, [(memory, embedding) for memory, embedding, _ in chunk], passages=True)
        index.load(made := make_cards([memory for memory, _, _ in chunk], vectors))
        saving = saving and _save_cards(space, made, [revision for _, _, revision in chunk], make)


def _save_cards(space: Space, made: Cards, revisions: Sequence[int], make: Make) -> bool:
    """For the next process. A search does not depend on it: the database may be busy, full or read-only."""
    try:
        with space.database.write(durable=False, wait=False) as connection:
            cards.replace(connection, space.scope(), made, revisions, make)
    except StoreError:
        return False
    return True


def _catch_up_lessons(index: Lessons, space: Space, scope: Scope, seen: int, state: AgentState) -> None:
    with space.database.read() as connection:
        changed = lessons.changed_since(connection, scope, seen)
    index.remove([lesson.id for lesson, _ in changed if lesson.status not in IN_FORCE])
    in_force = [(lesson, embedding) for lesson, embedding in changed if lesson.status in IN_FORCE]
    vectors = _vectors(space, state, in_force)
    index.put([lesson for lesson, _ in in_force], vectors)
    index.vectors.update(zip((lesson.id for lesson, _ in in_force), vectors, strict=True))


def _catch_up_workflows(index: LiveWorkflows, space: Space, scope: Scope, seen: int, state: AgentState) -> None:
    with space.database.read() as connection:
        changed = workflows.changed_since(connection, scope, seen)
    for workflow, _ in changed:
        index.pop(workflow.id, None)
    live = [(workflow, embedding) for workflow, embedding in changed if workflow.status == "live"]
    for (workflow, _), vector in zip(live, _vectors(space, state, live), strict=True):
        index[workflow.id] = (workflow, vector)


def _vectors(
    space: Space, state: AgentState, found: Sequence[tuple[Any, Embedding | None]], *, passages: bool = False
) -> list[Vectors | None]:
    return stored_vectors(space, state, [(record.text, embedding) for record, embedding in found], passages=passages)


def stored_vectors(
    space: Space, state: AgentState, found: Sequence[tuple[str, Embedding | None]], *, passages: bool = False
) -> list[Vectors | None]:
    """The vectors of stored texts. Those that were written with no embedder get theirs now."""
    if space.encoder is None:
        return [None] * len(found)
    if state.embedder and any(embedding and embedding.embedder != state.embedder for _, embedding in found):
        raise EmbedderChangedError("The database is being re-embedded. Try again when that has finished.")
    missing = [text for text, embedding in found if embedding is None]
    fresh = iter(space.encoder.encode_passages(missing) if passages else space.encoder.encode(missing))
    return [
        next(fresh) if embedding is None else unpack(embedding) if passages else unpack(embedding)[0]
        for _, embedding in found
    ]


MEMORIES = Kind("memories", lambda space: Index(), _catch_up_memories, lambda index: index.rows > 2 * len(index))
LESSONS = Kind("lessons", lambda space: Lessons(), _catch_up_lessons)
WORKFLOWS = Kind("workflows", lambda space: LiveWorkflows(), _catch_up_workflows)
