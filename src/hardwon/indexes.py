"""The in-process indexes of a scope. The database is the only truth: each use first catches up with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import unpack
from hardwon.records.errors import EmbedderChangedError
from hardwon.records.identity import Scope
from hardwon.search.cache import Entry
from hardwon.space import Space
from hardwon.store.agents import AgentState, Source
from hardwon.store.rows import Embedding

T = TypeVar("T")
# One briefing uses up to eight indexes, and all of them should outlast it.
_IN_USE = 8


class Worded(Protocol):
    @property
    def text(self) -> str: ...


@dataclass(frozen=True, slots=True)
class Kind(Generic[T]):
    name: str
    source: Source
    """The counter that tells of its changes."""
    create: Callable[[Space], T]
    catch_up: Callable[[T, Space, Scope, int, AgentState], None]
    is_worn: Callable[[T], bool] = lambda index: False
    """Whether it has so many dead rows that it is better loaded again."""
    shared: bool = True
    """Whether a user also reads the agent-wide index."""


@contextmanager
def current(
    space: Space, kind: Kind[T], user: str | None, state: AgentState, after: Mapping[str | None, int] | None = None
) -> Iterator[list[T]]:
    """The agent-wide index and, with a user, the user's after it. Of an owner in `after`, only later revisions."""
    after = after or {}
    family = (space.tenant, space.agent, kind.name)
    # The user's index is loaded before the agent's lock is taken, so that the other users need not wait for it.
    with nullcontext() if user is None else space.cache.user_lock(family, user):
        own = [] if user is None else [_caught_up(space, kind, user, state, after.get(user, -1))]
        if own and not kind.shared:
            yield own
            return
        with space.cache.lock(family):
            yield [_caught_up(space, kind, None, state, after.get(None, -1)), *own]


def _caught_up(space: Space, kind: Kind[T], user: str | None, state: AgentState, after: int) -> T:
    key = (space.tenant, space.agent, kind.name, user)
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


def stored_vectors(
    space: Space, state: AgentState, found: Sequence[tuple[Worded, Embedding | None]], *, passages: bool = False
) -> list[Vectors | None]:
    """The vectors of stored records. Those that were written with no embedder get theirs now."""
    if space.encoder is None:
        return [None] * len(found)
    if state.embedder and any(embedding and embedding.embedder != state.embedder for _, embedding in found):
        raise EmbedderChangedError("The database is being re-embedded. Try again when that has finished.")
    missing = [record.text for record, embedding in found if embedding is None]
    fresh = iter(space.encoder.encode_passages(missing) if passages else space.encoder.encode(missing))
    return [
        next(fresh) if embedding is None else unpack(embedding) if passages else unpack(embedding)[0]
        for _, embedding in found
    ]
