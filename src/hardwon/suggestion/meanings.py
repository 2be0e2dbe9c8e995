"""What the embedder itself can tell: the meaning of an answer's words, and what cosine unrelated texts get."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from hardwon.embedding.embedder import Vectors
from hardwon.suggestion.history import History, key_of

_MOST_ANSWERS = 200
_ANSWER_CHARACTERS = 120
_MOST_KEPT = 10_000
_HIGHEST_FLOOR = 0.9
_UNRELATED = (
    "The glacier retreated last century.",
    "Whisk two eggs with sugar.",
    "Who won the chess final?",
    "My printer driver keeps crashing.",
)


class Meanings:
    """It holds no text, and nothing in it can change a result, so all the scopes of an agent share one."""

    def __init__(self, encode: Callable[[Sequence[str]], Vectors]) -> None:
        self._encode = encode
        self._vectors: dict[int, Vectors] = {}

    @property
    def nbytes(self) -> int:
        return len(self._vectors) * next((vector.nbytes for vector in self._vectors.values()), 0)

    @cached_property
    def _floor(self) -> float:
        vectors = self._encode(_UNRELATED)
        cosines = np.matvec(vectors, vectors)[np.triu_indices(len(vectors), 1)]
        return float(np.clip(cosines.mean(), 0, _HIGHEST_FLOOR))

    def rescale(self, cosines: Vectors) -> Vectors:
        """Put unrelated texts at 0. Some embedders give them a cosine of 0.7 or more."""
        return (cosines - self._floor) / (1 - self._floor)

    @staticmethod
    def worth_reading(history: History) -> bool:
        """Whether the answers are a set of labels. Embedding thousands of free texts would cost more than it gives."""
        return len(history.answer_counts) <= _MOST_ANSWERS

    def of(self, answers: Sequence[str]) -> Vectors:
        if len(self._vectors) > _MOST_KEPT:
            self._vectors.clear()
        keys = [key_of(answer) for answer in answers]
        if new := {key: answer for key, answer in zip(keys, answers, strict=True) if key not in self._vectors}:
            wordings = [answer[:_ANSWER_CHARACTERS].replace("_", " ").strip() or "nothing" for answer in new.values()]
            self._vectors.update(zip(new, self._encode(wordings), strict=True))
        return np.array([self._vectors[key] for key in keys])
