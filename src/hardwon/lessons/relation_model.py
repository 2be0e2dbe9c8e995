"""Judge how two rules, or two facts about a person, relate.

The model is a small entailment model (DeBERTa-v3) with an adapter of ours, made by `training/relations`. It is
published only as safetensors, so it is run in numpy, straight from the mapped file.
"""

import json
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.downloads import Download
from hardwon.embedding.sessions import loaded_once
from hardwon.records.lessons import Relation

Floats = NDArray[np.float32]

BASE = Download("cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24")
_ADAPTER = Path(__file__).with_suffix(".npz")
_LAYERS, _HEADS, _HEAD_WIDTH = 12, 6, 64
_START, _SEPARATOR = 1, 2
_PAIR_TOKENS = 128
"""Up to here each distance between two tokens has its own embedding; beyond, the model puts them in buckets."""
_TEXT_TOKENS = (_PAIR_TOKENS - 3) // 2
_TEXT_CHARACTERS = 1000
_PAIRS_PER_BATCH = 16


def judge(pairs: Sequence[tuple[str, str]]) -> list[Relation]:
    """For each (older, newer) text, how the newer relates to the older."""
    starts = range(0, len(pairs), _PAIRS_PER_BATCH)
    return [relation for start in starts for relation in _load().judge(pairs[start : start + _PAIRS_PER_BATCH])]


class _Model:
    def __init__(self) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(BASE.file("tokenizer.json")))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        with np.load(_ADAPTER) as stored:
            adapter = {name: stored[name].astype(np.float32) for name in stored.files}
        self._repeat, self._reversal, self._unsure = adapter.pop("thresholds")
        self._network = _Network(_merge(_map_weights(BASE.file("model.safetensors")), adapter))

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
        read = {text: self._read(text) for pair in pairs for text in pair}
        tokens = [[_START, *read[older][0], _SEPARATOR, *read[newer][0], _SEPARATOR] for older, newer in pairs]
        return [
            self._decide(chances, whole=read[older][1] and read[newer][1])
            for chances, (older, newer) in zip(self._network.chances(tokens), pairs, strict=True)
        ]

    def _read(self, text: str) -> tuple[list[int], bool]:
        """The tokens that fit, and whether they hold the whole text."""
        # The tokenizer refuses lone surrogates.
        start = text[:_TEXT_CHARACTERS].encode(errors="replace").decode()
        ids = self._tokenizer.encode(start, add_special_tokens=False, encode_special_tokens=True).ids
        return ids[:_TEXT_TOKENS], 0 < len(ids) <= _TEXT_TOKENS and len(text) <= _TEXT_CHARACTERS

    def _decide(self, chances: Floats, *, whole: bool) -> Relation:
        repeat, reversal, exception, unrelated, doubtful = chances
        # Only these two lose a text, so they need the most evidence, and nothing left unread.
        if repeat >= self._repeat:
            return "repeat" if whole else "unsure"
        if reversal >= self._reversal:
            return "reversal" if whole else "unsure"
        if exception > max(reversal + doubtful, unrelated, repeat):
            return "exception"
        return "unsure" if reversal + doubtful >= self._unsure else "unrelated"


@loaded_once
def _load() -> _Model:
    return _Model()


class _Network:
    """The tokens of all pairs are rows of one matrix, so nothing is padded. Only attention goes pair by pair."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._weights = weights
        table = weights["encoder.rel_embeddings.weight"]
        middle = len(table) // 2
        distances = self._norm("encoder.LayerNorm", table[middle - _PAIR_TOKENS : middle + _PAIR_TOKENS])
        self._distances = [
            (self._heads(layer, "query", distances), self._heads(layer, "key", distances)) for layer in range(_LAYERS)
        ]

    def chances(self, pairs: Sequence[list[int]]) -> Floats:
        """For each pair: repeat, reversal, exception, unrelated, doubtful."""
        bounds = np.cumsum([0, *map(len, pairs)])
        spans = [slice(start, end) for start, end in pairwise(bounds)]
        words = self._weights["embeddings.word_embeddings.weight"][np.concatenate(pairs)]
        hidden = self._norm("embeddings.LayerNorm", words)
        for layer in range(_LAYERS):
            query, key, value = (self._heads(layer, part, hidden) for part in ("query", "key", "value"))
            attended = np.concatenate([self._attend(layer, query[:, s], key[:, s], value[:, s]) for s in spans])
            if layer == _LAYERS - 1:
                # The verdict is read from each pair's first token alone.
                hidden, attended = hidden[bounds[:-1]], attended[bounds[:-1]]
            at = f"encoder.layer.{layer}."
            hidden = self._add(at + "attention.output", hidden, attended)
            hidden = self._add(at + "output", hidden, _gelu(self._dense(at + "intermediate.dense", hidden)))
        return _softmax(self._dense("classifier", _gelu(self._dense("pooler.dense", hidden))))

    def _attend(self, layer: int, query: Floats, key: Floats, value: Floats) -> Floats:
        length = query.shape[1]
        near = slice(_PAIR_TOKENS - length, _PAIR_TOKENS + length)
        distance_query, distance_key = (table[:, near].mT for table in self._distances[layer])
        places = np.arange(length)
        apart = places[:, None] - places + length
        scores = query @ key.mT
        scores += (query @ distance_key)[:, places[:, None], apart]
        scores += (key @ distance_query)[:, places, apart]
        attended: Floats = _softmax(scores / math.sqrt(3 * _HEAD_WIDTH)) @ value
        return attended.swapaxes(0, 1).reshape(length, -1)

    def _heads(self, layer: int, part: str, rows: Floats) -> Floats:
        projected = self._dense(f"encoder.layer.{layer}.attention.self.{part}_proj", rows)
        return projected.reshape(len(rows), _HEADS, _HEAD_WIDTH).swapaxes(0, 1)

    def _add(self, name: str, hidden: Floats, update: Floats) -> Floats:
        return self._norm(f"{name}.LayerNorm", hidden + self._dense(f"{name}.dense", update))

    def _dense(self, name: str, rows: Floats) -> Floats:
        result = rows @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _norm(self, name: str, rows: Floats) -> Floats:
        result: Floats = rows - rows.mean(axis=1, keepdims=True)
        result /= np.sqrt(np.square(result).mean(axis=1, keepdims=True) + 1e-7)
        result *= self._weights[f"{name}.weight"]
        result += self._weights[f"{name}.bias"]
        return result


def _gelu(rows: Floats) -> Floats:
    """The tanh approximation, in place: temporary arrays of this size cost more than the sums."""
    gate = np.square(rows)
    gate *= 0.044715 * math.sqrt(2 / math.pi)
    gate += math.sqrt(2 / math.pi)
    gate *= rows
    np.tanh(gate, out=gate)
    gate += 1
    rows *= gate
    rows *= 0.5
    return rows


def _softmax(scores: Floats) -> Floats:
    result: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    result /= result.sum(axis=-1, keepdims=True)
    return result


def _map_weights(path: Path) -> dict[str, Floats]:
    """Mapped, not read: most of the file is the vocabulary, of which a process touches few rows."""
    data = np.asarray(np.memmap(path, mode="r"))
    body = 8 + int.from_bytes(data[:8].tobytes(), "little")
    weights = {}
    for name, entry in json.loads(data[8:body].tobytes()).items():
        if entry.get("dtype") == "F32":
            start, end = entry["data_offsets"]
            values = data[body + start : body + end].view(np.float32)
            weights[name.removeprefix("deberta.")] = values.reshape(entry["shape"])
    return weights


def _merge(weights: dict[str, Floats], adapter: dict[str, Floats]) -> dict[str, Floats]:
    merged = weights | {name: adapter[name] for name in ("classifier.weight", "classifier.bias")}
    for name in (name.removesuffix(".up") for name in adapter if name.endswith(".up")):
        changed = adapter[f"{name}.up"] @ adapter[f"{name}.down"]
        changed += weights[f"{name}.weight"]
        merged[f"{name}.weight"] = changed
    return merged
