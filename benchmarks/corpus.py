"""As many distinct texts as a benchmark needs, with vectors that cluster as real ones do.

Embedding a million texts would take an hour. So each text joins two real sentences of one label, from the training
files of Banking77 and HWU64, and its vector is the weighted sum of their real vectors: synthetic, but no two alike.
Queries are the test files' sentences, and are really embedded.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.bare import BareEmbedder
from benchmarks.data import read_labelled
from hardwon.embedding.onnx import OnnxEmbedder

CACHE = Path(__file__).parent.parent / ".benchmarks"
_SETS = ("banking77", "hwu64")
_SECOND_SENTENCE = 0.7


@dataclass(frozen=True, slots=True)
class Item:
    text: str
    label: str
    vector: NDArray[np.float32]


class Corpus:
    def __init__(self, data: Path) -> None:
        self._rows = list(dict(row for name in _SETS for row in read_labelled(data / name / "train.csv")).items())
        tests = {text for name in _SETS for text, _ in read_labelled(data / name / "test.csv")}
        self._queries = sorted(tests - dict(self._rows).keys())
        if not (cached := CACHE / f"sentences-{len(self._rows)}.npy").exists():
            CACHE.mkdir(exist_ok=True)
            np.save(cached, BareEmbedder().many([text for text, _ in self._rows]))
        self._vectors = np.load(cached)

    def queries(self, count: int, *, seed: int = 0) -> list[str]:
        return random.Random(seed).sample(self._queries, count)

    def items(self, count: int, *, seed: int = 0) -> Iterator[Item]:
        alike = defaultdict(list)
        for row, (_, label) in enumerate(self._rows):
            alike[label].append(row)
        chance, used = random.Random(seed), set[tuple[int, int]]()
        while len(used) < count:
            first = chance.randrange(len(self._rows))
            text, label = self._rows[first]
            second = chance.choice(alike[label])
            if (first, second) not in used:
                used.add((first, second))
                vector = self._vectors[first] + _SECOND_SENTENCE * self._vectors[second]
                yield Item(f"{text} {self._rows[second][0]}", label, vector / np.linalg.norm(vector))


class Recited:
    """Stands in for the default embedder while a store is filled: it gives back the vectors that it was last told."""

    def __init__(self) -> None:
        self.name = OnnxEmbedder().name
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def tell(self, items: Sequence[Item]) -> None:
        self._vectors = {item.text.strip(): item.vector for item in items}

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self._vectors[text.strip()] for text in texts])
