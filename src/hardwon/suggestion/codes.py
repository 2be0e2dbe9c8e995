"""Vectors at one byte a dimension. Their products are whole numbers, the same on any machine."""

from typing import NamedTuple

import numpy as np
import simsimd
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors


class Codes(NamedTuple):
    """A row of `values` times its scale is a unit vector. The rounding moves a cosine by about 0.001."""

    values: NDArray[np.int8]
    scales: Vectors

    @classmethod
    def of(cls, vectors: Vectors) -> "Codes":
        peaks = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.float32(1e-12))
        rounded = vectors * (np.float32(127) / peaks)
        np.rint(rounded, out=rounded)
        return cls(rounded.astype(np.int8), 1 / np.sqrt(np.maximum(np.vecdot(rounded, rounded), 1)))

    def at(self, rows: slice | NDArray[np.intp]) -> "Codes":
        return Codes(self.values[rows], self.scales[rows])

    def vectors(self) -> Vectors:
        return self.values * self.scales[:, None]

    def cosines(self, others: "Codes") -> Vectors:
        """A row for each of these. Unlike BLAS, this starts no threads that would spin on and slow the embedder."""
        products = np.asarray(simsimd.cdist(self.values, others.values, "dot", out_dtype="float32"))
        products *= others.scales
        products *= self.scales[:, None]
        return products
