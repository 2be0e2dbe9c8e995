"""The Overview: whether an agent is getting better, and the episodes behind each figure."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from hardwon.improve.report.behind import PAGE, Kind, Pointer, behind
from hardwon.improve.report.overview import MAX_MARKED, make_overview
from hardwon.improve.report.recent import recent
from hardwon.improve.report.trends import FEWEST_TO_COMPARE, Stretch
from hardwon.records import inputs
from hardwon.server.dashboard.overview_charts import chart_of
from hardwon.server.dashboard.rendering import page
from hardwon.server.dashboard.visits import AsOperator, AsReader, Visit

router = APIRouter()


@router.get("")
def overview(visit: AsReader) -> Response:
    """Every key lands here, but the figures are for operators, as the report is."""
    if not visit.agents or not visit.access.has("operator"):
        return page(visit, "overview.html", figures=None)
    figures = make_overview(visit.agent._space, user=visit.user)
    link = _linker(visit, figures.recent.last)
    charts = {
        curve.measure: chart_of(curve, lambda stretch, measure=curve.measure: link(measure, stretch))  # type: ignore[misc]
        for curve in (figures.success, figures.satisfaction, figures.cost)
    }
    limits = {"fewest": FEWEST_TO_COMPARE, "most_marked": MAX_MARKED}
    return page(visit, "overview.html", figures=figures, charts=charts, link=link, waiting=[], **limits)


@router.get("/overview/weak-areas")
def weak_areas(visit: AsOperator, through: str | None = None) -> Response:
    """Apart from the rest, which need not wait for it."""
    latest = recent(visit.agent._space, visit.user, inputs.optional_name(through, "through"))
    template = "overview_weak_areas.html" if "hx-request" in visit.request.headers else "overview_weak_page.html"
    return page(visit, template, findings=latest.study().findings(), recent=latest, link=_linker(visit, latest.last))


@router.get("/overview/episodes")
def episodes_behind(
    visit: AsOperator,
    figure: Kind = "success",
    first: str | None = None,
    last: str | None = None,
    through: str | None = None,
    name: str | None = None,
    event: str | None = None,
    badly: bool = False,
    number: Annotated[int, Query(alias="page", ge=1, le=10**6)] = 1,
) -> Response:
    named = {"first": first, "last": last, "through": inputs.optional_name(through, "through"), "name": name}
    pointer = Pointer(figure=figure, event=event, badly=badly, **named)
    found = behind(visit.agent._space, visit.user, pointer, number)

    def same(**changed: Any) -> str:
        return visit.url("/overview/episodes", **{"figure": figure, "event": event, "badly": badly} | named | changed)

    pages = -(-found.count // PAGE)
    return page(visit, "overview_episodes.html", pointer=pointer, found=found, number=number, pages=pages, same=same)


def _linker(visit: Visit, through: str | None) -> Callable[..., str]:
    def link(figure: str, stretch: Stretch | None = None, **more: Any) -> str:
        ends = {"first": stretch.first, "last": stretch.last} if stretch else {}
        recent = None if figure in ("success", "satisfaction") else through
        return visit.url("/overview/episodes", figure=figure, through=recent, **ends, **more)

    return link
