"""Vectors on their way to and from the store."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from hardwon.embedding.embedder import Encoder, Vectors, unit
from hardwon.english.words import terms
from hardwon.records.memories import Embedding

_HASHED_DIMENSIONS = 512


def label(encoder: Encoder, vectors: Vectors) -> str:
    """What the store knows an embedder by."""
    return f"{encoder.name}/{vectors.shape[-1]}"


def pack(encoder: Encoder | None, vectors: Vectors | None) -> Embedding | None:
    if encoder is None or vectors is None:
        return None
    return Embedding(label(encoder, vectors), vectors.astype("<f4", copy=False).tobytes())


def unpack(embedding: Embedding) -> Vectors:
    """One row for each passage."""
    return np.frombuffer(embedding.data, "<f4").reshape(-1, int(embedding.embedder.rpartition("/")[2]))


def hashed_words(texts: Sequence[str]) -> Vectors:
    """Stand-in vectors, never stored, which let tasks be compared by their words when there is no embedder."""
    vectors = np.zeros((len(texts), _HASHED_DIMENSIONS), np.float32)
    for row, text in enumerate(texts):
        for term in set(terms(text)):
            digest = crc32(term.encode())
            vectors[row, digest % _HASHED_DIMENSIONS] += 1 if digest >> 31 else -1
    return unit(vectors)
