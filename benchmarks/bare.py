"""The time to embed: the default model on bare onnxruntime, at the best settings found and with nothing of ours."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from hardwon.embedding.downloads import EIGHT_BIT, MINILM

_TOKENS_PER_BATCH = 512


class BareEmbedder:
    def __init__(self, weights: str = EIGHT_BIT) -> None:
        """By default, the weights that hardwon uses."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Threads still spin within a call. Between calls they would take a core from whatever is timed next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(model_file(weights), options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(model_file("tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=256)
        self._tokenizer = tokenizer.compile()

    def one(self, text: str) -> NDArray[np.float32]:
        """The unit vector of one text."""
        vector: NDArray[np.float32] = self._run([self._tokenizer.encode(text).ids])[0]
        return vector

    def many(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text. A batch holds texts of one length, so no work is spent on padding."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length: dict[int, list[int]] = {}
        for position, ids in enumerate(tokens):
            by_length.setdefault(len(ids), []).append(position)
        batches = [
            positions[start : start + _TOKENS_PER_BATCH // length]
            for length, positions in by_length.items()
            for start in range(0, len(positions), _TOKENS_PER_BATCH // length)
        ]
        vectors = np.concatenate([self._run([tokens[position] for position in batch]) for batch in batches])
        return vectors[np.argsort(np.concatenate(batches))]

    def _run(self, tokens: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(tokens, np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self._session.run(None, feed)[0].sum(axis=1)
        vectors: NDArray[np.float32] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        return vectors


def model_file(name: str) -> str:
    return str(MINILM.file(name))
