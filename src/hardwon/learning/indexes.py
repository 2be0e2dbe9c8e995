"""The in-process indexes of a scope. The database is the only truth: each use first catches up with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from hardwon.learning.examples import Precedents
from hardwon.learning.relevance import LessonIndex
from hardwon.learning.space import Space
from hardwon.recall.cache import Entry
from hardwon.recall.embedder import Vectors
from hardwon.recall.embedding import hashed_words, unpack
from hardwon.recall.index import Index
from hardwon.records.errors import EmbedderChangedError
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE, Check, Lesson
from hardwon.records.workflows import Workflow
from hardwon.store import agents, episodes, lessons, memories, rows, workflows
from hardwon.store.agents import AgentState, Source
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


@contextmanager
def current(space: Space, kind: Kind[T], user: str | None, state: AgentState) -> Iterator[list[T]]:
    """The agent-wide index and, with a user, the user's after it."""
    with space.cache.lock((space.tenant, space.agent, kind.source)):
        yield [_caught_up(space, kind, owner, state) for owner in ([None] if user is None else [None, user])]


def detached(lesson: Lesson) -> Lesson:
    """A cached lesson to hand to a caller, who could otherwise change its checks' arguments for everyone."""
    if not lesson.checks:
        return lesson
    return replace(lesson, checks=tuple(Check(check.kind, deepcopy(check.args)) for check in lesson.checks))


def _caught_up(space: Space, kind: Kind[T], user: str | None, state: AgentState) -> T:
    key = (space.tenant, space.agent, kind.source, user)
    entry = space.cache.take(key)
    if entry is None or entry.epoch < state.epoch:
        entry = Entry(kind.create(space), state.epoch)
    revision = getattr(state, kind.source)
    if entry.seen < revision:
        kind.catch_up(entry.index, space, space.scope(user), entry.seen, state)
        entry.seen = revision
    space.cache.put(key, entry, spare=_IN_USE)
    index: T = entry.index
    return index


def _catch_up_memories(index: Index, space: Space, scope: Scope, seen: int, state: AgentState) -> None:
    with space.database.read() as connection:
        removed = agents.removed_since(connection, scope, "memories", seen) if len(index) else []
        changed = memories.changed_since(connection, scope, seen)
    index.remove(removed)
    index.put([memory for memory, _ in changed], _vectors(space, state, changed, passages=True))


def _catch_up_episodes(index: Precedents, space: Space, scope: Scope, seen: int, state: AgentState) -> None:
    with space.database.read() as connection:
        removed = agents.removed_since(connection, scope, "episodes", seen) if len(index) else []
        changed = episodes.judged_since(connection, scope, seen)
    index.remove(removed)
    found = stored_vectors(space, state, [(row.task, rows.embedding_of(row)) for row in changed])
    vectors = [
        hashed_words([row.task])[0] if vector is None else vector for row, vector in zip(changed, found, strict=True)
    ]
    index.put(changed, vectors, reader=scope.user)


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


MEMORIES = Kind("memories", lambda space: Index(), _catch_up_memories)
EPISODES = Kind(
    "episodes", lambda space: Precedents(space.encoder.encode if space.encoder else hashed_words), _catch_up_episodes
)
LESSONS = Kind("lessons", lambda space: Lessons(), _catch_up_lessons)
WORKFLOWS = Kind("workflows", lambda space: LiveWorkflows(), _catch_up_workflows)
