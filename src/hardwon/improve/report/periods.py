"""Cut the episodes into periods of time."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import islice, pairwise

import numpy as np

from hardwon.improve.report.ledger import Ledger, Positions
from hardwon.records.reports import Period

_MOST = 31
_FEWEST = 3
_RUNS = 10
_SHORTEST_RUN = 10
_LABELS: tuple[Callable[[date], str], ...] = (
    date.isoformat,
    lambda day: f"week of {day - timedelta(day.weekday())}",
    lambda day: day.isoformat()[:7],
    lambda day: day.isoformat()[:4],
)


def periods_of(ledger: Ledger) -> tuple[Period, ...]:
    return tuple(
        Period(label=name, start=ledger.times[part[0]], end=ledger.times[part[-1]], figures=ledger.figures(part))
        for name, part in cut(ledger.times).items()
    )


def cut(times: Sequence[datetime]) -> dict[str, Positions]:
    """Days, weeks, months or years in UTC. Episodes of a day or two, as after a replay, are cut into equal runs."""
    everything = np.arange(len(times))
    if len(list(islice(_ends(times, date.isoformat), _FEWEST))) < _FEWEST:
        return {f"episodes {run[0] + 1:,}-{run[-1] + 1:,}": run for run in runs_of(everything, _RUNS, _SHORTEST_RUN)}
    label = next((it for it in _LABELS if len(list(islice(_ends(times, it), _MOST + 1))) <= _MOST), _LABELS[-1])
    return {label(times[start].date()): everything[start:end] for start, end in pairwise([0, *_ends(times, label)])}


def runs_of(positions: Positions, most: int, shortest: int) -> list[Positions]:
    return np.array_split(positions, max(1, min(most, len(positions) // shortest))) if len(positions) else []


def _ends(times: Sequence[datetime], label: Callable[[date], str]) -> Iterator[int]:
    """Where each period ends. Labels sort as their days do, so only a few of the times are looked at."""
    end = 0
    while end < len(times):
        end = bisect_right(times, label(times[end].date()), end, key=lambda time: label(time.date()))
        yield end
