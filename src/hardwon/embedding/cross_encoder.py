"""A cross-encoder, which reads a query together with each text. It is slower than comparing vectors, and surer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from hardwon.embedding.bert import Bert
from hardwon.embedding.downloads import Download
from hardwon.embedding.embedder import split_passages
from hardwon.embedding.sessions import load_tokenizer, loaded_once, usable_cores
from hardwon.english.words import terms

BASE = Download("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a")
_MAX_QUERY = 400
_MAX_TOKENS = 512
_MOST_PASSAGES = 4


def relevance(query: str, texts: Sequence[str]) -> list[float]:
    """Log odds that each text answers the query. Of a long text, the passages with most of its words are read."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(partial(_load().best, query[:_MAX_QUERY]), texts))


class _Model:
    def __init__(self) -> None:
        self._tokenizer = load_tokenizer(BASE.file("tokenizer.json"))
        self._bert = Bert(BASE.file("model.safetensors"), BASE.file("config.json"), eight_bit=True)

    def best(self, query: str, text: str) -> float:
        asked = set(terms(query))
        passages = sorted(split_passages(text), key=lambda it: -len(asked.intersection(terms(it))))
        return max(self._score(query, passage) for passage in passages[:_MOST_PASSAGES])

    def _score(self, query: str, passage: str) -> float:
        pair, weights = self._tokenizer.encode((query, passage)), self._bert.weights
        ids, types = (np.array([it[:_MAX_TOKENS]]) for it in (pair.ids, pair.type_ids))
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        first = self._bert.run(feed)[0][0, 0]
        # vecdot, unlike @, starts no threads that would spin beside onnxruntime's.
        pooled = np.tanh(np.vecdot(weights["pooler.dense.weight"], first) + weights["pooler.dense.bias"])
        return float(np.vecdot(weights["classifier.weight"][0], pooled) + weights["classifier.bias"][0])


_load = loaded_once(_Model)
