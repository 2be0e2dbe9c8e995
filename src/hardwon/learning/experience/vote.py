"""Choose an answer by kernel ridge regression on the precedents nearest to a task.

Products are written with `vecdot` and `matvec`, in pieces too small for BLAS to hand to its threads. Those threads spin
after a call, and would slow the embedder, which runs next.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardwon.learning.experience.ledger import Ledger, Phrasing, Rows
from hardwon.learning.experience.meanings import Meanings
from hardwon.recall.embedder import Vectors, unit

# OpenBLAS solves 100 or more equations on its threads.
_NEIGHBOURS = 98
_WORD_SHARE = 0.2
_SHARPNESS = 2.5
_RIDGE = 0.05
_FINALISTS = 6
_OUT_OF_REACH = 0.5
_PROTOTYPE_EXAMPLES = 32
_PROTOTYPE_WEIGHT = 6.0
_PROTOTYPE_HALF_LIFE = 2.5
_SCARCITY_ALLOWANCE = 0.16
_WORDING_WEIGHT = 5.0
_CROWD_PENALTY = 0.05
_CROWD_SIZES = (8, 64)


@dataclass(frozen=True)
class Vote:
    answer: str
    share: float
    """The regression's estimate for the answer: about 1 when the precedents all agree."""
    margin: float
    """Its lead over the next answer."""
    closeness: float
    """The similarity of the nearest precedent with this answer: about 0 when unrelated, 1 when the same."""
    support: int
    """How many of the nearest precedents have this answer."""


class Neighbourhood:
    """The precedents of one ledger, as seen from a task. Rows past the end of `cosines` are not yet known."""

    def __init__(self, ledger: Ledger, cosines: Vectors) -> None:
        self.ledger = ledger
        self._precedents = ledger.precedents(len(cosines))
        self.rows = best_rows(cosines, self._precedents, _NEIGHBOURS)
        self.cosines = cosines[self.rows]

    def rows_answered(self, key: int) -> Rows:
        return np.flatnonzero((self.ledger.answer_keys[: len(self._precedents)] == key) & self._precedents)


def best_rows(cosines: Vectors, allowed: NDArray[np.bool_], limit: int) -> Rows:
    """The allowed rows with the highest cosines, best first, and the newest first among equals."""
    if np.count_nonzero(allowed) > limit:
        ranked = cosines.copy()
        ranked[~allowed] = -np.inf
        ranked.partition(-limit)
        allowed = allowed & (cosines >= ranked[-limit])
    rows = allowed.nonzero()[0][::-1]
    return rows[np.argsort(-cosines[rows], kind="stable")[:limit]]


def vote(phrasing: Phrasing, vector: Vectors, around: Sequence[Neighbourhood], meanings: Meanings) -> Vote:
    """Each neighbourhood must hold a precedent."""
    voters = list(zip((near.ledger for near in around), _nearest_of_all(around), strict=True))
    entries = [ledger.entries[row] for ledger, rows in voters for row in rows.tolist()]
    keys = np.concatenate([ledger.answer_keys[rows] for ledger, rows in voters])
    vectors = np.concatenate([vector[None], *(ledger.vectors[rows] for ledger, rows in voters)])
    similarity = (1 - _WORD_SHARE) * meanings.rescale(np.matvec(vectors, vectors))
    similarity += _WORD_SHARE * _word_cosines([phrasing, *(entry.phrasing for entry in entries)])

    kernel = np.exp(_SHARPNESS * (similarity - 1), dtype=np.float64)
    np.fill_diagonal(kernel, 1 + _RIDGE)
    weights = np.linalg.solve(kernel[1:, 1:], kernel[0, 1:])
    distinct, first, choice = np.unique(keys, return_index=True, return_inverse=True)
    shares = np.bincount(choice, weights).astype(np.float64)
    finalists = np.lexsort((first, -shares))[:_FINALISTS]
    finalists = finalists[: max(2, np.count_nonzero(shares > shares.max() - _OUT_OF_REACH))]
    answers = [entries[index].answer or "" for index in first[finalists]]

    scores = shares[finalists]
    if len(finalists) > 1:
        scores = _with_prototypes(scores, vector, answers, distinct[finalists].tolist(), around, meanings)
    best = int(scores.argmax())
    runner_up = np.sort(scores)[-2] if len(scores) > 1 else 0.0
    backers = similarity[0, 1:][choice == finalists[best]]
    share, margin = float(shares[finalists[best]]), float(scores[best] - runner_up)
    return Vote(answers[best], share, margin, float(backers.max()), len(backers))


def _nearest_of_all(around: Sequence[Neighbourhood]) -> list[Rows]:
    if len(around) == 1:
        return [around[0].rows]
    sources = np.repeat(np.arange(len(around)), [len(near.rows) for near in around])
    best = np.argsort(-np.concatenate([near.cosines for near in around]), kind="stable")[:_NEIGHBOURS]
    return [near.rows[: np.count_nonzero(sources[best] == index)] for index, near in enumerate(around)]


def _word_cosines(phrasings: Sequence[Phrasing]) -> Vectors:
    hashes = [phrasing.hashes for phrasing in phrasings]
    lengths = np.fromiter(map(len, hashes), np.intp)
    _, terms, counts = np.unique(np.concatenate(hashes), return_inverse=True, return_counts=True)
    # The terms that only one text has all go to column 0, which is left out.
    columns = np.cumsum(counts > 1) * (counts > 1)
    present = np.zeros((len(hashes), columns.max(initial=0) + 1), np.float32)
    present[np.repeat(np.arange(len(hashes)), lengths), columns[terms]] = 1
    present[:, 0] = 0
    present /= np.sqrt(np.maximum(lengths, 1), dtype=np.float32)[:, None]
    cosines: Vectors = np.matvec(present, present)
    return cosines


def _with_prototypes(
    shares: NDArray[np.float64],
    vector: Vectors,
    answers: Sequence[str],
    keys: Sequence[int],
    around: Sequence[Neighbourhood],
    meanings: Meanings,
) -> NDArray[np.float64]:
    """Add the task's likeness to each answer's average example, which is steadier while the examples are few."""
    sums = np.zeros((len(keys), len(vector)), np.float32)
    counts = np.zeros(len(keys), np.float32)
    for near in around:
        for index, key in enumerate(keys):
            rows = near.rows_answered(key)
            sums[index] += near.ledger.vectors[rows[-_PROTOTYPE_EXAMPLES:]].sum(axis=0)
            counts[index] += len(rows)
    scarce = np.flatnonzero(counts < _PROTOTYPE_EXAMPLES)
    if len(scarce) and all(meanings.worth_reading(near.ledger) for near in around):
        # An answer's own words count as examples, as far as they resemble the real ones: "lost card" does, "Q7" not.
        wordings = meanings.of([answers[index] for index in scarce.tolist()])
        trust = meanings.rescale(np.vecdot(wordings, unit(sums[scarce]))).clip(0)
        sums[scarce] += (_WORDING_WEIGHT * trust * (1 - counts[scarce] / _PROTOTYPE_EXAMPLES))[:, None] * wordings
    weight = _PROTOTYPE_WEIGHT / (1 + float(counts.mean()) / _PROTOTYPE_HALF_LIFE)
    # An average of few examples lies further from every task, its own included.
    likeness = meanings.rescale(np.vecdot(unit(sums), vector)) + _SCARCITY_ALLOWANCE / np.sqrt(counts)
    # A common answer crowds a neighbourhood by numbers alone.
    scores: NDArray[np.float64] = shares + weight * likeness - _CROWD_PENALTY * np.log(counts.clip(*_CROWD_SIZES))
    return scores
