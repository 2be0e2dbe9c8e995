"""Learn a plain correction in the few milliseconds that a waiting reply can spare."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hardwon.api.agent import Agent
from hardwon.learning.echo import own_words
from hardwon.learning.reading import read_message
from hardwon.recall.embedder import Encoder, Vectors
from hardwon.records.identity import now

MAX_HURRIED = 300
"""Characters. Reading takes time for each sentence."""


def hurried(agent: Agent, message: str, reply: str | None) -> Agent | None:
    """If the message's words alone show a correction, a handle that learns it and briefs it quickly, with no model."""
    if len(message) > MAX_HURRIED:
        return None
    rules = read_message(own_words(message), reply=reply, encoder=None, now=now()).rules
    if not rules:
        return None
    encoder = agent._space.encoder
    if encoder is not None:
        encoder = Encoder(_Batched(encoder, [message, *(rule.text for rule in rules)]))
    return Agent(replace(agent._space, model=None, encoder=encoder))


class _Batched:
    """Reading, storing and briefing embed much the same texts. Here each is embedded once, and in one call."""

    def __init__(self, encoder: Encoder, expected: Sequence[str]) -> None:
        self.name = encoder.name
        self._encoder, self._expected = encoder, expected
        self._known: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not self._known:
            batch = list(dict.fromkeys([*texts, *self._expected]))
            self._known = dict(zip(batch, self._encoder.encode(batch), strict=True))
        # Later texts are not kept: an index that is built now goes on using this embedder.
        missing = [text for text in texts if text not in self._known]
        vectors = self._known | dict(zip(missing, self._encoder.encode(missing), strict=True))
        return np.stack([vectors[text] for text in texts])
