"""Scripted embedders, for tests of control flow."""

from zlib import crc32

import numpy as np


class WordEmbedder:
    """Counts words into a few buckets."""

    def __init__(self, name="words", size=8, before=None):
        self.name, self.size, self.before = name, size, before
        self.embedded = 0

    def embed(self, texts):
        if self.before:
            self.before(texts)
        self.embedded += len(texts)
        vectors = np.full((len(texts), self.size), 0.01)
        for row, text in enumerate(texts):
            for word in text.lower().split():
                vectors[row, crc32(f"{self.name}{word}".encode()) % self.size] += 1
        return vectors
