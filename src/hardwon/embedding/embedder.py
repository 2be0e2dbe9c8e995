"""The embedder contract, and the checks that stand between any embedder and the store."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b
from itertools import accumulate, pairwise
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hardwon.embedding.downloads import MINILM
from hardwon.records.errors import EmbedderError, HardwonError

Vectors = NDArray[np.float32]
_Embed = Callable[[Sequence[str]], ArrayLike]

DEFAULT_EMBEDDER = MINILM.repository
PASSAGE_CHARACTERS = 1_000
_OVERLAP = 100
_TEXTS_PER_CALL = 512
_MOST_KEPT = 8


@runtime_checkable
class Embedder(Protocol):
    """Turns texts into vectors. It is given at most 512 texts of at most 1,000 characters a call.

    It may also have `embed_passages(texts)`, for memories; `split(text)`, which cuts a text into parts that it reads
    whole; and `shared_direction`, a vector that is taken off each of its unit vectors.
    """

    @property
    def name(self) -> str:
        """Stored with the vectors. Give a new name whenever the same text would get another vector."""

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """Return one vector for each text, in order."""


def split_passages(text: str) -> list[str]:
    """Cover a text with overlapping passages that an embedder reads whole."""
    passages = []
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        limit = start + PASSAGE_CHARACTERS
        end = max(text.rfind(" ", limit - _OVERLAP, limit), text.rfind("\n", limit - _OVERLAP, limit))
        end = limit if end < 0 else end
        passages.append(text[start:end])
        start = text.find(" ", end - _OVERLAP, end) + 1 or end - _OVERLAP
    return [*passages, text[start:]]


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))
    return scaled


class Encoder:
    """Gives unit vectors for texts of any length, and refuses an embedder's malformed output."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self._recent: dict[bytes, Vectors] = {}
        self._split: Callable[[str], list[str]] = getattr(embedder, "split", lambda text: [text])

    @property
    def name(self) -> str:
        return self.embedder.name

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. A long text is represented by its start and its end, where the request usually is."""
        ends = [self._ends(text) for text in texts]
        if all(len(it) == 1 for it in ends):
            return self._embed(texts)
        return unit(np.stack([group.mean(axis=0) for group in self._embed_groups(ends, self._embed)]))

    def encode_passages(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, one row for each of its passages, so that no part of it is lost to search."""
        groups = [[part for passage in split_passages(text) for part in self._split(passage)] for text in texts]
        special = getattr(self.embedder, "embed_passages", None)
        return self._embed_groups(groups, partial(self._in_calls, embed=special) if special else self._embed)

    def forget(self) -> None:
        self._recent = {}

    def _ends(self, text: str) -> list[str]:
        if len(text) > PASSAGE_CHARACTERS:
            return [self._split(text[:PASSAGE_CHARACTERS])[0], self._split(text[-PASSAGE_CHARACTERS:])[-1]]
        parts = self._split(text)
        return parts[:1] + parts[1:][-1:]

    def _embed_groups(
        self, groups: Sequence[Sequence[str]], embed: Callable[[Sequence[str]], Vectors]
    ) -> list[Vectors]:
        vectors = embed([text for group in groups for text in group])
        return [vectors[start:end] for start, end in pairwise(accumulate(map(len, groups), initial=0))]

    def _embed(self, texts: Sequence[str]) -> Vectors:
        """Reading a message, storing its rules and briefing it ask for much the same texts, so a few are kept."""
        if not 0 < len(texts) <= _MOST_KEPT:
            return self._in_calls(texts, self.embedder.embed)
        keys, known = [blake2b(it.encode(errors="surrogatepass")).digest() for it in texts], self._recent
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known = known | dict(zip(missing, self._in_calls([*missing.values()], self.embedder.embed), strict=True))
            self._recent = dict([*known.items()][-_MOST_KEPT:])
        return np.stack([known[key] for key in keys])

    def _in_calls(self, texts: Sequence[str], embed: _Embed) -> Vectors:
        if not texts:
            return np.empty((0, 0), np.float32)
        if len(texts) <= _TEXTS_PER_CALL:
            return self._call(texts, embed)
        # Texts of like length pad each other least.
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        calls = [order[start : start + _TEXTS_PER_CALL] for start in range(0, len(order), _TEXTS_PER_CALL)]
        parts = [self._call([texts[index] for index in call], embed) for call in calls]
        if len({part.shape[1] for part in parts}) > 1:
            raise EmbedderError(f"The embedder {self.name!r} returned vectors of different lengths.")
        return np.concatenate(parts)[np.argsort(order)]

    def _call(self, texts: Sequence[str], embed: _Embed) -> Vectors:
        try:
            vectors = np.asarray(embed(texts), dtype=np.float32)
        except HardwonError:
            raise
        except Exception as error:
            raise EmbedderError(f"The embedder {self.name!r} failed: {error}") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise EmbedderError(
                f"The embedder {self.name!r} returned an array of shape {vectors.shape} for {len(texts)} texts. "
                "It must return one vector for each text."
            )
        if not np.isfinite(vectors).all():
            raise EmbedderError(f"The embedder {self.name!r} returned a vector that holds NaN or infinity.")
        # Scores count on unrelated texts having a cosine near 0.
        centre = getattr(self.embedder, "shared_direction", None)
        return unit(vectors) if centre is None else unit(unit(vectors) - centre)
