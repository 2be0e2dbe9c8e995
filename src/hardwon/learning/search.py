"""Search a scope's memories."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import product

from hardwon.learning import indexes
from hardwon.learning.space import Space
from hardwon.recall import ranking
from hardwon.recall.embedder import Vectors
from hardwon.recall.filters import Filter
from hardwon.records import inputs
from hardwon.records.identity import Scope, now
from hardwon.records.memories import Hit, Memory
from hardwon.store.agents import AgentState


def search(space: Space, scope: Scope, query: str, keep: Filter, *, limit: int, min_score: float) -> list[Hit]:
    if not inputs.text(query, "query", allow_empty=True).strip():
        return []
    vector = space.embed(query)
    return best(space, scope.user, query, vector, space.state(vector), keep=keep, limit=limit, min_score=min_score)


def best(
    space: Space,
    user: str | None,
    query: str,
    vector: Vectors | None,
    state: AgentState,
    *,
    keep: Filter,
    limit: int,
    min_score: float,
) -> list[Hit]:
    with indexes.current(space, indexes.MEMORIES, user, state) as found:
        return ranking.search(found, query, vector, limit=limit, keep=keep, min_score=min_score)


def rank(
    space: Space, scope: Scope, query: str, any_of: Sequence[Filter], *, limit: int, own_only: bool = False
) -> list[tuple[Memory, float]]:
    """Those that pass any of the filters, best first, however little they have to do with the query."""
    vector = space.embed(inputs.text(query, "query"))
    with indexes.current(space, indexes.MEMORIES, scope.user, space.state(vector)) as found:
        found = found[-1:] if own_only else found
        hits = (hit for keep in any_of for hit in ranking.search(found, query, vector, limit=limit, keep=keep))
        ranked: dict[str, tuple[Memory, float]] = {hit.id: (hit, hit.score) for hit in hits}
        # A search leaves out what shares no word with the query when there is no embedder.
        for index, keep in product(found, any_of) if len(ranked) < limit else ():
            for row in (index.living(now()) & index.accepted_by(keep)).nonzero()[0].tolist():
                ranked.setdefault(index.memories[row].id, (index.memories[row], 0.0))
    return nlargest(limit, ranked.values(), key=lambda pair: (pair[1], pair[0].importance, pair[0].at, pair[0].id))
