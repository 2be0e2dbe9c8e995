"""A chart as the rows of a table, from which the page's script draws it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from hardwon.records.charts import Chart, figures_chart, replay_chart
from hardwon.records.overview import Curve, Span
from hardwon.records.replays import Point
from hardwon.server.dashboard.formats import day

_RUN, _WEEK = "episodes ", "week of "


@dataclass(frozen=True, slots=True)
class Heading:
    label: str
    tick: str
    """The label, short enough for an axis."""
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    chart: Chart
    across: str
    """What the rows are."""
    headings: list[Heading]


def curve_table(curve: Curve, link: Callable[[Span], str | None]) -> Table:
    chart = figures_chart(curve.measure, {it.label: it.figure for it in curve.periods})
    headings = [Heading(*_named(it.label)[:2], link(it) if it.figure.count else None) for it in curve.periods]
    return Table(chart, _named(curve.periods[0].label)[2] if headings else "", headings)


def replay_table(curve: Sequence[Point], total: int) -> Table:
    chart = replay_chart(curve, total)
    return Table(chart, "Rows, in order", [Heading(row.label, f"{row.x:,}") for row in chart.rows])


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
