"""Search a scope's memories."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from heapq import nlargest
from typing import TypeVar

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.memories.large import catalogue
from hardwon.memories.large.searching import ChangedMeanwhile, Sources
from hardwon.memories.large.upkeep import ready_db_indexes
from hardwon.records import inputs
from hardwon.records.errors import StoreError
from hardwon.records.filters import Filter
from hardwon.records.identity import Scope
from hardwon.records.memories import Hit, Memory
from hardwon.store.tables.agents import AgentState

T = TypeVar("T")
_TRIES = 3


def search(
    env: AgentEnv, scope: Scope, query: str, keep: Filter, *, limit: int, min_score: float, rerank: bool = False
) -> list[Hit]:
    if not (query := inputs.query(query, allow_empty=True)).strip():
        return []
    vector = env.embed(query)
    if not rerank:
        return best(env, scope.user, query, vector, env.state(vector), keep=keep, limit=limit, min_score=min_score)
    from hardwon.search.reranking import candidates_for, reranked

    hits = best(env, scope.user, query, vector, env.state(vector), keep=keep, limit=candidates_for(limit), min_score=0)
    return [hit for hit in reranked(query, hits)[:limit] if hit.score >= min_score]


def best(
    env: AgentEnv,
    user: str | None,
    query: str,
    vector: Vectors | None,
    state: AgentState,
    *,
    keep: Filter,
    limit: int,
    min_score: float,
) -> list[Hit]:
    return _ask(env, user, vector, state, lambda it: it.search(query, keep, limit=limit, min_score=min_score))


def rank(
    env: AgentEnv, scope: Scope, query: str, any_of: Sequence[Filter], *, limit: int, own_only: bool = False
) -> list[tuple[Memory, float]]:
    """Those that pass any of the filters, best first, however little they have to do with the query."""

    def gather(sources: Sources) -> dict[str, tuple[Memory, float]]:
        sources = replace(sources, owners=[scope.user]) if own_only else sources
        hits = (hit for keep in any_of for hit in sources.search(query, keep, limit=limit))
        ranked: dict[str, tuple[Memory, float]] = {hit.id: (hit, hit.score) for hit in hits}
        # A search leaves out what shares no word with the query when there is no embedder.
        for keep in any_of if len(ranked) < limit else ():
            ranked = {memory.id: (memory, 0.0) for memory in sources.foremost(keep, limit=limit)} | ranked
        return ranked

    vector = env.embed(query := inputs.query(query))
    ranked = _ask(env, scope.user, vector, env.state(vector), gather)
    return nlargest(limit, ranked.values(), key=lambda pair: (pair[1], pair[0].importance, pair[0].at, pair[0].id))


def _ask(
    env: AgentEnv, user: str | None, vector: Vectors | None, state: AgentState, question: Callable[[Sources], T]
) -> T:
    """A database index is read without a lock, so the question is put again if it or its candidates have gone."""
    owners = [None] if user is None else [None, user]
    for _ in range(_TRIES):
        db_indexes = ready_db_indexes(env, user, vector, state)
        try:
            return question(Sources(env, user, owners, db_indexes, vector, state))
        except ChangedMeanwhile:
            pass
        except StoreError:
            catalogue.forget(env)
            names = {db_index.name for db_index in db_indexes.values()}
            if not names or names <= {
                db_index.name for db_index in ready_db_indexes(env, user, vector, state).values()
            }:
                raise
        state = env.state(vector)
    return question(Sources(env, user, owners, {}, vector, state))
