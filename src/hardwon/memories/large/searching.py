"""Search scopes of which some have a database index: gather candidates from each, and rank them as usual."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.memories.index import MEMORIES
from hardwon.memories.large import upkeep
from hardwon.records.filters import Filter
from hardwon.records.identity import now
from hardwon.records.memories import Hit, Memory
from hardwon.search import ranking
from hardwon.search.evidence import Corpus, Query, read_query, terms_asked
from hardwon.search.index import Index
from hardwon.search.shortlist import Shortlist, Shortlister
from hardwon.store.queries.nearest import reading
from hardwon.store.queries.nearest.conditions import Condition
from hardwon.store.queries.nearest.db_indexes import DbIndex
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.search_rows import SearchRows

_CONTEXT = 2
"""How many turns on either side add to a memory's score."""


class ChangedMeanwhile(Exception):
    """Candidates were deleted or edited while they were being chosen, and too few are left."""


@dataclass(frozen=True, slots=True)
class Sources:
    """The scopes of one search. A process holds what no database index does: a whole scope, or its latest writes."""

    env: AgentEnv
    user: str | None
    owners: Sequence[str | None]
    db_indexes: Mapping[str | None, DbIndex]
    vector: Vectors | None
    state: AgentState

    @contextmanager
    def held(self) -> Iterator[dict[str | None, Index]]:
        after = {owner: db_index.seen for owner, db_index in self.db_indexes.items()}
        with indexes.current(self.env, MEMORIES, self.user, self.state, after) as found:
            by_owner = dict(zip([None, self.user], found, strict=False))
            for owner, index in by_owner.items():
                if len(index) >= upkeep.LARGE and owner not in after and self.env.database.is_postgresql:
                    upkeep.catch_up_soon(self.env, owner, upkeep.embedder_of(self.env, self.vector))
            yield {owner: by_owner[owner] for owner in self.owners}

    def search(self, query: str, keep: Filter, *, limit: int, min_score: float = 0.0) -> list[Hit]:
        """With no embedder, only memories that share a word with the query."""
        in_database = [self.db_indexes[owner] for owner in self.owners if owner in self.db_indexes]
        if not in_database or limit <= 0:
            with self.held() as held:
                found = list(held.values())
                return ranking.search(found, query, self.vector, limit=limit, keep=keep, min_score=min_score)
        search = _Search(self, query, keep, limit)
        return [hit for hit in search.rank(in_database) if hit.score >= min_score]

    def foremost(self, keep: Filter, *, limit: int) -> list[Memory]:
        """Memories that pass, whatever they say: at least the `limit` most important, and of equals the newest."""
        with self.held() as held:
            found = [memory for index in held.values() for memory in ranking.foremost(index, keep, limit=limit)]
        for db_index in (self.db_indexes[owner] for owner in self.owners if owner in self.db_indexes):
            with self.env.database.read() as connection:
                ids = reading.Reader(connection, db_index, None, self.state).foremost(limit, Condition(keep))
                found += filter(keep.accepts, (it.memory for it in reading.stored(connection, db_index.scope, ids)))
        return found


class _Search:
    def __init__(self, sources: Sources, text: str, keep: Filter, limit: int) -> None:
        self._sources, self._text, self._keep, self._limit = sources, text, keep, limit
        self._promised = 0
        self._context_only: set[str] = set()
        """Those that are there for their neighbours' sake, and lack neighbours of their own."""

    def rank(self, in_database: Sequence[DbIndex]) -> list[Hit]:
        sources, text = self._sources, self._text
        with sources.env.database.read() as connection:
            shortlisters = [
                Shortlister(reading.Reader(connection, it, sources.vector, sources.state), text) for it in in_database
            ]
            with sources.held() as held:
                here = Corpus.of(list(held.values()))
                frequencies = [here.frequency, *(shortlister.frequency for shortlister in shortlisters)]
                counts = {term: sum(frequency(term) for frequency in frequencies) for term in terms_asked(text)}
                corpus = Corpus(here.size + sum(db_index.size for db_index in in_database), counts.__getitem__)
                if (query := read_query(text, sources.vector, corpus, now())) is None:
                    return []
                latest = [self._from_latest(held[db_index.user], query) for db_index in in_database]
            found = [
                self._fetch(connection, db_index, shortlister.shortlist(query, self._keep, self._limit), seeds)
                for db_index, shortlister, seeds in zip(in_database, shortlisters, latest, strict=True)
            ]
        candidates = [self._index(search_rows, unindexed) for search_rows, unindexed in found]
        with sources.held() as held:
            whole = [index for owner, index in held.items() if owner not in sources.db_indexes]
            hits = ranking.rank(
                [*whole, *candidates], query, keep=self._keep, limit=self._limit + len(self._context_only)
            )
        hits = [hit for hit in hits if hit.id not in self._context_only][: self._limit]
        if len(hits) < self._limit <= self._promised:
            raise ChangedMeanwhile
        return hits

    def _from_latest(self, latest: Index, query: Query) -> dict[str, bool]:
        """The candidates among what a database index still lacks, and whether each is in a session."""
        leaders = ranking.rank([latest], query, keep=self._keep, limit=2 * self._limit)
        return {hit.id: hit.session is not None for hit in (*leaders, *ranking.rank([latest], query, limit=2))}

    def _fetch(
        self, connection: Connection, db_index: DbIndex, shortlist: Shortlist, latest: Mapping[str, bool]
    ) -> tuple[SearchRows, list[reading.Stored]]:
        """The candidates and their neighbours as they are now. Some may have no search row, as after a move."""
        self._promised += len(shortlist.leaders)
        seeds = {it.id: it.in_session for it in (*shortlist.leaders, *shortlist.references)} | dict(latest)
        turns = [id for id, in_session in seeds.items() if in_session]
        near = reading.neighbours(connection, db_index, turns, 2 * _CONTEXT) if turns else {}
        self._context_only.update(id for id, steps in near.items() if steps > _CONTEXT and id not in seeds)
        search_rows = reading.search_rows(connection, db_index, wanted := seeds.keys() | near)
        unindexed = wanted.difference(search_rows.id)
        return search_rows, reading.stored(connection, db_index.scope, unindexed) if unindexed else []

    def _index(self, search_rows: SearchRows, unindexed: Sequence[reading.Stored]) -> Index:
        sources, index = self._sources, Index(is_whole=False)
        index.load(search_rows, with_vectors=sources.vector is not None)
        if unindexed:
            found = [(it.memory, it.embedding) for it in unindexed]
            vectors = indexes.stored_vectors(sources.env, sources.state, found, passages=True)
            index.put([it.memory for it in unindexed], vectors)
        return index
