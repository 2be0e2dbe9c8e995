"""The arithmetic of a score, on plain arrays. The ranking and a database index's estimates of it both come from here.

Evidence and standing are counted in units of cosine, so they do not depend on what else the query finds. The weights
were fitted on the tuning conversations of benchmarks/locomo.py, and rounded.
"""

import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from hardwon.english.periods import Period
from hardwon.search.columns import Scores

WORDS = 0.7
SPEAKER = 0.2
TELLS_WHEN = 0.2
EXACT = 100.0
"""The evidence for the very text of the query."""
CONTENDING = 0.1
"""Age counts from the newest memory this close to the best, so it tells rivals apart however old they all are."""
_DATE = 0.45
# A thing is often told some days after it happened; time zones and plans blur the other side a little.
_DAYS_AFTER = 10.0
_DAYS_BEFORE = 3.0
_IMPORTANCE = 0.15
_AGE = 0.04
MOST_STANDING = _IMPORTANCE + _AGE
"""How much evidence importance and age can make up for."""
# Ramps from "not at all" to "in full". They are over a memory's own cosine, so that neither context nor a stray word
# can lift an unrelated memory.
_RELATED = (0.07, 0.27)
_AGREES = (0.12, 0.38)
AGREES_IN_FULL = _AGREES[1]
_CHANCE_PER_TENFOLD = 0.06
_EVEN_ODDS, _STEEPNESS = 0.65, 4.0
_MINUTE, _DAY = 60e6, 86_400e6
_OLDEST = math.log1p(365 * 24 * 60)

Times = NDArray[np.int64]
"""In microseconds."""


def dilution(lengths: Scores) -> Scores:
    """For texts of so many terms."""
    diluted: Scores = np.minimum(np.log1p(lengths / 50) / 8, 0.5)
    return diluted


def strength(counts: Scores, diluted: Scores) -> Scores:
    """From 2/3 to 1, how much a term says of a text: less in a long one, unless it recurs."""
    return counts / (counts + diluted)


def meaning_of(words: Scores) -> Scores:
    """What stands in for the cosine when there is no embedder."""
    return np.minimum(words, 1) * np.float32(0.6)


def related(meaning: Scores) -> Scores:
    """How far a memory may gain from anything but its own text."""
    return _ramp(meaning, *_RELATED)


def evidence(
    *, meaning: Scores, words: Scores, share: Scores, context: Scores, at: Times, periods: Sequence[Period]
) -> Scores:
    """`words` is the worth of the terms that a memory matches, and `share` how much of the query those are."""
    near = related(meaning)
    # One shared word is often chance. Words count when the meaning agrees, or when they are most of the query.
    total = _ramp(meaning, *_AGREES)
    np.maximum(total, share, out=total)
    total *= words
    total *= WORDS
    total += meaning
    if periods:
        total += _DATE * _nearness(at, periods) * np.maximum(near, 0.25)
    near *= context
    total += near
    return total


def standing(importance: NDArray[np.float64], at: Times, newest: int) -> NDArray[np.float64]:
    age = np.log1p(np.maximum(newest - at, 0) / _MINUTE) / _OLDEST
    gain: NDArray[np.float64] = _IMPORTANCE * (importance - 0.5) - _AGE * np.minimum(age, 1)
    return gain


def scores(worth: NDArray[np.float64], among: int) -> NDArray[np.float64]:
    """From 0 to 1, for evidence plus standing. The more memories there are, the better the unrelated ones look."""
    even = _EVEN_ODDS + _CHANCE_PER_TENFOLD * math.log10(among)
    odds_against: NDArray[np.float64] = np.exp(_STEEPNESS * (even - worth))
    return 1 / (1 + odds_against)


def within_reach(periods: Sequence[Period]) -> list[Period]:
    """The times that gain anything from these periods."""
    return [(start - timedelta(days=_DAYS_BEFORE), end + timedelta(days=_DAYS_AFTER)) for start, end in periods]


def _nearness(at: Times, periods: Sequence[Period]) -> Scores:
    """1 inside a period, fading to 0 within days of it."""
    days = (at / _DAY).astype(np.float32)
    near = np.zeros_like(days)
    first, last = days.min(initial=np.inf), days.max(initial=-np.inf)
    for period in periods:
        start, end = (moment.timestamp() / 86_400 for moment in period)
        if start - _DAYS_BEFORE < last and end + _DAYS_AFTER > first:
            inside = np.minimum(1 - (start - days) / _DAYS_BEFORE, 1 - (days - end) / _DAYS_AFTER)
            np.maximum(near, inside, out=near)
    return np.square(np.minimum(near, 1))


def _ramp(values: Scores, low: float, high: float) -> Scores:
    ramp = values - low
    ramp *= 1 / (high - low)
    return ramp.clip(0, 1, out=ramp)
