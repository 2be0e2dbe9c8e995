"""The in-process indexes of a scope. The database is the only truth: each use first catches up with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import unpack
from hardwon.records.errors import EmbedderChangedError
from hardwon.records.identity import Scope
from hardwon.records.memories import Embedding
from hardwon.search.cache import Entry
from hardwon.store.tables.agents import AgentState, Source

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
    create: Callable[[AgentEnv], T]
    catch_up: Callable[[T, AgentEnv, Scope, int, AgentState], None]
    is_worn: Callable[[T], bool] = lambda index: False
    """Whether it has so many dead rows that it is better loaded again."""
    shared: bool = True
    """Whether a user also reads the agent-wide index."""


@contextmanager
def current(
    env: AgentEnv, kind: Kind[T], user: str | None, state: AgentState, after: Mapping[str | None, int] | None = None
) -> Iterator[list[T]]:
    """The agent-wide index and, with a user, the user's after it. Of an owner in `after`, only later revisions."""
    after = after or {}
    family = (env.tenant, env.agent, kind.name)
    # The user's index is loaded before the agent's lock is taken, so that the other users need not wait for it.
    with nullcontext() if user is None else env.cache.user_lock(family, user):
        own = [] if user is None else [_caught_up(env, kind, user, state, after.get(user, -1))]
        if own and not kind.shared:
            yield own
            return
        with env.cache.lock(family):
            yield [_caught_up(env, kind, None, state, after.get(None, -1)), *own]


def _caught_up(env: AgentEnv, kind: Kind[T], user: str | None, state: AgentState, after: int) -> T:
    key = (env.tenant, env.agent, kind.name, user)
    entry = env.cache.take(key)
    if entry is None or entry.epoch < state.epoch or entry.after != after:
        entry = Entry(kind.create(env), state.epoch, seen=after, after=after)
    revision = getattr(state, kind.source)
    if entry.seen < revision:
        kind.catch_up(entry.index, env, env.scope(user), entry.seen, state)
        entry.seen = revision
        if kind.is_worn(entry.index):
            return _caught_up(env, kind, user, state, after)
    env.cache.put(key, entry, spare=_IN_USE)
    index: T = entry.index
    return index


def stored_vectors(
    env: AgentEnv, state: AgentState, found: Sequence[tuple[Worded, Embedding | None]], *, passages: bool = False
) -> list[Vectors | None]:
    """The vectors of stored records. Those that were written with no embedder get theirs now."""
    if env.encoder is None:
        return [None] * len(found)
    if state.embedder and any(embedding and embedding.embedder != state.embedder for _, embedding in found):
        raise EmbedderChangedError("The database is being re-embedded. Try again when that has finished.")
    missing = [record.text for record, embedding in found if embedding is None]
    fresh = iter(env.encoder.encode_passages(missing) if passages else env.encoder.encode(missing))
    return [
        next(fresh) if embedding is None else unpack(embedding) if passages else unpack(embedding)[0]
        for _, embedding in found
    ]
