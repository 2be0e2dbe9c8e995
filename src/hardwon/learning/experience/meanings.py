"""What the embedder itself can tell: the meaning of an answer's words, and what cosine unrelated texts get."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from hardwon.learning.experience.ledger import Ledger
from hardwon.recall.embedder import Vectors

Encode = Callable[[Sequence[str]], Vectors]

_MOST_ANSWERS = 200
_ANSWER_CHARACTERS = 120
_HIGHEST_FLOOR = 0.9
_UNRELATED = (
    "The glacier retreated last century.",
    "Whisk two eggs with sugar.",
    "Who won the chess final?",
    "My printer driver keeps crashing.",
)


class Meanings:
    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._vectors: dict[str, Vectors] = {}

    @property
    def nbytes(self) -> int:
        return sum(vector.nbytes for vector in self._vectors.values())

    @cached_property
    def _floor(self) -> float:
        vectors = self._encode(_UNRELATED)
        cosines = np.matvec(vectors, vectors)[np.triu_indices(len(vectors), 1)]
        return float(np.clip(cosines.mean(), 0, _HIGHEST_FLOOR))

    def rescale(self, cosines: Vectors) -> Vectors:
        """Put unrelated texts at 0. Some embedders give them a cosine of 0.7 or more."""
        return (cosines - self._floor) / (1 - self._floor)

    @staticmethod
    def worth_reading(ledger: Ledger) -> bool:
        """Whether the answers are a set of labels. Embedding thousands of free texts would cost more than it gives."""
        return len(ledger.answer_counts) <= _MOST_ANSWERS

    def of(self, answers: Sequence[str]) -> Vectors:
        if new := [answer for answer in answers if answer not in self._vectors]:
            wordings = [answer[:_ANSWER_CHARACTERS].replace("_", " ").strip() or "nothing" for answer in new]
            self._vectors.update(zip(new, self._encode(wordings), strict=True))
        return np.stack([self._vectors[answer] for answer in answers])

    def forget(self, answer: str) -> None:
        self._vectors.pop(answer, None)
