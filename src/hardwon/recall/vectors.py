"""Passage vectors at one byte a dimension, and the exact scan over them."""

from collections.abc import Sequence

import numpy as np
import simsimd
from numpy.typing import NDArray

from hardwon.recall.columns import Column, Rows, Scores
from hardwon.recall.embedder import Vectors
from hardwon.records.errors import EmbedderChangedError

_ROWS_AT_ONCE = 2_048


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

    def extend(self, rows: Sequence[Vectors | None]) -> None:
        present = [passages for passages in rows if passages is not None]
        self._check_widths({passages.shape[1] for passages in present})
        for start in range(0, len(present), _ROWS_AT_ONCE):
            codes, scales = _quantise(np.concatenate(present[start : start + _ROWS_AT_ONCE]))
            self._codes.extend(codes)
            self._scales.extend(scales)
        counts = [0 if passages is None else len(passages) for passages in rows]
        self._owners.extend(np.repeat(np.arange(self._rows, self._rows + len(rows)), counts))
        self._one_each = self._one_each and all(count == 1 for count in counts)
        self._rows += len(rows)

    def only(self, rows: Rows) -> "VectorTable":
        """A table of these rows, which are in ascending order."""
        table = VectorTable()
        kept = np.isin(self._owners.values, rows)
        table._codes.extend(self._codes.values[kept])
        table._scales.extend(self._scales.values[kept])
        table._owners.extend(np.searchsorted(rows, self._owners.values[kept]))
        table._rows = len(rows)
        table._one_each = np.array_equal(table._owners.values, np.arange(len(rows)))
        return table

    def cosines(self, vector: Vectors) -> Scores:
        """For each row, the cosine of its nearest passage; 0 if it has none."""
        if not len(self._codes.values):
            return np.zeros(self._rows, np.float32)
        self._check_widths({vector.size})
        code, scale = _quantise(vector.reshape(1, -1))
        # Unlike BLAS, this starts no threads that would spin on and slow the embedder's next call.
        cosines = np.asarray(simsimd.cdist(code, self._codes.values, "dot", out_dtype="float32"))[0]
        scaled: Scores = cosines * self._scales.values * scale
        if self._one_each:
            return scaled
        nearest = np.zeros(self._rows, np.float32)
        nearest[self._owners.values] = scaled
        np.maximum.at(nearest, self._owners.values, scaled)
        return nearest

    def _check_widths(self, widths: set[int]) -> None:
        if len(self._codes.values):
            widths = widths | {self._codes.values.shape[1]}
        if len(widths) > 1:
            raise EmbedderChangedError(
                f"Vectors of {min(widths)} and {max(widths)} dimensions cannot be compared. "
                "Give the changed embedder a new name, and embed the store again."
            )


def _quantise(vectors: Vectors) -> tuple[NDArray[np.int8], Scores]:
    scales = np.maximum(np.abs(vectors).max(axis=1), np.float32(1e-12)) / np.float32(127)
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales.astype(np.float32)
