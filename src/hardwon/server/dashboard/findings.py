"""What goes wrong inside episodes, worst first, and the steps that show it."""

from fastapi import APIRouter, Response

from hardwon.api.internal.reports import Reports
from hardwon.server.dashboard.rendering import page
from hardwon.server.dashboard.visits import AsOperator

router = APIRouter()


@router.get("/findings")
def list_findings(visit: AsOperator) -> Response:
    reports = Reports(visit.agent, visit.user)
    latest = reports.recent(None)
    return page(visit, "findings.html", diagnosis=reports.diagnosis(latest.last), recent=latest)


@router.get("/findings/{id}")
def show_finding(visit: AsOperator, id: str) -> Response:
    finding = Reports(visit.agent, visit.user).finding(id, visit.asked("through"))
    shown = visit.listings.episodes_named([it.episode for it in finding.examples])
    return page(visit, "finding.html", finding=finding, episodes={it.id: it for it in shown})
