"""How near memories lie to the periods that a query names."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from hardwon.english.periods import Period
from hardwon.search.columns import Scores

_DAY_MICROSECONDS = 86_400e6
# A thing is often told some days after it happened; time zones and plans blur the other side a little.
_DAYS_AFTER = 10.0
_DAYS_BEFORE = 3.0


def nearness(at: NDArray[np.int64], periods: Sequence[Period]) -> Scores:
    """For times in microseconds: 1 inside a period, fading to 0 within days of it."""
    days = (at / _DAY_MICROSECONDS).astype(np.float32)
    near = np.zeros_like(days)
    first, last = days.min(initial=np.inf), days.max(initial=-np.inf)
    for period in periods:
        start, end = (moment.timestamp() / 86_400 for moment in period)
        if start - _DAYS_BEFORE < last and end + _DAYS_AFTER > first:
            inside = np.minimum(1 - (start - days) / _DAYS_BEFORE, 1 - (days - end) / _DAYS_AFTER)
            np.maximum(near, inside, out=near)
    return np.square(np.minimum(near, 1))


def within_reach(periods: Sequence[Period]) -> list[Period]:
    """The times that have any nearness."""
    return [(start - timedelta(days=_DAYS_BEFORE), end + timedelta(days=_DAYS_AFTER)) for start, end in periods]
