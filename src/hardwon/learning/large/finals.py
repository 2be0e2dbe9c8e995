"""Search scopes of which some have a shelf: gather finalists from each, and rank them as a small scope is ranked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hardwon.learning import indexes
from hardwon.learning.large import upkeep
from hardwon.learning.space import Space
from hardwon.recall import ranking
from hardwon.recall.dates import asks_when
from hardwon.recall.embedder import Vectors
from hardwon.recall.evidence import Corpus, read_query
from hardwon.recall.filters import Filter
from hardwon.recall.index import Index
from hardwon.recall.shortlist import Sieve
from hardwon.recall.words import all_terms, terms
from hardwon.records.identity import now
from hardwon.records.memories import Hit, Memory
from hardwon.store.agents import AgentState
from hardwon.store.nearest import reading
from hardwon.store.nearest.conditions import Condition
from hardwon.store.nearest.shelves import Shelf

_CONTEXT = 2
"""How many turns on either side add to a memory's score."""


class Overtaken(Exception):
    """Finalists were deleted or edited while they were being chosen, and too few are left."""


@dataclass(frozen=True, slots=True)
class Sources:
    """The scopes of one search. A process holds those with no shelf whole, and of the rest what the shelf lacks."""

    space: Space
    user: str | None
    owners: Sequence[str | None]
    shelves: Mapping[str | None, Shelf]
    vector: Vectors | None
    state: AgentState

    @contextmanager
    def held(self) -> Iterator[dict[str | None, Index]]:
        after = {owner: shelf.seen for owner, shelf in self.shelves.items()}
        with indexes.current(self.space, indexes.MEMORIES, self.user, self.state, after) as found:
            by_owner = dict(zip([None, self.user], found, strict=False))
            for owner, index in by_owner.items():
                if len(index) >= upkeep.LARGE and owner not in after and self.space.database.is_postgresql:
                    upkeep.catch_up_soon(self.space, owner, upkeep.embedder_of(self.space, self.vector))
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
            passing = [(index, index.living(now()) & index.accepted_by(keep)) for index in held.values()]
            found = [index.memories[row] for index, mask in passing for row in mask.nonzero()[0].tolist()]
        for shelf in (self.shelves[owner] for owner in self.owners if owner in self.shelves):
            with self.space.database.read() as connection:
                ids = reading.Reader(connection, shelf, None, behind=True).foremost(limit, Condition(keep))
                found += filter(keep.accepts, (it.memory for it in reading.stored(connection, shelf.scope, ids)))
        return found


class _Finals:
    def __init__(self, sources: Sources, query: str, keep: Filter, limit: int) -> None:
        self._sources, self._query, self._keep, self._limit = sources, query, keep, limit
        self._promised = 0
        self._bystanders: set[str] = set()
        """Those that are there for their neighbours' sake, and lack neighbours of their own."""

    def rank(self, shelved: Sequence[Shelf]) -> list[Hit]:
        sources = self._sources
        corpus, finalists = self._choose(shelved)
        with sources.held() as held:
            whole = [index for owner, index in held.items() if owner not in sources.shelves]
            hits = self._search([*whole, *finalists], self._keep, self._limit + len(self._bystanders), corpus)
        hits = [hit for hit in hits if hit.id not in self._bystanders][: self._limit]
        if len(hits) < self._limit <= self._promised:
            raise Overtaken
        return hits

    def _choose(self, shelved: Sequence[Shelf]) -> tuple[Corpus, list[Index]]:
        sources, text = self._sources, self._query
        words = list(dict.fromkeys(terms(text) or all_terms(text)))
        with sources.space.database.read() as connection:
            readers = [
                reading.Reader(connection, shelf, sources.vector, behind=shelf.is_behind(sources.state))
                for shelf in shelved
            ]
            sieves = [Sieve(reader, text, words, asks_when=asks_when(text)) for reader in readers]
            with sources.held() as held:
                here = Corpus.of(list(held.values()))
                counts = {word: here.frequency(word) + sum(it.frequency(word) for it in sieves) for word in words}
                corpus = Corpus(max(here.size + sum(shelf.size for shelf in shelved), 1), counts.__getitem__)
                latest = [self._from_latest(held[shelf.user], corpus) for shelf in shelved]
            if (query := read_query(text, sources.vector, corpus, now())) is None:
                return corpus, []
            found = []
            for shelf, sieve, seeds in zip(shelved, sieves, latest, strict=True):
                shortlist = sieve.shortlist(query, self._keep, self._limit)
                self._promised += len(shortlist.leaders)
                seeds |= {it.id: it.in_session for it in (*shortlist.leaders, *shortlist.yardsticks)}
                turns = [id for id, in_session in seeds.items() if in_session]
                near = reading.neighbours(connection, shelf, turns, 2 * _CONTEXT) if turns else {}
                self._bystanders.update(id for id, steps in near.items() if steps > _CONTEXT and id not in seeds)
                found.append(reading.stored(connection, shelf.scope, seeds.keys() | near))
        finalists = [Index() for _ in found]
        for index, stored in zip(finalists, found, strict=True):
            texts = [(it.memory.text, it.embedding) for it in stored]
            vectors = indexes.stored_vectors(sources.space, sources.state, texts, passages=True)
            index.put([it.memory for it in stored], vectors)
        return corpus, finalists

    def _from_latest(self, latest: Index, corpus: Corpus) -> dict[str, bool]:
        """The finalists among what a shelf still lacks, and whether each is in a session."""
        if not len(latest):
            return {}
        hits = self._search([latest], self._keep, 2 * self._limit, corpus) + self._search([latest], None, 2, corpus)
        return {hit.id: hit.session is not None for hit in hits}

    def _search(self, among: Sequence[Index], keep: Filter | None, limit: int, corpus: Corpus) -> list[Hit]:
        return ranking.search(among, self._query, self._sources.vector, limit=limit, keep=keep, corpus=corpus)
