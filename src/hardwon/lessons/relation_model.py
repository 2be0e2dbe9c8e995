"""Judge how two rules, or two facts about a person, relate.

The model is a small entailment model (DeBERTa-v3) with an adapter of ours. The graph beside this file, made by
`training/relations`, holds the adapter, and takes the downloaded weights as inputs.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.bert import map_weights
from hardwon.embedding.downloads import Download
from hardwon.embedding.sessions import Session, load_tokenizer, loaded_once
from hardwon.records.lessons import Relation

Floats = NDArray[np.float32]

BASE = Download("cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24")
# Chances. At these, under 4% of the held-out pairs that must both stay lose one, and those pairs are hard ones.
_REPEAT, _REVERSAL, _UNSURE = 0.9, 0.8, 0.2
_START, _SEPARATOR = 1, 2
_TEXT_TOKENS = 62
"""The graph knows distances of up to 128 tokens, which is two such texts and their three marks."""
_TEXT_CHARACTERS = 1000
_PAIRS_PER_BATCH = 8
_MOST_KEPT = 50_000
_judged: dict[bytes, Relation] = {}
"""By digest, so that no user's words outlive their erasure here."""


def judge(pairs: Sequence[tuple[str, str]]) -> list[Relation]:
    """For each (older, newer) text, how the newer relates to the older."""
    keys = {pair: hashlib.blake2b(ascii(pair).encode(), digest_size=16).digest() for pair in pairs}
    verdicts = {pair: _judged.get(key) for pair, key in keys.items()}
    # Like lengths go together, so that little time is spent on padding.
    fresh = sorted((pair for pair in keys if verdicts[pair] is None), key=lambda it: (len(it[0]) + len(it[1]), it))
    if len(_judged) > _MOST_KEPT:
        _judged.clear()
    for start in range(0, len(fresh), _PAIRS_PER_BATCH):
        batch = fresh[start : start + _PAIRS_PER_BATCH]
        for pair, verdict in zip(batch, _load().judge(batch), strict=True):
            verdicts[pair] = _judged[keys[pair]] = verdict
    return [verdicts[pair] or "unsure" for pair in pairs]


class _Model:
    def __init__(self) -> None:
        self._tokenizer = load_tokenizer(BASE.file("tokenizer.json"))
        self._session = Session(Path(__file__).with_suffix(".onnx"), {})
        weights = map_weights(BASE.file("model.safetensors"), "deberta.")
        self._weights = {name: weights[name] for name in self._session.inputs - {"ids"}}

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
        read = {text: self._read(text) for pair in pairs for text in pair}
        rows = [[_START, *read[older][0], _SEPARATOR, *read[newer][0], _SEPARATOR] for older, newer in pairs]
        length = max(map(len, rows))
        ids = np.array([row + [0] * (length - len(row)) for row in rows], np.int64)
        (chances,) = self._session.run({"ids": ids, **self._weights})
        return [
            decide(row, whole=read[older][1] and read[newer][1])
            for row, (older, newer) in zip(chances, pairs, strict=True)
        ]

    def _read(self, text: str) -> tuple[list[int], bool]:
        """The tokens that fit, and whether there are some and they hold the whole text."""
        # The tokenizer refuses lone surrogates.
        start = text[:_TEXT_CHARACTERS].encode(errors="replace").decode()
        ids = self._tokenizer.encode(start, add_special_tokens=False, encode_special_tokens=True).ids
        return ids[:_TEXT_TOKENS], 0 < len(ids) <= _TEXT_TOKENS and len(text) <= _TEXT_CHARACTERS


@loaded_once
def _load() -> _Model:
    return _Model()


def decide(chances: Floats, *, whole: bool = True) -> Relation:
    repeat, reversal, exception, unrelated, doubtful = chances
    # Only these two lose a text, so they need the most evidence, and nothing left unread.
    if repeat >= _REPEAT:
        return "repeat" if whole else "unsure"
    if reversal >= _REVERSAL:
        return "reversal" if whole else "unsure"
    if exception > max(reversal + doubtful, unrelated, repeat):
        return "exception"
    return "unsure" if reversal + doubtful >= _UNSURE else "unrelated"
