"""Choose from a database index the few memories that could lead a ranking, reading as little of it as possible.

The passages nearest in meaning set a bar. The exact worth of each memory's words is known from the index, so
only those whose words could lift them over the bar are looked up. The estimates leave out a memory's
neighbours; the ranking then scores the chosen memories themselves.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hardwon.english.periods import asks_when
from hardwon.records.filters import Filter
from hardwon.search import scoring
from hardwon.search.columns import Mask, Rows, Scores
from hardwon.search.evidence import Query, terms_asked
from hardwon.search.postings import MOST_COUNTED, SAYS_WHEN, number_of, pack_terms, said_by, unpack_terms
from hardwon.store.queries.nearest.conditions import Condition
from hardwon.store.queries.nearest.db_indexes import MOST_DIMENSIONS
from hardwon.store.queries.nearest.reading import Candidate, Reader
from hardwon.store.queries.nearest.writing import STRENGTH_BITS

# Chosen on other queries than those that benchmarks/hnsw.py reports.
_NARROWEST, _WIDEST = 40, 1_000
_LOOKUPS_PER_NEAREST = 10
_DOUBT = 0.01
"""How far an estimate may be off."""
_SPARE = 10
_STRONGEST = (1 << STRENGTH_BITS) - 1
_STRENGTHS = np.linspace(2 / 3, 1, _STRONGEST + 1, dtype=np.float32)

_Estimate = tuple[Scores, NDArray[np.float64], Mask, scoring.Times]
"""For each candidate: its evidence, its standing, whether it passes, and its time."""


def strengths(text: str) -> dict[int, int]:
    """What a database index keeps of a text's terms."""
    packed, _, length = pack_terms(text)
    by_count = _grades(length)
    return {number: by_count[count] for number, count in unpack_terms(packed).items()} | {number_of(_whole(text)): 0}


@lru_cache(maxsize=1_024)
def _grades(length: int) -> dict[int, int]:
    """For each count of a term in a text of this length, the place of the nearest of the strengths."""
    counts = np.arange(1, MOST_COUNTED + 1, dtype=np.float32)
    exact = scoring.strength(counts, scoring.dilution(np.full_like(counts, length)))
    return dict(enumerate(np.abs(exact[:, None] - _STRENGTHS).argmin(axis=1).tolist(), 1))


def _whole(text: str) -> str:
    """The mark on a memory with this very text."""
    return f"is {text.strip()}"


@dataclass(frozen=True, slots=True)
class Shortlist:
    leaders: Sequence[Candidate]
    """They pass the filter."""
    references: Sequence[Candidate]
    """The ranking counts age from one of these, whether it passes or not."""


class Shortlister:
    """One query's way through one database index."""

    def __init__(self, reader: Reader, text: str) -> None:
        self._reader, self._whole = reader, _whole(text)
        terms = terms_asked(text)
        wanted = [*terms, *map(said_by, terms), self._whole, *([SAYS_WHEN] if asks_when(text) else [])]
        numbers = {term: number_of(term) for term in wanted}
        found = reader.entries(numbers.values())
        self._entries = {term: found[number] for term, number in numbers.items() if number in found}

    def frequency(self, term: str) -> int:
        return len(self._entries.get(term, ()))

    def shortlist(self, query: Query, keep: Filter, limit: int) -> Shortlist:
        pool = _Pool(query, self._entries, self._whole)
        self._gather(pool, Condition(keep), limit)
        if query.periods:
            self._gather(pool, Condition(keep, scoring.within_reach(query.periods)), limit)
        return pool.shortlist(limit)

    def _gather(self, pool: "_Pool", keep: Condition, limit: int) -> None:
        """Look further and further until enough pass the filter, and in the end at all that do."""
        reader, width = self._reader, max(_NARROWEST, min(2 * limit, _WIDEST))
        while width <= _WIDEST:
            lookups = _LOOKUPS_PER_NEAREST * width
            if pool.query.vector is None:
                slots = pool.wordiest(lookups)
                passing = pool.add(reader.in_slots(slots, keep))
                if len(slots) < lookups or passing >= limit:
                    return
            else:
                passing = pool.add(near := reader.nearest(width, keep))
                # Any memory that was not among these is further off, and needs words or standing to make up for it.
                gap = pool.lead(min((candidate.cosine for candidate in near), default=0), limit)
                if slots := pool.wordiest(lookups, worth=gap, unseen=True):
                    pool.add(reader.in_slots(slots, keep))
                if passing >= limit and (gap >= 0 or width > 2 * max(limit, _NARROWEST)):
                    return
            width *= max(3, math.ceil(2 * limit / max(passing, 0.5)))
        most = _LOOKUPS_PER_NEAREST * max(_NARROWEST, limit)
        pool.add(reader.passing(most, pool.wordiest(None), keep))


class _Pool:
    """The candidates so far, and what each slot of the database index gains from words."""

    def __init__(self, query: Query, entries: dict[str, NDArray[np.uint32]], whole: str) -> None:
        self.query = query
        self._found: dict[int, Candidate] = {}
        self._estimated: _Estimate | None = None
        terms = list(query.weights.keys() & entries.keys())
        packed = np.concatenate([np.empty(0, np.uint32), *map(entries.__getitem__, terms)])
        weights = np.array([query.weights[term] for term in terms], np.float32)
        self._weights = weights.repeat([len(entries[term]) for term in terms])
        self._holders = (packed >> STRENGTH_BITS).astype(np.intp)
        # The last place is for the slots beyond, which hold none of the terms.
        last = max((int(held.max()) for held in entries.values()), default=0) >> STRENGTH_BITS
        self._words = np.zeros(last + 2, np.float32)
        np.add.at(self._words, self._holders, self._weights * _STRENGTHS.take(packed & _STRONGEST))
        if whole in entries:
            self._words[entries[whole] >> STRENGTH_BITS] = scoring.EXACT
        self._cues: Scores | None = None
        speakers = entries.keys() & map(said_by, query.weights)
        if speakers or SAYS_WHEN in entries:
            self._cues = np.zeros_like(self._words)
            for mark in speakers:
                self._cues[entries[mark] >> STRENGTH_BITS] = scoring.SPEAKER
            if SAYS_WHEN in entries:
                self._cues[entries[SAYS_WHEN] >> STRENGTH_BITS] += scoring.TELLS_WHEN

    def add(self, candidates: Iterable[Candidate]) -> int:
        """Return how many memories among them pass."""
        passing, self._estimated = set(), None
        for new in candidates:
            if new.passes:
                passing.add(new.slot)
            if (old := self._found.setdefault(new.slot, new)) is not new:
                self._found[new.slot] = new._replace(cosine=max(old.cosine, new.cosine), passes=old.passes | new.passes)
        return len(passing)

    def wordiest(self, count: int | None, *, worth: float = 0, unseen: bool = False) -> list[int]:
        """The slots whose words can add more than this, the most first, and of equals the latest."""
        most = self._words if self._cues is None else self._words + self._cues / scoring.WORDS
        wanted = most > max(worth, 0) / scoring.WORDS
        if unseen:
            wanted[self._places(list(self._found))] = False
        slots = np.flatnonzero(wanted)
        if self.query.vector is None:
            slots = slots[self._words[slots] > 0]
        if count is not None and len(slots) > count:
            slots = slots[most[slots] >= np.partition(most[slots], -count)[-count]]
        ordered: list[int] = slots[np.argsort(most[slots], kind="stable")[::-1][:count]].tolist()
        return ordered

    def lead(self, cosine: float, limit: int) -> float:
        """By how much the last of the leaders beats a memory with this cosine, no words and the best standing seen."""
        evidence, standing, passes, _ = self._estimate()
        if passes.sum() < limit:
            return math.inf
        return float(np.sort((evidence + standing)[passes])[-limit] - cosine - standing.max())

    def shortlist(self, limit: int) -> Shortlist:
        if not (found := list(self._found.values())):
            return Shortlist((), ())
        evidence, standing, passes, at = self._estimate()
        worth = (evidence + standing)[passes]
        order = np.lexsort((at[passes], worth))[::-1]
        passing = list(compress(found, passes))
        leaders = [passing[place] for place in order[: 2 * limit + _SPARE].tolist()]
        folded = self.query.vector is not None and len(self.query.vector) > MOST_DIMENSIONS
        if len(leaders) > limit and not folded and not any(leader.in_session for leader in leaders):
            leaders = leaders[: min(limit + _SPARE, int((worth >= worth[order[limit - 1]] - _DOUBT).sum()))]
        # Which of them it is depends on the best match in the search's other scope.
        best_first = np.argsort(-evidence)[: np.count_nonzero(evidence >= evidence.max() - scoring.CONTENDING - _DOUBT)]
        _, newer = np.unique(np.maximum.accumulate(at[best_first]), return_index=True)
        return Shortlist(leaders, [found[place] for place in best_first[newer].tolist()])

    def _estimate(self) -> _Estimate:
        if self._estimated:
            return self._estimated
        figures = [(it.slot, it.importance, it.at, it.cosine, it.passes) for it in self._found.values()]
        slots, importance, seconds, cosines, passes = np.array(figures, np.float64).reshape(-1, 5).T
        places, at = self._places(slots), (seconds * 1e6).astype(np.int64)
        words = self._words[places]
        meaning = scoring.meaning_of(words) if self.query.vector is None else cosines.astype(np.float32)
        share = np.zeros_like(words)
        if (meaning < scoring.AGREES_IN_FULL).any():
            matched = np.zeros_like(self._words)
            np.add.at(matched, self._holders, self._weights)
            share = matched[places] / self.query.full_weight
        cues = np.zeros_like(words) if self._cues is None else self._cues[places]
        evidence = scoring.evidence(
            meaning=meaning, words=words, share=share, context=cues, at=at, periods=self.query.periods
        )
        newest = at[evidence >= evidence.max() - scoring.CONTENDING].max() if figures else 0
        self._estimated = evidence, scoring.standing(importance, at, newest), passes > 0, at
        return self._estimated

    def _places(self, slots: Sequence[int] | NDArray[np.float64]) -> Rows:
        return np.minimum(slots, len(self._words) - 1).astype(np.intp)
