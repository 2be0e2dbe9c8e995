"""Order a search's best hits again, with a cross-encoder's opinion beside their own scores."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hardwon.embedding.cross_encoder import relevance
from hardwon.records.errors import InputError
from hardwon.records.memories import Hit

MAX_LIMIT = 100
_MORE_CANDIDATES = 30
_WEIGHT = 0.14
"""Of its log odds. Alone it does worse than the search, which also knows a memory's time, speaker and neighbours."""
_RELATED = -6
"""The log odds of a text on the subject that is no answer. It keeps its score."""


def candidates_for(limit: int) -> int:
    if limit > MAX_LIMIT:
        raise InputError(f"With rerank, limit is at most {MAX_LIMIT}, since a model reads each candidate.")
    return limit and limit + _MORE_CANDIDATES


def reranked(query: str, hits: Sequence[Hit]) -> list[Hit]:
    odds = (math.exp(_WEIGHT * (it - _RELATED)) for it in relevance(query, [hit.text for hit in hits])) if hits else ()
    rescored = (
        replace(hit, score=hit.score * it / (hit.score * it + 1 - hit.score))
        for hit, it in zip(hits, odds, strict=True)
    )
    return sorted(rescored, key=lambda hit: hit.score, reverse=True)
