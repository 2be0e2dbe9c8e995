"""A measure over time, and whether it has risen by more than chance would explain."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from hardwon.improve.report.capabilities import difference
from hardwon.improve.report.ledger import Ledger, Positions
from hardwon.improve.report.periods import cut
from hardwon.records.overview import FEWEST_TO_COMPARE, Curve, Span

_LATELY = 5
"""Lately is the latest fifth of the results."""
_MOST_LATELY = 500


@dataclass(frozen=True, slots=True)
class Trend:
    finding: Literal["better", "worse", "worse lately", "unclear"]
    measure: str
    earlier: Span
    later: Span


def curve_of(ledger: Ledger, measure: str) -> Curve:
    parts = cut(ledger.times)
    return Curve(
        measure,
        span_of(ledger, measure, None),
        tuple(span_of(ledger, measure, part, label) for label, part in parts.items()),
        tuple(int(part[-1]) + 1 for part in parts.values()),
    )


def span_of(ledger: Ledger, measure: str, among: Positions | None, label: str = "") -> Span:
    known = ledger.recorded(measure, among)
    first, last = (ledger.ids[known[0]], ledger.ids[known[-1]]) if len(known) else (None, None)
    return Span(label, ledger.figure(measure, known), first, last)


def trend_of(ledger: Ledger) -> Trend | None:
    """The later half against the earlier, unless the latest results have fallen. None with too few to tell."""
    for measure in ("success", "satisfaction"):
        known = ledger.recorded(measure)
        if len(known) < FEWEST_TO_COMPARE:
            continue
        halves = _compare(ledger, measure, *np.array_split(known, 2))
        size = min(len(known) // _LATELY, _MOST_LATELY)
        # Early gains would otherwise hide a fall for months.
        if halves.finding != "worse" and 2 * size >= FEWEST_TO_COMPARE:
            lately = _compare(ledger, measure, known[-2 * size : -size], known[-size:])
            if lately.finding == "worse":
                return Trend("worse lately", measure, lately.earlier, lately.later)
        return halves
    return None


def place_of(time: datetime | None, times: Sequence[datetime], curve: Curve) -> float:
    """Where a moment falls on a curve whose periods are each one wide, from 0. None is after every episode."""
    position = len(times) if time is None else bisect_left(times, time)
    return float(np.interp(position, [0, *curve.ends], range(len(curve.ends) + 1)))


def _compare(ledger: Ledger, measure: str, before: Positions, after: Positions) -> Trend:
    earlier, later = span_of(ledger, measure, before), span_of(ledger, measure, after)
    low, high = difference(earlier.figure, later.figure).interval or (0, 0)
    return Trend("better" if low > 0 else "worse" if high < 0 else "unclear", measure, earlier, later)
