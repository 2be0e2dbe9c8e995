"""Rank memories for a query, by meaning and by words."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import fields
from datetime import UTC, datetime

import numpy as np

from hardwon.recall.embedder import Vectors
from hardwon.recall.filters import Filter
from hardwon.recall.index import Index
from hardwon.recall.words import all_terms, terms
from hardwon.records.memories import Hit, Memory

RELEVANT = 0.2
"""Below this score a memory is unlikely to have anything to do with the query."""


def search(
    indexes: Sequence[Index],
    query: str,
    vector: Vectors | None,
    *,
    limit: int,
    keep: Filter | None = None,
    min_score: float = 0.0,
) -> list[Hit]:
    wanted = set(terms(query) or all_terms(query))
    if not wanted:
        return []
    found = []
    for index in indexes:
        words = np.zeros(index.rows, np.float32)
        for term in wanted:
            words[index.occurrences(term)] += 1 / len(wanted)
        scores = np.clip(words if vector is None else 0.3 * words + 0.7 * index.vectors.cosines(vector), 0, 0.99)
        scores[index.with_text(query)] = 1
        allowed = index.living(datetime.now(UTC)) & (scores >= min_score) & ((words > 0) | (vector is not None))
        rows = np.flatnonzero(allowed if keep is None else allowed & index.accepted_by(keep))
        found += [(float(scores[row]), index.memories[row]) for row in rows[np.argsort(-scores[rows])[:limit]]]
    found.sort(key=lambda pair: (pair[0], pair[1].importance, pair[1].at, pair[1].id), reverse=True)
    return [_hit(memory, score) for score, memory in found[:limit]]


def _hit(memory: Memory, score: float) -> Hit:
    values = {field.name: getattr(memory, field.name) for field in fields(Memory)}
    return Hit(**values | {"metadata": deepcopy(memory.metadata)}, score=score)
