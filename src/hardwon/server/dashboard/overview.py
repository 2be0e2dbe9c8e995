"""The Overview: whether an agent is getting better, and the episodes behind each figure."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from hardwon.api.internal.reports import Reports
from hardwon.records import inputs
from hardwon.records.overview import EPISODES_PER_PAGE, FEWEST_TO_COMPARE, MAX_MARKED, FigureKind, FigureRef, Span
from hardwon.records.themes import MAX_CITED
from hardwon.server.dashboard import inbox
from hardwon.server.dashboard.charts import curve_table
from hardwon.server.dashboard.formats import capped, is_project
from hardwon.server.dashboard.projects import show_project
from hardwon.server.dashboard.rendering import page
from hardwon.server.dashboard.visits import AsOperator, AsReader, Visit

router = APIRouter()
_WAITING = {
    "approvals": ("action to approve", "actions to approve"),
    "unknown": ("action to check", "actions to check"),
    "handovers": ("message to answer", "messages to answer"),
    "candidates": ("proposed lesson", "proposed lessons"),
    "reviews": ("lesson to check", "lessons to check"),
    "versions": ("workflow version", "workflow versions"),
}


@router.get("")
def overview(visit: AsReader) -> Response:
    """Every key lands here, but the figures are for operators, as the report is."""
    if not visit.agents or not visit.access.has("operator"):
        return page(visit, "overview.html", figures=None)
    if visit.all_users and is_project(visit.agent.name):
        return show_project(visit, _waiting(visit))
    reports = Reports(visit.agent, visit.user)
    figures = reports.overview()
    link = _linker(visit, figures.recent.last)
    curves = (figures.success, figures.satisfaction, figures.cost)
    charts = {it.measure: curve_table(it, partial(link, it.measure)) for it in curves}
    if desk := reports.settled(figures.recent):
        charts["settled"] = curve_table(desk.curve, lambda span: None)
    limits = {"fewest": FEWEST_TO_COMPARE, "most_marked": MAX_MARKED, "most_cited": MAX_CITED}
    return page(
        visit, "overview.html", figures=figures, desk=desk, charts=charts, link=link, waiting=_waiting(visit), **limits
    )


@router.get("/overview/weak-areas")
def weak_areas(visit: AsOperator, through: str | None = None) -> Response:
    """Apart from the rest, which need not wait for it."""
    latest = Reports(visit.agent, visit.user).recent(inputs.optional_name(through, "through"))
    template = "overview_weak_areas.html" if "hx-request" in visit.request.headers else "overview_weak_page.html"
    study = latest.study()
    since = {it.id: later for later, it in enumerate(study.observations)}
    link = _linker(visit, latest.last)
    return page(visit, template, findings=study.findings(), since=since, recent=latest, link=link)


@router.get("/overview/episodes")
def episodes_behind(
    visit: AsOperator,
    figure: FigureKind = "success",
    first: str | None = None,
    last: str | None = None,
    through: str | None = None,
    name: str | None = None,
    event: str | None = None,
    badly: bool = False,
    number: Annotated[int, Query(alias="page", ge=1, le=10**6)] = 1,
) -> Response:
    named = {"first": first, "last": last, "through": inputs.optional_name(through, "through"), "name": name}
    pointer = FigureRef(figure=figure, event=event, badly=badly, **named)
    found = Reports(visit.agent, visit.user).episodes_behind(pointer, number)

    def same(**changed: Any) -> str:
        return visit.url("/overview/episodes", **{"figure": figure, "event": event, "badly": badly} | named | changed)

    pages = -(-found.count // EPISODES_PER_PAGE)
    return page(visit, "overview_episodes.html", pointer=pointer, found=found, number=number, pages=pages, same=same)


def _waiting(visit: Visit) -> list[str]:
    """What the inbox holds, in words."""
    return [f"{capped(n)} {_WAITING[kind][n > 1]}" for kind, n in inbox.waiting(visit).items() if n]


def _linker(visit: Visit, through: str | None) -> Callable[..., str]:
    def link(figure: str, span: Span | None = None, **more: Any) -> str:
        ends = {"first": span.first, "last": span.last} if span else {}
        recent = None if figure in ("success", "satisfaction") else through
        return visit.url("/overview/episodes", figure=figure, through=recent, **ends, **more)

    return link
