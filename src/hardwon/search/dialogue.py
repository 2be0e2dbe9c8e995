"""What a turn of a conversation gains from the talk around it, and from how it is said.

Real chats spread one matter over many short messages, of which few name it. The weights are in the units of
scoring.py. They were fitted on the tuning conversations of benchmarks/locomo.py, whole and cut into single sentences.
"""

from dataclasses import dataclass

import numpy as np

from hardwon.embedding.embedder import unit
from hardwon.english.words import all_terms
from hardwon.search.columns import Mask, Rows, Scores
from hardwon.search.index import NO_ROW, Index

_BEST_NEARBY = 0.35
"""The share of its distance from the best of the five turns on either side that a turn makes up."""
_TOPIC = 0.67
_SMALL_TALK = 0.4
_LENGTH = 0.04
_ABOUT_ONESELF = 0.07
_USUAL_LENGTH = 20
_MOST_SAMPLED = 1_024
_FEW_TURNS = 50


@dataclass(frozen=True, slots=True)
class Dialogue:
    """What does not depend on the query."""

    is_turn: Mask
    steps: tuple[tuple[Rows, ...], tuple[Rows, ...]]
    """The rows 1, 2 and 4 turns back, and those ahead. Each has one more slot, which NO_ROW (-1) reads."""
    around: Scores
    """How many turns `_sum_around` adds up."""
    substance: Scores
    is_about_oneself: Mask

    @classmethod
    def of(cls, index: Index) -> "Dialogue | None":
        is_turn = index.has_speaker.values & (index.previous.values != index.next.values) & index.is_stored
        if not index.is_whole or not is_turn.any():
            return None
        steps = (_doubled(np.append(index.previous.values, NO_ROW)), _doubled(np.append(index.next.values, NO_ROW)))
        is_about_oneself = np.zeros_like(is_turn)
        for term in all_terms("i me my we our"):
            is_about_oneself[index.postings.find(term)[0]] = True
        substance = _LENGTH * np.log(index.length.values.clip(3, 40) / _USUAL_LENGTH) - _small_talk(index, is_turn)
        return cls(is_turn, steps, _sum_around(np.ones(index.rows, np.float32), steps), substance, is_about_oneself)

    def gain(self, evidence: Scores, meaning: Scores, is_asked_about: Mask) -> Scores:
        """`is_asked_about` marks the turns of a speaker whom the query names."""
        best = np.append(evidence, np.float32(0))
        for step in (0, 1, 1):
            best = np.maximum(best, np.maximum(*(best.take(side[step], mode="wrap") for side in self.steps)))
            best[NO_ROW] = 0
        topic = _sum_around(meaning, self.steps) / self.around - meaning[self.is_turn].mean()
        gain: Scores = _BEST_NEARBY * (best[:-1] - evidence) + _TOPIC * topic + self.substance
        gain += np.float32(_ABOUT_ONESELF) * (is_asked_about & self.is_about_oneself)
        return gain * self.is_turn


def _doubled(one: Rows) -> tuple[Rows, ...]:
    two = one.take(one, mode="wrap")
    return one, two, two.take(two, mode="wrap")


def _sum_around(values: Scores, steps: tuple[tuple[Rows, ...], ...]) -> Scores:
    """Over each turn and the seven on either side."""
    total = -values
    for side in steps:
        summed = np.append(values, np.float32(0))
        for step in side:
            summed += summed.take(step, mode="wrap")
        total += summed[:-1]
    return total


def _small_talk(index: Index, is_turn: Mask) -> Scores:
    """A greeting is near the average of all turns, and so near every question that names its speaker."""
    rows = np.flatnonzero(is_turn)
    average = index.vectors.average(rows[:: 1 + len(rows) // _MOST_SAMPLED])
    if average is None:
        return np.zeros(index.rows, np.float32)
    likeness = index.vectors.cosines(unit(average))
    weighed: Scores = (likeness - likeness[rows].mean()) * (_SMALL_TALK * len(rows) / (len(rows) + _FEW_TURNS))
    return weighed
