"""Choose an answer by kernel ridge regression on the precedents nearest to a task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors, unit
from hardwon.search.columns import Rows
from hardwon.suggestion.codes import Codes
from hardwon.suggestion.history import History
from hardwon.suggestion.meanings import Meanings
from hardwon.suggestion.phrasing import phrasing_of, word_cosines

# OpenBLAS solves 100 or more equations on its threads, which then spin and slow the embedder.
_NEIGHBOURS = 98
_WORD_SHARE = 0.2
_SHARPNESS = 2.5
_RIDGE = 0.05
MOST_COMPARED = 6
_OUT_OF_REACH = 0.5
_PROTOTYPE_EXAMPLES = 32
_PROTOTYPE_WEIGHT = 6.0
_PROTOTYPE_HALF_LIFE = 2.5
_SCARCITY_ALLOWANCE = 0.16
_WORDING_WEIGHT = 5.0
_CROWD_PENALTY = 0.05
_CROWD_SIZES = (8, 64)
_MOST_COUNTED = 256
_GROUP = 32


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
    compared: tuple[tuple[int, int], ...]
    """For each answer whose examples were counted, the rows from and to which they were. It holds for one history."""


class Neighbourhood:
    """The precedents of one history, as seen from a task. Rows past the end of `cosines` are not yet known."""

    def __init__(self, history: History, cosines: Vectors) -> None:
        self.history = history
        self._precedents = history.precedents(len(cosines))
        self.rows = best_rows(cosines, self._precedents, _NEIGHBOURS)
        self.cosines = cosines[self.rows]

    @property
    def reach(self) -> float:
        """The least cosine that a precedent needs to be among these."""
        return float(self.cosines[-1]) if len(self.rows) == _NEIGHBOURS else -2.0

    def latest_answered(self, key: int) -> Rows:
        same = self.history.answer_keys.values[: len(self._precedents)] == key
        return np.flatnonzero(same & self._precedents)[-_MOST_COUNTED:]


def best_rows(cosines: Vectors, allowed: NDArray[np.bool_], limit: int) -> Rows:
    """The allowed rows with the highest cosines, best first, and the newest first among equals."""
    if len(cosines) > limit:
        ranked = cosines.copy()
        ranked[~allowed] = -np.inf
        # The best of each group give a cut-off that is never too high, for a small part of the work.
        size = min(max(len(ranked) // (4 * limit), 1), _GROUP)
        peaks = ranked[len(ranked) % size :].reshape(size, -1).max(axis=0)
        peaks.partition(-limit)
        allowed = allowed & (cosines >= peaks[-limit])
    rows = allowed.nonzero()[0][::-1]
    return rows[(-cosines[rows]).argsort(kind="stable")[:limit]]


def vote(task: str, code: Codes, around: Sequence[Neighbourhood], meanings: Meanings) -> Vote:
    """Each neighbourhood must hold a precedent."""
    voters = list(zip((near.history for near in around), _nearest_of_all(around), strict=True))
    keys = np.concatenate([history.answer_keys.values[rows] for history, rows in voters])
    parts = [code, *(history.codes.at(rows) for history, rows in voters)]
    codes = Codes(np.concatenate([part.values for part in parts]), np.concatenate([part.scales for part in parts]))
    phrasings = [phrasing_of(task)]
    for history, rows in voters:
        phrasings += history.phrasings(rows.tolist())
    similarity = (1 - _WORD_SHARE) * meanings.rescale(codes.cosines(codes)) + _WORD_SHARE * word_cosines(phrasings)

    kernel = np.exp(_SHARPNESS * (similarity - 1)).astype(np.float64)
    kernel.flat[:: len(kernel) + 1] = 1 + _RIDGE
    weights = np.linalg.solve(kernel[1:, 1:], kernel[0, 1:])
    listed: list[int] = keys.tolist()
    shares = dict.fromkeys(listed, 0.0)
    for key, weight in zip(listed, weights.tolist(), strict=True):
        shares[key] += weight
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_COMPARED]
    leading = [*ranked[:2], *(key for key in ranked[2:] if shares[key] > shares[ranked[0]] - _OUT_OF_REACH)]
    answers = {key: _answer_at(voters, listed.index(key)) for key in leading}

    scores, compared = np.array([shares[key] for key in leading]), []
    if len(leading) > 1:
        examples = [[near.latest_answered(key) for key in leading] for near in around]
        scores += _prototype_scores(code.vectors()[0], list(answers.values()), around, examples, meanings)
        compared = [(int(rows[0]) * (len(rows) == _MOST_COUNTED), int(rows[-1])) for rows in examples[0] if len(rows)]
    best = int(scores.argmax())
    margin = float(scores[best] - (sorted(scores)[-2] if len(scores) > 1 else 0.0))
    key = leading[best]
    backers = similarity[0, 1:][keys == key]
    return Vote(answers[key], shares[key], margin, float(backers.max()), len(backers), tuple(compared))


def _answer_at(voters: Sequence[tuple[History, Rows]], place: int) -> str:
    history, rows = voters[0]
    if place >= len(rows):
        return _answer_at(voters[1:], place - len(rows))
    return str(history.entries[int(rows[place])].answer)


def _nearest_of_all(around: Sequence[Neighbourhood]) -> list[Rows]:
    if len(around) == 1:
        return [around[0].rows]
    sources = np.repeat(np.arange(len(around)), [len(near.rows) for near in around])
    best = np.argsort(-np.concatenate([near.cosines for near in around]), kind="stable")[:_NEIGHBOURS]
    return [near.rows[: np.count_nonzero(sources[best] == index)] for index, near in enumerate(around)]


def _prototype_scores(
    vector: Vectors,
    answers: Sequence[str],
    around: Sequence[Neighbourhood],
    examples: Sequence[Sequence[Rows]],
    meanings: Meanings,
) -> NDArray[np.float64]:
    """The task's likeness to each answer's average example, which is steadier while the examples are few."""
    sums = np.zeros((len(answers), len(vector)), np.float32)
    counts = np.zeros(len(answers), np.float32)
    for near, of_each in zip(around, examples, strict=True):
        for index, rows in enumerate(of_each):
            sums[index] += near.history.codes.at(rows[-_PROTOTYPE_EXAMPLES:]).vectors().sum(axis=0)
            counts[index] += len(rows)
    scarce = (counts < _PROTOTYPE_EXAMPLES).nonzero()[0]
    if len(scarce) and all(meanings.worth_reading(near.history) for near in around):
        # An answer's own words count as examples, as far as they resemble the real ones: "lost card" does, "Q7" not.
        wordings = meanings.of([answers[index] for index in scarce.tolist()])
        trust = np.maximum(meanings.rescale(np.vecdot(wordings, unit(sums[scarce]))), 0)
        sums[scarce] += (_WORDING_WEIGHT * trust * (1 - counts[scarce] / _PROTOTYPE_EXAMPLES))[:, None] * wordings
    weight = _PROTOTYPE_WEIGHT / (1 + float(counts.sum()) / len(counts) / _PROTOTYPE_HALF_LIFE)
    # An average of few examples lies further from every task, its own included.
    likeness = meanings.rescale(np.vecdot(unit(sums), vector)) + _SCARCITY_ALLOWANCE / np.sqrt(counts)
    # A common answer crowds a neighbourhood by numbers alone.
    crowding = _CROWD_PENALTY * np.log(counts.clip(*_CROWD_SIZES))
    return np.asarray(weight * likeness - crowding, np.float64)
