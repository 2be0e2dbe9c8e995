"""Curves as the rows of a table, from which the page's script draws them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from hardwon.improve.report.trends import Curve, Stretch
from hardwon.records.evaluations import Interval
from hardwon.server.dashboard.formats import day

_RUN, _WEEK = "episodes ", "week of "


@dataclass(frozen=True, kw_only=True, slots=True)
class Row:
    label: str
    tick: str
    """The label, short enough for an axis."""
    x: float
    value: float | None
    count: int
    interval: Interval | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Chart:
    measure: str
    across: str
    """What the rows are."""
    rows: tuple[Row, ...]
    width: float

    @property
    def is_line(self) -> bool:
        return sum(row.value is not None for row in self.rows) > 1


def chart_of(curve: Curve, link: Callable[[Stretch], str]) -> Chart:
    rows = tuple(
        Row(
            label=label,
            tick=tick,
            x=place + 0.5,
            value=it.figure.value,
            count=it.figure.count,
            interval=it.figure.interval,
            url=link(it) if it.figure.count else None,
        )
        for place, it in enumerate(curve.periods)
        for label, tick, _ in [_named(it.label)]
    )
    return Chart(curve.measure, _named(curve.periods[0].label)[2] if rows else "", rows, len(rows))


def _named(period: str) -> tuple[str, str, str]:
    """A period of the report as a row's label, as a tick, and its kind."""
    if period.startswith(_RUN):
        span = period.removeprefix(_RUN).replace("-", "–")
        return span, span, "Episodes, in order"
    match period.count("-"):
        case 2:
            start = day(datetime.fromisoformat(period.removeprefix(_WEEK)))
            return start, start.rpartition(" ")[0], "Week beginning" if period.startswith(_WEEK) else "Day (UTC)"
        case 1:
            month = datetime.fromisoformat(f"{period}-01")
            return f"{month:%B %Y}", f"{month:%b %Y}", "Month"
    return period, period, "Year"
