"""Compare tasks by the words, and pairs of words, that they share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import simsimd
from numpy.typing import NDArray

from hardwon.recall.embedder import Vectors
from hardwon.recall.words import all_terms

Phrasing = NDArray[np.int64]
"""A hash of each distinct word and pair. Hashes differ between processes, so only their being equal may count."""

_END_CHARACTERS = 400
_OWNER_BITS = 7


def phrasing_of(task: str) -> Phrasing:
    ends = task if len(task) <= 2 * _END_CHARACTERS else f"{task[:_END_CHARACTERS]} {task[-_END_CHARACTERS:]}"
    # Stop words stay: "why" or "not" often decides between two answers.
    words = all_terms(ends)
    hashes = {*map(hash, words), *map(hash, pairwise(words))}
    return np.fromiter(hashes, np.int64, len(hashes))


def word_cosines(phrasings: Sequence[Phrasing]) -> Vectors:
    """Between each two of up to 128 phrasings. The diagonal means nothing."""
    lengths = np.fromiter(map(len, phrasings), np.intp, len(phrasings))
    # With its owner in its last bits, a plain sort brings a term's owners together.
    marked = np.concatenate(phrasings) << _OWNER_BITS | np.repeat(np.arange(len(phrasings)), lengths)
    marked.sort()
    terms = marked >> _OWNER_BITS
    again = np.flatnonzero(terms[1:] == terms[:-1])
    # Only a term that several have needs a column.
    columns = np.zeros(len(again), np.intp)
    np.cumsum(again[1:] - again[:-1] > 1, out=columns[1:])
    owners = marked & (1 << _OWNER_BITS) - 1
    present = np.zeros((len(phrasings), columns.max(initial=0) + 1), np.bool_)
    present[owners[again], columns] = present[owners[again + 1], columns] = True
    bits = np.packbits(present, axis=1)
    differing = np.asarray(simsimd.cdist(bits, bits, "hamming", dtype="bin8", out_dtype="float32"))
    counts = np.bitwise_count(bits).sum(axis=1, dtype=np.float32)
    scales = 1 / np.sqrt(2 * np.maximum(lengths, 1), dtype=np.float32)
    cosines: Vectors = (counts + counts[:, None] - differing) * (scales * scales[:, None])
    return cosines
