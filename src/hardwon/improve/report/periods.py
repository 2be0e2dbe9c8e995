"""Cut the episodes into periods of time."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import groupby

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
    """Days, weeks, months or years in UTC. Episodes of a day or two, as after a replay, are cut into equal runs."""
    days = [(day, len(list(found))) for day, found in groupby(time.date() for time in ledger.times)]
    everything = np.arange(len(ledger.ids))
    if len(days) < _FEWEST:
        parts = {f"episodes {run[0] + 1:,}-{run[-1] + 1:,}": run for run in runs_of(everything, _RUNS, _SHORTEST_RUN)}
    else:
        label = next((it for it in _LABELS if len({it(day) for day, _ in days}) <= _MOST), _LABELS[-1])
        sizes = {name: sum(size for _, size in found) for name, found in groupby(days, lambda pair: label(pair[0]))}
        parts = dict(zip(sizes, np.split(everything, np.cumsum(list(sizes.values()))[:-1]), strict=True))
    return tuple(
        Period(label=name, start=ledger.times[part[0]], end=ledger.times[part[-1]], figures=ledger.figures(part))
        for name, part in parts.items()
    )


def runs_of(positions: Positions, most: int, shortest: int) -> list[Positions]:
    return np.array_split(positions, max(1, min(most, len(positions) // shortest))) if len(positions) else []
