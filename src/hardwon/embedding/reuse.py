"""Embed each text of one turn once: reading a message, storing its rules and briefing it ask for much the same."""

from collections.abc import Sequence

import numpy as np

from hardwon.embedding.embedder import PASSAGE_CHARACTERS, Encoder, Vectors

# An index that is built during the turn may go on using this encoder, so it cannot keep everything.
_MOST_KEPT = 64


class CachingEncoder(Encoder):
    """Texts that are `expected` go along with the first call, since a batch costs less a text."""

    def __init__(self, encoder: Encoder, expected: Sequence[str] = ()) -> None:
        super().__init__(encoder.embedder)
        self._expected = [text for text in expected if len(text) <= PASSAGE_CHARACTERS]
        self._known: dict[str, Vectors] = {}

    def _embed(self, texts: Sequence[str]) -> Vectors:
        if not texts or len(texts) > _MOST_KEPT:
            return super()._embed(texts)
        missing = [text for text in dict.fromkeys([*texts, *self._expected]) if text not in self._known]
        vectors = self._known | dict(zip(missing, super()._embed(missing), strict=True))
        self._expected = []
        if len(self._known) < _MOST_KEPT:
            self._known = vectors
        return np.stack([vectors[text] for text in texts])
