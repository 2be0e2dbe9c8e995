"""Compare tasks by the words, and pairs of words, that they share."""

from collections.abc import Sequence

import numpy as np
import simsimd
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors
from hardwon.english.words import all_terms

Phrasing = NDArray[np.int64]
"""A hash of each word, in order. Hashes differ between processes, so only their being equal may count."""

_END_CHARACTERS = 400
_OWNER_BITS = 7
_MIXER = 0x2545F4914F6CDD1D


def phrasing_of(task: str) -> Phrasing:
    ends = task if len(task) <= 2 * _END_CHARACTERS else f"{task[:_END_CHARACTERS]} {task[-_END_CHARACTERS:]}"
    # Stop words stay: "why" or "not" often decides between two answers.
    words = all_terms(ends)
    return np.fromiter(map(hash, words), np.int64, len(words))


def word_cosines(phrasings: Sequence[Phrasing]) -> Vectors:
    """Between each two of up to 128 phrasings. The diagonal means nothing."""
    marked = _marked_terms(phrasings)
    terms = marked >> _OWNER_BITS
    again = np.flatnonzero(terms[1:] == terms[:-1])
    # Only a term that several have needs a column.
    columns = np.zeros(len(again), np.intp)
    np.cumsum(again[1:] - again[:-1] > 1, out=columns[1:])
    owners = marked & (1 << _OWNER_BITS) - 1
    lengths = np.bincount(owners, minlength=len(phrasings))
    present = np.zeros((len(phrasings), columns.max(initial=0) + 1), np.bool_)
    present[owners[again], columns] = present[owners[again + 1], columns] = True
    bits = np.packbits(present, axis=1)
    differing = np.asarray(simsimd.cdist(bits, bits, "hamming", dtype="bin8", out_dtype="float32"))
    counts = np.bitwise_count(bits).sum(axis=1, dtype=np.float32)
    scales = 1 / np.sqrt(2 * np.maximum(lengths, 1), dtype=np.float32)
    cosines: Vectors = (counts + counts[:, None] - differing) * (scales * scales[:, None])
    return cosines


def _marked_terms(phrasings: Sequence[Phrasing]) -> NDArray[np.int64]:
    """Each one's distinct words and pairs, with the owner in the last bits: a sort brings a term's owners together."""
    words = np.concatenate(phrasings)
    owners = np.arange(len(phrasings)).repeat(np.fromiter(map(len, phrasings), np.intp, len(phrasings)))
    words_marked = words << _OWNER_BITS | owners
    pairs_marked = (words[:-1] * _MIXER + words[1:]) << _OWNER_BITS | owners[1:]
    marked = np.concatenate([words_marked, pairs_marked[owners[:-1] == owners[1:]]])
    marked.sort()
    is_first = np.ones(len(marked), np.bool_)
    np.not_equal(marked[1:], marked[:-1], out=is_first[1:])
    return marked[is_first]
