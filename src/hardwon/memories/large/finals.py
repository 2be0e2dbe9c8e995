"""Search scopes of which some have a shelf: gather finalists from each, and rank them as a small scope is ranked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.memories.index import MEMORIES
from hardwon.memories.large import upkeep
from hardwon.records.identity import now
from hardwon.records.memories import Hit, Memory
from hardwon.search import ranking
from hardwon.search.evidence import Corpus, Query, read_query, terms_asked
from hardwon.search.filters import Filter
from hardwon.search.index import Index
from hardwon.search.shortlist import Shortlist, Sieve
from hardwon.store.queries.nearest import reading
from hardwon.store.queries.nearest.conditions import Condition
from hardwon.store.queries.nearest.shelves import Shelf
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.cards import Cards

_CONTEXT = 2
"""How many turns on either side add to a memory's score."""


class Overtaken(Exception):
    """Finalists were deleted or edited while they were being chosen, and too few are left."""


@dataclass(frozen=True, slots=True)
class Sources:
    """The scopes of one search. A process holds those with no shelf whole, and of the rest what the shelf lacks."""

    env: AgentEnv
    user: str | None
    owners: Sequence[str | None]
    shelves: Mapping[str | None, Shelf]
    vector: Vectors | None
    state: AgentState

    @contextmanager
    def held(self) -> Iterator[dict[str | None, Index]]:
        after = {owner: shelf.seen for owner, shelf in self.shelves.items()}
        with indexes.current(self.env, MEMORIES, self.user, self.state, after) as found:
            by_owner = dict(zip([None, self.user], found, strict=False))
            for owner, index in by_owner.items():
                if len(index) >= upkeep.LARGE and owner not in after and self.env.database.is_postgresql:
                    upkeep.catch_up_soon(self.env, owner, upkeep.embedder_of(self.env, self.vector))
            yield {owner: by_owner[owner] for owner in self.owners}

    def search(self, query: str, keep: Filter, *, limit: int, min_score: float = 0.0) -> list[Hit]:
        """With no embedder, only memories that share a word with the query."""
        shelved = [self.shelves[owner] for owner in self.owners if owner in self.shelves]
        if not shelved or limit <= 0:
            with self.held() as held:
                found = list(held.values())
                return ranking.search(found, query, self.vector, limit=limit, keep=keep, min_score=min_score)
        finals = _Finals(self, query, keep, limit)
        return [hit for hit in finals.rank(shelved) if hit.score >= min_score]

    def foremost(self, keep: Filter, *, limit: int) -> list[Memory]:
        """Memories that pass, whatever they say: at least the `limit` most important, and of equals the newest."""
        with self.held() as held:
            found = [memory for index in held.values() for memory in ranking.foremost(index, keep, limit=limit)]
        for shelf in (self.shelves[owner] for owner in self.owners if owner in self.shelves):
            with self.env.database.read() as connection:
                ids = reading.Reader(connection, shelf, None, self.state).foremost(limit, Condition(keep))
                found += filter(keep.accepts, (it.memory for it in reading.stored(connection, shelf.scope, ids)))
        return found


class _Finals:
    def __init__(self, sources: Sources, text: str, keep: Filter, limit: int) -> None:
        self._sources, self._text, self._keep, self._limit = sources, text, keep, limit
        self._promised = 0
        self._bystanders: set[str] = set()
        """Those that are there for their neighbours' sake, and lack neighbours of their own."""

    def rank(self, shelved: Sequence[Shelf]) -> list[Hit]:
        sources, text = self._sources, self._text
        with sources.env.database.read() as connection:
            sieves = [Sieve(reading.Reader(connection, it, sources.vector, sources.state), text) for it in shelved]
            with sources.held() as held:
                here = Corpus.of(list(held.values()))
                frequencies = [here.frequency, *(sieve.frequency for sieve in sieves)]
                counts = {term: sum(frequency(term) for frequency in frequencies) for term in terms_asked(text)}
                corpus = Corpus(here.size + sum(shelf.size for shelf in shelved), counts.__getitem__)
                if (query := read_query(text, sources.vector, corpus, now())) is None:
                    return []
                latest = [self._from_latest(held[shelf.user], query) for shelf in shelved]
            found = [
                self._fetch(connection, shelf, sieve.shortlist(query, self._keep, self._limit), seeds)
                for shelf, sieve, seeds in zip(shelved, sieves, latest, strict=True)
            ]
        finalists = [self._index(cards, uncarded) for cards, uncarded in found]
        with sources.held() as held:
            whole = [index for owner, index in held.items() if owner not in sources.shelves]
            hits = ranking.rank([*whole, *finalists], query, keep=self._keep, limit=self._limit + len(self._bystanders))
        hits = [hit for hit in hits if hit.id not in self._bystanders][: self._limit]
        if len(hits) < self._limit <= self._promised:
            raise Overtaken
        return hits

    def _from_latest(self, latest: Index, query: Query) -> dict[str, bool]:
        """The finalists among what a shelf still lacks, and whether each is in a session."""
        leaders = ranking.rank([latest], query, keep=self._keep, limit=2 * self._limit)
        return {hit.id: hit.session is not None for hit in (*leaders, *ranking.rank([latest], query, limit=2))}

    def _fetch(
        self, connection: Connection, shelf: Shelf, shortlist: Shortlist, latest: Mapping[str, bool]
    ) -> tuple[Cards, list[reading.Stored]]:
        """The finalists and their neighbours as they are now. Some may have no card, as after a move."""
        self._promised += len(shortlist.leaders)
        seeds = {it.id: it.in_session for it in (*shortlist.leaders, *shortlist.yardsticks)} | dict(latest)
        turns = [id for id, in_session in seeds.items() if in_session]
        near = reading.neighbours(connection, shelf, turns, 2 * _CONTEXT) if turns else {}
        self._bystanders.update(id for id, steps in near.items() if steps > _CONTEXT and id not in seeds)
        cards = reading.cards(connection, shelf, wanted := seeds.keys() | near)
        uncarded = wanted.difference(cards.id)
        return cards, reading.stored(connection, shelf.scope, uncarded) if uncarded else []

    def _index(self, cards: Cards, uncarded: Sequence[reading.Stored]) -> Index:
        sources, index = self._sources, Index()
        index.load(cards, with_vectors=sources.vector is not None)
        if uncarded:
            found = [(it.memory, it.embedding) for it in uncarded]
            vectors = indexes.stored_vectors(sources.env, sources.state, found, passages=True)
            index.put([it.memory for it in uncarded], vectors)
        return index
