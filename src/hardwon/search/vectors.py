"""Passage vectors at one byte a dimension, and the exact scan over them."""

from collections.abc import Iterator, Sequence

import numpy as np
import simsimd
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors
from hardwon.records.errors import EmbedderChangedError
from hardwon.search.columns import Column, Scores

_ROWS_AT_ONCE = 2_048
_SCALE = np.dtype("<f4")


def pack_vectors(rows: Sequence[Vectors | None]) -> Iterator[bytes]:
    """Each row's passages as bytes: for each passage a scale, and then a byte a dimension."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        batch = rows[start : start + _ROWS_AT_ONCE]
        data, end = b"", 0
        if present := [passages for passages in batch if passages is not None]:
            _require_one({passages.shape[1] for passages in present})
            codes, scales = _quantise(np.concatenate(present))
            data = np.hstack([scales.astype(_SCALE)[:, None].view(np.int8), codes]).tobytes()
        for passages in batch:
            size = 0 if passages is None else passages.size + _SCALE.itemsize * len(passages)
            yield data[end : end + size]
            end += size


class VectorTable:
    """Each row has any number of passages. Rounding to bytes moves a cosine by about 0.001."""

    def __init__(self) -> None:
        self._codes = Column(np.int8)
        self._scales = Column(np.float32)
        self._owners = Column(np.intp)
        self._rows = 0
        self._one_each = True

    @property
    def nbytes(self) -> int:
        return self._codes.nbytes + self._scales.nbytes + self._owners.nbytes

    def extend(self, packed: Sequence[bytes], passages: NDArray[np.uint32], widths: NDArray[np.uint32]) -> None:
        """Take in the next rows, each as `pack_vectors` gave it."""
        if present := set(widths.tolist()) - {0}:
            self._check_widths(present)
            table = np.frombuffer(b"".join(packed), np.int8).reshape(-1, _SCALE.itemsize + present.pop())
            self._codes.extend(table[:, _SCALE.itemsize :])
            self._scales.extend(table[:, : _SCALE.itemsize].view(_SCALE)[:, 0])
            self._owners.extend(np.arange(self._rows, self._rows + len(packed)).repeat(passages))
        self._one_each = self._one_each and bool((passages == 1).all())
        self._rows += len(packed)

    def cosines(self, vector: Vectors) -> Scores:
        """For each row, the cosine of its nearest passage; 0 if it has none."""
        if not len(self._codes.values):
            return np.zeros(self._rows, np.float32)
        self._check_widths({vector.size})
        code, scale = _quantise(vector.reshape(1, -1))
        # Unlike BLAS, this starts no threads that would spin on and slow the embedder's next call.
        scaled: Scores = np.asarray(simsimd.cdist(code, self._codes.values, "dot", out_dtype="float32"))[0]
        scaled *= self._scales.values
        scaled *= scale
        if self._one_each:
            return scaled
        nearest = np.zeros(self._rows, np.float32)
        nearest[self._owners.values] = scaled
        np.maximum.at(nearest, self._owners.values, scaled)
        return nearest

    def average(self, rows: NDArray[np.intp]) -> Vectors | None:
        """Of the passages of these rows; None if they have none."""
        passages = rows if self._one_each else np.flatnonzero(np.isin(self._owners.values, rows))
        if not len(passages):
            return None
        total: Vectors = np.einsum(
            "p,pd->d", self._scales.values[passages] / len(passages), self._codes.values[passages], dtype=np.float32
        )
        return total

    def _check_widths(self, widths: set[int]) -> None:
        _require_one(widths | {self._codes.values.shape[1]} if len(self._codes.values) else widths)


def _require_one(widths: set[int]) -> None:
    if len(widths) > 1:
        raise EmbedderChangedError(
            f"Vectors of {min(widths)} and {max(widths)} dimensions cannot be compared. "
            "Give the changed embedder a new name, and embed the store again."
        )


def _quantise(vectors: Vectors) -> tuple[NDArray[np.int8], Scores]:
    scales = np.maximum(np.abs(vectors).max(axis=1), np.float32(1e-12)) / np.float32(127)
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales.astype(np.float32)
