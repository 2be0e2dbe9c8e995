"""The figures of the dashboard's overview, and how one of them is named."""

from dataclasses import dataclass
from typing import Literal

from hardwon.records.reports import Figure

FigureKind = Literal["success", "satisfaction", "cost", "capability", "skill", "repeated", "theme", "confusion", "step"]
EPISODES_PER_PAGE = 50
FEWEST_TO_COMPARE = 20
MAX_MARKED = 8


@dataclass(frozen=True, slots=True)
class Span:
    """A figure over consecutive episodes, with the ids of the first and the last that it counts."""

    label: str
    figure: Figure
    first: str | None
    last: str | None


@dataclass(frozen=True, slots=True)
class Curve:
    measure: str
    overall: Span
    periods: tuple[Span, ...]
    ends: tuple[int, ...]
    """How many episodes there had been by the end of each period."""


@dataclass(frozen=True, kw_only=True, slots=True)
class FigureRef:
    """Names a figure in a way that later episodes do not shift."""

    figure: FigureKind
    first: str | None = None
    last: str | None = None
    """The ends of a span."""
    through: str | None = None
    """The newest of the recent episodes when the figure was made."""
    name: str | None = None
    """A capability, a skill, a lesson's id, a tool, or one episode of a theme or confusion."""
    event: str | None = None
    """What happened to the tool."""
    badly: bool = False
    """Only those that failed or, in a weak area, went badly."""
