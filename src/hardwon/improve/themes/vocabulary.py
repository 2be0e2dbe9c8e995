"""The words of tasks: to compare tasks by, and to name a group of them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from zlib import crc32

import numpy as np

from hardwon.embedding.embedder import Vectors, unit
from hardwon.english.words import terms
from hardwon.improve.themes.observations import Observation
from hardwon.records.themes import Keyword

_DIMENSIONS = 512
_WEIGHT_OF_WORDS = 0.3
_CENTRING = 0.8
"""How much is taken away of what all tasks share. All of it would leave mere noise when they are of one kind."""
_COURTESIES = frozenset(terms("hi hello hey please thanks thank like need want help get know hoping would one"))
_LETTERS = re.compile(r"[^\W_]+")
_NOT_IN_WORDS = re.compile(r"[\d@/:._-]")
_KEYWORDS = 3
_SIGNS = 6
_MOST_WEIGHED = 100
_SURE = 4
"""How many times as many tasks inside as outside must have a word, for it to be a sign."""


class Vocabulary:
    def __init__(self, observations: Sequence[Observation]) -> None:
        self._observations = observations
        self._terms = [frozenset(terms(it.task)) - _COURTESIES for it in observations]

    def features(self) -> Vectors:
        """One unit vector for each task, of its meaning and its words."""
        words = _centred(self._hashed())
        vectors = [it.vector for it in self._observations if it.vector is not None]
        if len(vectors) < len(words):
            return words
        meanings = _centred(np.array(vectors))
        return np.hstack([math.sqrt(1 - _WEIGHT_OF_WORDS) * meanings, math.sqrt(_WEIGHT_OF_WORDS) * words])

    def keywords(self, inside: Iterable[int], outside: Iterable[int]) -> tuple[Keyword, ...]:
        """The words that most set some tasks apart from others. Each is in at least two different texts, if any is."""
        own, others = self._distinct(inside), self._distinct(outside)
        here, there = self._count(own), self._count(others)
        least = min(2, max(here.values(), default=0))
        lifts = {
            term: share * math.log(share * (len(others) + 1) / (there[term] + 0.5))
            for term, count in sorted(here.items())
            if count >= least and _is_word(term)
            for share in [count / len(own)]
        }
        best = sorted(lifts, key=lambda term: -lifts[term])[:_KEYWORDS]
        return tuple(self._spelt(term, own) for term in best if lifts[term] >= lifts[best[0]] / 4 or term == best[0])

    def signs(self, inside: Iterable[int], outside: Iterable[int], allowed: Callable[[str], bool]) -> list[str]:
        """A few words that between them cover some tasks, and that others seldom have."""
        own = uncovered = self._distinct(inside)
        here, there = self._count(own), self._count(self._distinct(outside))
        common = here.most_common(_MOST_WEIGHED)
        sure = {term for term, count in common if count >= max(2, _SURE * there[term]) and _is_word(term)}
        found: list[str] = []
        while sure and len(found) < _SIGNS:
            reach = self._count(uncovered)
            term = min(sure, key=lambda term: (there[term] - reach[term], -here[term], term))
            sure.remove(term)
            # Once all are covered, a word is worth adding only if it is common among them.
            if (reach[term] or _SURE * here[term] >= len(own)) and allowed(word := self._spelt(term, own).text):
                found.append(word)
                uncovered = [position for position in uncovered if term not in self._terms[position]]
        return found

    def mentioning(self, words: Iterable[str]) -> list[int]:
        wanted = {term for word in words for term in terms(word)}
        return [position for position, found in enumerate(self._terms) if not wanted.isdisjoint(found)]

    def _distinct(self, positions: Iterable[int]) -> list[int]:
        return list({self._observations[position].task: position for position in positions}.values())

    def _count(self, positions: Iterable[int]) -> Counter[str]:
        return Counter(term for position in positions for term in sorted(self._terms[position]))

    def _spelt(self, term: str, positions: Collection[int]) -> Keyword:
        """A stem as someone wrote it."""
        source = next(self._observations[position] for position in positions if term in self._terms[position])
        words = _LETTERS.findall(source.task.lower())
        return Keyword(next((word for word in words if terms(word) == [term]), term), source.id)

    def _hashed(self) -> Vectors:
        counts = self._count(self._distinct(range(len(self._terms))))
        total = max(counts.values(), default=0) + len(self._terms)
        # A word of one task alone joins it to nothing, and would only drown the words that do.
        slots = {
            term: (digest % _DIMENSIONS, math.log(total / count) * (1 if digest >> 31 else -1) * min(count / 3, 1))
            for term, count in counts.items()
            for digest in [crc32(term.encode())]
        }
        vectors = np.zeros((len(self._terms), _DIMENSIONS), np.float32)
        for vector, found in zip(vectors, self._terms, strict=True):
            for slot, weight in map(slots.__getitem__, found):
                vector[slot] += weight
        return unit(vectors)


def _centred(vectors: Vectors) -> Vectors:
    return unit(vectors - _CENTRING * vectors.mean(axis=0))


def _is_word(term: str) -> bool:
    """Not a number, an id or an address."""
    return not _NOT_IN_WORDS.search(term)
