"""Weigh how well each row of an index answers a query."""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from hardwon.embedding.embedder import Vectors
from hardwon.english.periods import Period, asks_when, named_periods
from hardwon.english.words import all_terms, terms
from hardwon.search import scoring
from hardwon.search.columns import Mask, Rows, Scores
from hardwon.search.dialogue import Dialogue
from hardwon.search.index import NO_ROW, Index
from hardwon.search.postings import SAYS_WHEN, said_by

# In the units of scoring.py, and fitted with its weights.
_NEARBY_MEANING = 0.65
_TURN_LENGTH = 0.07
_NO_SPEAKER = 0.5
# The share of a word's weight that goes to the turns two before, one before, two after and one after its own.
_NEARBY_WORDS = (0.5, 0.7, 0.75, 0.95)

_MOST_TERMS = 24
_USUAL_QUERY_RARITY = 12.0
# In a store of a few memories every word would look common, so count as if there were this many more without it.
_UNSEEN_MEMORIES = 30


@dataclass(frozen=True, kw_only=True, slots=True)
class Query:
    text: str
    now: datetime
    among: int
    """How many memories the search is over."""
    vector: Vectors | None
    weights: Mapping[str, float]
    """For the query's rarest terms among those that some memory holds."""
    full_weight: float
    """Of all its terms."""
    periods: Sequence[Period]
    asks_when: bool


@dataclass(frozen=True, slots=True)
class Corpus:
    """All the memories that a search is over, by which a word's rarity is judged."""

    size: int
    frequency: Callable[[str], int]
    """How many hold a term."""

    @classmethod
    def of(cls, indexes: Sequence[Index]) -> "Corpus":
        return cls(sum(map(len, indexes)), lambda term: sum(index.postings.frequency(term) for index in indexes))


def terms_asked(text: str) -> list[str]:
    """Stop words count only in a query that has no others."""
    return list(dict.fromkeys(terms(text) or all_terms(text)))


def read_query(text: str, vector: Vectors | None, corpus: Corpus, now: datetime) -> Query | None:
    """None if the text has no words."""
    if not (distinct := terms_asked(text)):
        return None
    memories = corpus.size + _UNSEEN_MEMORIES
    frequency = {term: corpus.frequency(term) for term in distinct}
    rarity = {term: math.log(memories / (count + 0.5)) for term, count in frequency.items()}
    # Halfway between the share of the query that is matched and the amount: long queries are seldom matched whole.
    whole = (sum(rarity.values()) + _USUAL_QUERY_RARITY) / 2
    rarest = heapq.nlargest(_MOST_TERMS, filter(frequency.get, distinct), key=rarity.__getitem__)
    return Query(
        text=text,
        now=now,
        among=max(corpus.size, 1),
        vector=vector,
        weights={term: rarity[term] / whole for term in rarest},
        full_weight=sum(rarity.values()) / whole,
        periods=named_periods(text, now),
        asks_when=asks_when(text),
    )


def weigh(index: Index, query: Query) -> tuple[Scores, Mask]:
    """The evidence for each row, and which rows may be returned."""
    living = index.living(query.now)
    hidden = np.flatnonzero(~living)
    shown = living if len(hidden) else None
    matches = [(weight, *_matches(index, term, shown)) for term, weight in query.weights.items()]
    words, share = np.zeros((2, index.rows), np.float32)
    for weight, rows, strength in matches:
        np.add.at(words, rows, weight * strength)
        np.add.at(share, rows, np.float32(weight / query.full_weight))
    if query.vector is None:
        meaning, found = scoring.meaning_of(words), words > 0
    else:
        meaning, found = index.vectors.cosines(query.vector), living
        meaning[hidden] = 0
    context, is_asked_about = _cues(index, query)
    if index.has_sessions:
        context += _from_neighbours(index, meaning, matches)
    evidence = scoring.evidence(
        meaning=meaning, words=words, share=share, context=context, at=index.at.values, periods=query.periods
    )
    if index.has_sessions and (dialogue := index.derived(Dialogue.of)):
        evidence[hidden] = 0
        evidence += scoring.related(meaning) * dialogue.gain(evidence, meaning, is_asked_about)
    evidence[index.with_text(query.text)] = scoring.EXACT
    evidence[hidden if found is living else ~found] = -np.inf
    return evidence, found


def _matches(index: Index, term: str, living: Mask | None) -> tuple[Rows, Scores]:
    """The rows with a term, and how much it says of each."""
    rows, counts = index.postings.find(term)
    if living is not None:
        shown = living.take(rows)
        rows, counts = rows[shown], counts[shown]
    return rows, scoring.strength(counts.astype(np.float32), index.derived(_dilution).take(rows))


def _dilution(index: Index) -> Scores:
    return scoring.dilution(index.length.values)


def _cues(index: Index, query: Query) -> tuple[Scores, Mask]:
    """With the rows whose speaker the query names."""
    cues = np.zeros(index.rows, np.float32)
    speakers = [it for it in query.weights if index.postings.frequency(said_by(it))]
    for name in speakers:
        cues[index.postings.find(said_by(name))[0]] = scoring.SPEAKER
    is_asked_about = cues > 0
    # What is noted about someone counts as much as what they said.
    for name in speakers:
        rows = index.postings.find(name)[0]
        cues[rows[~index.has_speaker.values[rows]]] = scoring.SPEAKER
    if query.asks_when:
        cues[index.postings.find(SAYS_WHEN)[0]] += scoring.TELLS_WHEN
    return cues, is_asked_about


@dataclass(frozen=True, slots=True)
class _Turns:
    """What does not depend on the query."""

    previous: Rows
    """With one more slot, as `following` has, which NO_ROW (-1) reads and writes."""
    following: Rows
    substance: Scores
    trust: Scores

    @classmethod
    def of(cls, index: Index) -> "_Turns":
        previous, following = index.previous.values, index.next.values
        return cls(
            np.append(previous, NO_ROW),
            np.append(following, NO_ROW),
            # The longer turns of a conversation carry its facts; the short ones are mostly greetings and nods.
            substance=_TURN_LENGTH * np.log(index.length.values.clip(12, 40) / 12) * (previous != following),
            # A session whose memories name no speaker may be a list of separate facts, not a dialogue.
            trust=np.where(index.has_speaker.values, np.float32(1), np.float32(_NO_SPEAKER)),
        )


def _from_neighbours(index: Index, meaning: Scores, matches: Sequence[tuple[float, Rows, Scores]]) -> Scores:
    """What a turn gains from the two before and the two after it: an answer seldom repeats the question's words."""
    turns = index.derived(_Turns.of)
    previous, following = turns.previous, turns.following
    own = np.append(meaning, np.float32(0))
    gain = own.copy()
    for _ in range(2):
        earlier, later = gain.take(previous, mode="wrap"), gain.take(following, mode="wrap")
        np.maximum(gain, np.maximum(earlier, later, out=earlier), out=gain)
    gain -= own
    gain *= _NEARBY_MEANING

    lent = np.empty_like(gain)
    for weight, rows, strength in matches:
        before, after = previous.take(rows), following.take(rows)
        lent.fill(0)
        worth = scoring.WORDS * weight * strength
        # The shares ascend, so a turn near several matches keeps the nearest.
        nearby = previous.take(before), before, following.take(after), after
        for near, share in zip(nearby, _NEARBY_WORDS, strict=True):
            lent[near] = share * worth
        lent[rows] = 0
        gain += lent

    gained: Scores = gain[:-1]
    gained += turns.substance
    gained *= turns.trust
    return gained
