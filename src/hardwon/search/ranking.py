"""Search indexes: filter, order by evidence, importance and age, and give scores from 0 to 1."""

import heapq
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors
from hardwon.records.filters import Filter
from hardwon.records.memories import Hit, Memory
from hardwon.search import scoring
from hardwon.search.columns import Mask, Rows, Scores
from hardwon.search.evidence import Corpus, Query, read_query, weigh
from hardwon.search.index import Index

RELEVANT = 0.14
"""Below this score a memory is unlikely to have anything to do with the query."""

_SAMPLE_STEP = 17


def search(
    indexes: Sequence[Index],
    query: str,
    vector: Vectors | None,
    *,
    limit: int,
    keep: Filter | None = None,
    min_score: float = 0.0,
) -> list[Hit]:
    """The best memories of all the indexes, best first. With no vector, only those that share a word with the query.

    Neither the filter nor the limit changes a memory's score. The caller holds the indexes' lock.
    """
    asked = read_query(query, vector, Corpus.of(indexes), datetime.now(UTC))
    return [] if asked is None else rank(indexes, asked, limit=limit, keep=keep, min_score=min_score)


def rank(
    indexes: Sequence[Index], query: Query, *, limit: int, keep: Filter | None = None, min_score: float = 0.0
) -> list[Hit]:
    """As `search`, for indexes that may hold only some of the memories that the query was read against."""
    weighed = [(index, *weigh(index, query)) for index in indexes if len(index)]
    if not weighed or limit <= 0:
        return []
    newest = _newest_contender(weighed)
    scored: list[tuple[float, float, int, str, int, Index]] = []
    for index, evidence, found in weighed:
        rows = _hopefuls(evidence, found if keep is None else found & index.accepted_by(keep), limit)
        rows = rows[_leading(evidence[rows], limit, margin=scoring.MOST_STANDING)]
        standing = scoring.standing(index.importance.values[rows], index.at.values[rows], newest)
        scores = scoring.scores(standing + evidence[rows], query.among)
        best = _leading(scores, limit, margin=0)
        rows = rows[best]
        ids = [index.memories.ids[row] for row in rows.tolist()]
        importances, times = index.importance.values[rows].tolist(), index.at.values[rows].tolist()
        scored += zip(scores[best].tolist(), importances, times, ids, rows.tolist(), repeat(index), strict=False)
    ranked = heapq.nlargest(limit, scored, key=lambda entry: entry[:4])
    return [Hit(**index.memories.fields(row), score=score) for score, *_, row, index in ranked if score >= min_score]


def foremost(index: Index, keep: Filter, *, limit: int) -> list[Memory]:
    """The most important memories that pass, and of equals the newest."""
    rows = np.flatnonzero(index.living(datetime.now(UTC)) & index.accepted_by(keep))
    ids = map(index.memories.ids.__getitem__, rows.tolist())
    keys = zip(index.importance.values[rows].tolist(), index.at.values[rows].tolist(), ids, rows.tolist(), strict=True)
    return [index.memories[row] for *_, row in heapq.nlargest(limit, keys)]


def _newest_contender(weighed: Sequence[tuple[Index, Scores, Mask]]) -> int:
    bar = max(evidence.max() for _, evidence, _ in weighed) - scoring.CONTENDING
    return max(int(index.at.values[evidence >= bar].max(initial=-(2**61))) for index, evidence, _ in weighed)


def _hopefuls(evidence: Scores, allowed: Mask, count: int) -> Rows:
    """The allowed rows, less most that cannot lead: the leaders of a sample are no better than those of all."""
    if len(evidence) > _SAMPLE_STEP * count * 4:
        sample = evidence[::_SAMPLE_STEP][allowed[::_SAMPLE_STEP]]
        if len(sample) >= count:
            allowed = allowed & (evidence >= np.partition(sample, -count)[-count] - scoring.MOST_STANDING)
    return allowed.nonzero()[0]


def _leading(values: NDArray[np.floating], count: int, *, margin: float) -> Rows:
    """The positions of the highest values, and of any within a margin of them."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.flatnonzero(values >= np.partition(values, -count)[-count] - margin)
