"""Learn, with no model, which answer a task is likely to have."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hardwon.recall.embedder import Vectors


@dataclass(frozen=True)
class Past:
    id: str
    task: str
    vector: Vectors
    answer: str | None
    visible: bool


@dataclass(frozen=True)
class Recollection:
    answer: str | None
    confidence: float
    nearest: list[tuple[str, float]]


class Experience:
    def __init__(self, encode: Callable[[Sequence[str]], Vectors]) -> None:
        self.items: dict[str, Past] = {}

    def put(self, items: Sequence[Past]) -> None:
        for item in items:
            self.items.pop(item.id, None)
            self.items[item.id] = item

    def remove(self, ids: Iterable[str]) -> None:
        for id in ids:
            self.items.pop(id, None)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def nbytes(self) -> int:
        return 2_000 * len(self.items)


def recollect(task: str, vector: Vectors, shared: Experience, own: Experience | None) -> Recollection:
    items = [*shared.items.values(), *(own.items.values() if own else ())][::-1]
    if not items:
        return Recollection(None, 0.0, [])
    cosines = np.stack([item.vector for item in items]) @ vector
    ranked = [(items[row], float(cosines[row])) for row in np.argsort(-cosines, kind="stable")]
    nearest = [(item.id, cosine) for item, cosine in ranked if item.visible][:32]
    answers = [item.answer for item, _ in ranked if item.answer is not None][:5]
    if not answers:
        return Recollection(None, 0.0, nearest)
    answer = next((item.answer for item in items if item.task == task and item.answer is not None), answers[0])
    return Recollection(answer, Counter(answers)[answer] / 6, nearest)
