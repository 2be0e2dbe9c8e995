"""Routes for reports, reflection and the record of trials."""

from fastapi.responses import HTMLResponse

from hardwon.api.internal.reports import Reports
from hardwon.records.cases import MadeCases
from hardwon.records.diagnosis import Diagnosis
from hardwon.records.pages import Page
from hardwon.records.reports import KeptReport, Report
from hardwon.records.themes import Reflection
from hardwon.records.trials import Cycle, Verdict
from hardwon.server.http.limits import long_job
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import After, AllUsers, AsOperator, AsOverseer, Body, Limit, page_in

router = routes("evidence")


class NewReport(Body):
    keep: bool = True


class WantedCases(Body):
    finding: str | None = None
    episodes: list[str] | None = None
    limit: int = 200


class NewReflection(Body):
    tidy: bool = True


@router.post("/reports")
def make_report(caller: AsOperator, body: NewReport | None = None) -> Report:
    """On `user` or, with none, on every user."""
    with long_job():
        return caller.agent.report(user=caller.user, **body.given() if body else {})


@router.get("/reports")
def list_reports(caller: AsOperator, after: After = None, limit: Limit = 100) -> Page[KeptReport]:
    return page_in(Reports(caller.agent, caller.user).kept(), after, limit, newest_first=True)


@router.get("/reports/{id}")
def get_report(caller: AsOperator, id: str) -> Report:
    return Reports(caller.agent, caller.user).get(id)


@router.get("/reports/{id}/page", response_class=HTMLResponse)
def get_report_page(caller: AsOperator, id: str) -> str:
    return Reports(caller.agent, caller.user).as_html(id)


@router.get("/diagnosis")
def diagnose(caller: AsOperator) -> Diagnosis:
    """The errors, loops and missing steps in the episodes of `user` or, with none, of every user."""
    with long_job():
        return caller.agent.diagnose(user=caller.user)


@router.post("/cases")
def make_cases(caller: AsOperator, body: WantedCases | None = None) -> MadeCases:
    """From the failures and corrections of `user` or, with none, of every user. Nothing is stored."""
    with long_job():
        return caller.agent.make_cases(user=caller.user, **body.given() if body else {})


@router.post("/reflections")
def reflect(caller: AsOverseer, body: NewReflection | None = None) -> Reflection:
    """Find what failures have in common, and leave proposals. None goes into force."""
    caller.refuse_user("Reflection")
    with long_job():
        return caller.agent.reflect(**body.given() if body else {})


@router.get("/trials")
def list_trials(
    caller: AsOverseer, all_users: AllUsers = False, after: After = None, limit: Limit = 100
) -> Page[Verdict]:
    """Oldest first, without their cases."""
    return page_in(caller.agent.trials.list(**caller.view(all_users)), after, limit)


@router.get("/trials/{id}")
def get_trial(caller: AsOverseer, id: str, all_users: AllUsers = False) -> Verdict:
    return caller.agent.trials.get(id, **caller.view(all_users))


@router.get("/cycles")
def list_cycles(caller: AsOverseer, after: After = None, limit: Limit = 100) -> Page[Cycle]:
    """Every cycle of improvement, oldest first."""
    return page_in(caller.agent.trials.cycles(), after, limit)
