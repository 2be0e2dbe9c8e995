"""Search indexes: filter, order by evidence, importance and age, and give scores from 0 to 1."""

import heapq
import math
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import repeat

import numpy as np

from hardwon.recall.columns import Mask, Rows, Scores
from hardwon.recall.embedder import Vectors
from hardwon.recall.evidence import Corpus, read_query, weigh
from hardwon.recall.filters import Filter
from hardwon.recall.index import Index
from hardwon.records.memories import Hit

RELEVANT = 0.15
"""Below this score a memory is unlikely to have anything to do with the query."""

# In the units of evidence.
_IMPORTANCE = 0.15
_AGE = 0.04
_CONTENDING = 0.1
_CHANCE_PER_TENFOLD = 0.06
_EVEN_ODDS, _STEEPNESS = 0.65, 4.0
_EXACT = 100.0

_SAMPLE_STEP = 17
_MINUTE = 60e6
_OLDEST = math.log1p(365 * 24 * 60)


def search(
    indexes: Sequence[Index],
    query: str,
    vector: Vectors | None,
    *,
    limit: int,
    keep: Filter | None = None,
    min_score: float = 0.0,
    corpus: Corpus | None = None,
) -> list[Hit]:
    """The best memories of all the indexes, best first. With no vector, only those that share a word with the query.

    Neither the filter nor the limit changes a memory's score. The caller holds the indexes' lock. Give a `corpus` if
    the indexes hold only some of the memories.
    """
    now = datetime.now(UTC)
    indexes = [index for index in indexes if len(index)]
    corpus = corpus or Corpus.of(indexes)
    asked = read_query(query, vector, corpus, now)
    if asked is None or not indexes or limit <= 0:
        return []
    weighed = []
    for index in indexes:
        evidence, found = weigh(index, asked, index.living(now))
        evidence[index.with_text(query)] = _EXACT
        evidence[~found] = -np.inf
        weighed.append((index, evidence, found))
    newest = _newest_contender(weighed)
    # The more memories there are, the better the best of the unrelated ones looks.
    chance = _CHANCE_PER_TENFOLD * math.log10(corpus.size)

    scored: list[tuple[float, float, int, str, int, Index]] = []
    for index, evidence, found in weighed:
        rows = _hopefuls(evidence, found if keep is None else found & index.accepted_by(keep), limit)
        rows = rows[_leading(evidence[rows], limit, margin=_IMPORTANCE + _AGE)]
        age = np.log1p(np.maximum(newest - index.at.values[rows], 0) / _MINUTE) / _OLDEST
        standing = _IMPORTANCE * (index.importance.values[rows] - 0.5) - _AGE * np.minimum(age, 1)
        scores = 1 / (1 + np.exp(_STEEPNESS * (_EVEN_ODDS + chance - standing - evidence[rows])))
        best = _leading(scores, limit, margin=0)
        rows = rows[best]
        ids = [index.memories.ids[row] for row in rows.tolist()]
        importances, times = index.importance.values[rows].tolist(), index.at.values[rows].tolist()
        scored += zip(scores[best].tolist(), importances, times, ids, rows.tolist(), repeat(index), strict=False)
    ranked = heapq.nlargest(limit, scored, key=lambda entry: entry[:4])
    return [Hit(**index.memories.fields(row), score=score) for score, *_, row, index in ranked if score >= min_score]


def _newest_contender(weighed: Sequence[tuple[Index, Scores, Mask]]) -> int:
    """Age counts from the newest of the best matches, so it tells rivals apart however long ago they were written."""
    bar = max(evidence.max() for _, evidence, _ in weighed) - _CONTENDING
    return max(int(index.at.values[evidence >= bar].max(initial=-(2**61))) for index, evidence, _ in weighed)


def _hopefuls(evidence: Scores, allowed: Mask, count: int) -> Rows:
    """The allowed rows, less most that cannot lead: the leaders of a sample are no better than those of all."""
    if len(evidence) > _SAMPLE_STEP * count * 4:
        sample = evidence[::_SAMPLE_STEP][allowed[::_SAMPLE_STEP]]
        if len(sample) >= count:
            allowed = allowed & (evidence >= np.partition(sample, -count)[-count] - (_IMPORTANCE + _AGE))
    return allowed.nonzero()[0]


def _leading(values: Scores, count: int, *, margin: float) -> Rows:
    """The positions of the highest values, and of any within a margin of them."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.flatnonzero(values >= np.partition(values, -count)[-count] - margin)
