"""The local embedder: a sentence-embedding model run by onnxruntime."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.bert import Bert
from hardwon.embedding.downloads import MINILM
from hardwon.embedding.embedder import Vectors, unit
from hardwon.embedding.sessions import Session, load_tokenizer, loaded_once, usable_cores
from hardwon.embedding.sources import CHOICES, DEFAULT_NAME, ModelFiles, find_model, is_here

_TOKENS_PER_BATCH = 512
_TOKENS_PER_CALL = 12
"""A call costs about as much as this many tokens do."""
_SHORTEST_SPLIT = 20
# Stored vectors depend on these.
_UNRELATED = (
    *("Where is my parcel?", "Thanks, that worked", "The meeting moved to Thursday", "I grew up near the sea"),
    *("Write a poem about winter", "The build fails on Windows", "She plays the cello", "Prices rose by four percent"),
    *("How do plants take up water?", "Never use bullet points", "We ordered pizza", "The treaty ended the war"),
    *("My back hurts in the morning", "Cancel the subscription", "The team lost the final", "Cats sleep all day"),
)
_WORTH_THREADS = 8
"""From so many calls on, each core is better off with calls of its own."""


class OnnxEmbedder:
    """A model from Hugging Face or from a folder, used as its own configuration says.

    Nothing is downloaded or loaded until it is needed. A model is known by its content, wherever it lies.
    """

    def __init__(self, source: str | os.PathLike[str] = MINILM.repository) -> None:
        self._source = os.fspath(source)
        if self._source not in CHOICES and Path(source).expanduser().is_dir():
            self._source = str(Path(source).expanduser().absolute())

    @property
    def is_here(self) -> bool:
        """Whether it can be loaded without a download."""
        return is_here(self._source)

    @cached_property
    def name(self) -> str:
        return DEFAULT_NAME if self._source == MINILM.repository else _load(self._source).files.name

    def embed(self, texts: Sequence[str]) -> Vectors:
        """As queries, which is also right for texts that are compared with their like."""
        model = _load(self._source)
        return model.embed([model.files.query_prefix + text for text in texts])

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        model = _load(self._source)
        return model.embed([model.files.passage_prefix + text for text in texts])

    @cached_property
    def shared_direction(self) -> Vectors | None:
        """What all of its vectors share, if that is much. With E5, unrelated texts have a cosine of 0.75."""
        if self.name == DEFAULT_NAME:
            return None
        centre: Vectors = unit(np.concatenate([self.embed(_UNRELATED), self.embed_passages(_UNRELATED)])).mean(axis=0)
        # A little is left, since with the default unrelated texts have a cosine of 0.07.
        return np.float32(0.9) * centre if 0.5 < np.vecdot(centre, centre) < 0.99 else None

    def split(self, text: str) -> list[str]:
        """Into overlapping parts that the model reads to their end."""
        return _load(self._source).split(text)


class _Model:
    def __init__(self, files: ModelFiles) -> None:
        self.files, weights = files, files.weights
        is_graph = weights.suffix == ".onnx"
        self._session = Session(weights, {}) if is_graph else Bert(weights, weights.with_name("config.json"))
        self._tokenizer = load_tokenizer(files.tokenizer)
        # An 8-bit model rounds by the range of a whole batch, so a text's vector would depend on its company.
        self._batch_tokens = 0 if "quantized" in weights.name else _TOKENS_PER_BATCH
        prefixes = (self._tokenizer.encode(it).ids for it in (files.query_prefix, files.passage_prefix))
        self._room = files.max_tokens - max(map(len, prefixes))

    def split(self, text: str) -> list[str]:
        if len(text) < _SHORTEST_SPLIT or len(self._tokenizer.encode(text, add_special_tokens=False)) <= self._room:
            return [text]
        # The halves overlap, and end at a space where there is one.
        middle, reach = len(text) // 2, len(text) // 10
        end = max(text.rfind(" ", middle + reach // 2, middle + reach), middle + reach // 2)
        start = text.find(" ", middle - reach, middle - reach // 2) + 1 or middle - reach // 2
        return [*self.split(text[:end]), *self.split(text[start:])]

    def embed(self, texts: Sequence[str]) -> Vectors:
        tokens = [self._tokens(text) for text in texts]
        if len(tokens) == 1:
            return self._run(tokens)
        order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        batches = list(_batches([tokens[index] for index in order], self._batch_tokens))
        if len(batches) < _WORTH_THREADS or self._batch_tokens:
            return np.concatenate([self._run(batch) for batch in batches])[np.argsort(order)]
        with ThreadPoolExecutor(usable_cores()) as pool:
            return np.concatenate(list(pool.map(partial(self._run, in_bulk=True), batches)))[np.argsort(order)]

    def _tokens(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text.lower() if self.files.lower_case else text).ids
        return ids if len(ids) <= self.files.max_tokens else [*ids[: self.files.max_tokens - 1], ids[-1]]

    def _run(self, batch: Sequence[list[int]], *, in_bulk: bool = False) -> Vectors:
        ids = np.zeros((len(batch), len(batch[-1])), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        if "position_ids" in self._session.inputs:
            feed["position_ids"] = np.tile(np.arange(ids.shape[1]), (len(ids), 1))
        hidden = self._session.run({name: feed[name] for name in self._session.inputs}, in_bulk=in_bulk)[0]
        return self._pooled(hidden, mask)

    def _pooled(self, hidden: NDArray[Any], mask: NDArray[np.int64]) -> Vectors:
        pooled: Vectors
        if hidden.ndim == 2:
            pooled = hidden
        elif self.files.pooling == "mean":
            pooled = np.matmul((mask / mask.sum(axis=1, keepdims=True)).astype(np.float32)[:, None, :], hidden)[:, 0]
        elif self.files.pooling == "max":
            pooled = np.where(mask[..., None], hidden, -np.inf).max(axis=1)
        else:
            pooled = hidden[np.arange(len(hidden)), 0 if self.files.pooling == "cls" else mask.sum(axis=1) - 1]
        return pooled


def _batches(shortest_first: Sequence[list[int]], most_tokens: int) -> Iterator[Sequence[list[int]]]:
    """Cut into batches that stay in the processor's cache, and where padding would cost more than another call."""
    start = 0
    for end, tokens in enumerate(shortest_first):
        padding = (end - start) * (len(tokens) - len(shortest_first[end - 1]))
        if end > start and ((end + 1 - start) * len(tokens) > most_tokens or padding > _TOKENS_PER_CALL):
            yield shortest_first[start:end]
            start = end
    yield shortest_first[start:]


@loaded_once
def _load(source: str) -> _Model:
    return _Model(find_model(source))
