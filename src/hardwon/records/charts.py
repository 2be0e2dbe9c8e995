"""The data of a chart. The dashboard, the report's page, `--plot` and the terminal each only draw it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from hardwon.records.evaluations import Interval
from hardwon.records.replays import Point
from hardwon.records.reports import Figure


@dataclass(frozen=True, kw_only=True, slots=True)
class Row:
    label: str
    x: float
    value: float | None
    count: int
    interval: Interval | None = None


@dataclass(frozen=True, slots=True)
class Chart:
    measure: str
    rows: tuple[Row, ...]
    width: float
    title: str = ""
    joined: bool = True
    """The rows are in order, so a line runs through them."""

    @property
    def known(self) -> list[tuple[float, float]]:
        """The place and value of each row that has one."""
        return [(row.x, row.value) for row in self.rows if row.value is not None]

    @property
    def is_line(self) -> bool:
        return self.joined and len(self.known) > 1


def figures_chart(measure: str, figures: Mapping[str, Figure], title: str = "", *, joined: bool = True) -> Chart:
    """Take figures by their labels. Each is one wide."""
    rows = tuple(
        Row(label=label, x=place + 0.5, value=it.value, count=it.count, interval=it.interval)
        for place, (label, it) in enumerate(figures.items())
    )
    return Chart(measure, rows, len(rows), title, joined)


def replay_chart(curve: Sequence[Point], total: int) -> Chart:
    """The share right, along the rows of a file that has `total` of them."""
    rows = tuple(
        Row(label=f"{start + 1:,}–{end:,}", x=end, value=point.accuracy, count=end - start)
        for (start, end), point in zip(pairwise([0, *(it.rows for it in curve)]), curve, strict=True)
    )
    return Chart("success", rows, total)
