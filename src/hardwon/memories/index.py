"""Keep the in-process index of a scope's memories up to date."""

from collections.abc import Sequence

from hardwon.agent_env import AgentEnv
from hardwon.indexes import Kind, stored_vectors
from hardwon.records.errors import StoreError
from hardwon.records.identity import Scope
from hardwon.search.index import Index
from hardwon.search.search_rows import RECIPE, make_search_rows
from hardwon.store.tables import agents, memories, rows, search_rows
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.search_rows import Format, SearchRows


def _catch_up(index: Index, env: AgentEnv, scope: Scope, seen: int, state: AgentState) -> None:
    by_meaning = env.encoder is not None
    # While no vector is stored there is no embedder to name, and no search row will do for a search by meaning.
    make = Format(RECIPE, (state.embedder or "") if by_meaning else None)
    with env.database.read() as connection:
        news = search_rows.since(connection, scope, seen, make)
    unindexed = []
    if not news.complete or (news.removals and len(index)):
        with env.database.snapshot() as connection:
            index.remove(agents.removed_since(connection, scope, "memories", seen) if len(index) else [])
            news = search_rows.since(connection, scope, seen, make)
            unindexed = [] if news.complete else memories.without_search_rows(connection, scope, seen, make)
    index.load(news.search_rows, with_vectors=by_meaning)
    saving = make.embedder != ""
    for chunk in rows.chunked(unindexed):
        vectors = stored_vectors(env, state, [(memory, embedding) for memory, embedding, _ in chunk], passages=True)
        index.load(made := make_search_rows([memory for memory, _, _ in chunk], vectors))
        saving = saving and _save_search_rows(env, made, [revision for _, _, revision in chunk], make)


def _save_search_rows(env: AgentEnv, made: SearchRows, revisions: Sequence[int], make: Format) -> bool:
    """For the next process. A search does not depend on it: the database may be busy, full or read-only."""
    try:
        with env.database.write(durable=False, wait=False) as connection:
            search_rows.replace(connection, env.scope(), made, revisions, make)
    except StoreError:
        return False
    return True


MEMORIES = Kind("memories", "memories", lambda env: Index(), _catch_up, lambda index: index.rows > 2 * len(index))
