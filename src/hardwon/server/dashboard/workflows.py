"""Workflows with their versions and trials; saving, approving, rejecting and rolling back."""

from collections.abc import Callable

from fastapi import APIRouter, Response

from hardwon.api.internal.reports import Reports
from hardwon.records.errors import InputError
from hardwon.records.lessons import Change
from hardwon.records.workflows import Workflow, find_version, live_version
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.diffs import side_by_side
from hardwon.server.dashboard.inbox import inbox
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsAgent, AsOverseer, AsReader, Visit, tidy_name

router = APIRouter()


@router.get("/workflows")
def list_workflows(visit: AsReader) -> Response:
    named: dict[str, list[Workflow]] = {}
    for version in visit.listings.workflow_versions():
        named.setdefault(version.name, []).append(version)
    shown = [live_version(versions) or versions[-1] for versions in named.values()]
    results, desk = visit.listings.version_results(shown), Reports(visit.agent, None).is_desk()
    return page(visit, "workflows.html", shown=shown, named=named, results=results, desk=desk)


@router.get("/workflows/versions")
def show_workflow(visit: AsReader, name: str) -> Response:
    versions = visit.agent.workflows.versions(name)
    live, number = live_version(versions), lists.whole_number(visit.asked("version"), "version")
    shown = find_version(versions, number) if number else live or versions[-1]
    against = lists.whole_number(visit.asked("against"), "against") or shown.parent
    base = find_version(versions, against) if against else None
    tried = visit.agent.trials.list(**visit.view) if visit.access.sees_all_users else []
    return page(
        visit,
        "workflow.html",
        versions=versions,
        live=live,
        shown=shown,
        base=base,
        lines=side_by_side(base.text, shown.text) if base else [],
        results=visit.listings.version_results(versions),
        desk=Reports(visit.agent, None).is_desk(),
        trials=[it for it in tried if it.subject == name and it.version],
    )


@router.get("/trials/{id}")
def show_trial(visit: AsOverseer, id: str) -> Response:
    trial = visit.agent.trials.get(id, **visit.view)
    # A case may be named by the id of the lesson that it guards, or of the episode that it was made from.
    labels = [it.label for it in trial.cases]
    named = visit.listings.lessons_named([trial.subject, *labels])
    sources = visit.listings.episodes_named(labels)
    cases = sorted(trial.cases, key=lambda it: (not it.broken, it.after >= it.before, it.after == it.before))
    return page(
        visit,
        "trial.html",
        trial=trial,
        cases=cases,
        better=sum(it.after > it.before for it in cases),
        worse=sum(it.after < it.before for it in cases),
        lessons={it.id: it for it in named},
        episodes={it.id: it for it in sources},
    )


@router.post("/workflows")
def save(visit: AsAgent) -> Response:
    """Without an operator's key, the new version waits for one."""
    editing, text, reason = visit.asked("name"), visit.typed("text").strip(), visit.typed("reason").strip()
    name = editing or visit.named("name")

    def act() -> Response:
        if not (name and text):
            raise InputError("A workflow needs a name and its steps.")
        if not editing and any(tidy_name(it.name) == name for it in visit.listings.workflow_versions()):
            raise InputError("There is already a workflow of that name. Choose another, or open that one to edit it.")
        parent = lists.whole_number(visit.typed("parent"), "parent")
        saved = visit.access.save_workflow(visit.agent, name, text, reason=reason, parent=parent)
        state = "is live" if saved.status == "live" else "waits for an operator"
        notice = "Those are the live steps already." if saved.version == parent else f"Version {saved.version} {state}."
        return done(visit.request, visit.url("/workflows/versions", name=name, version=saved.version), notice)

    return attempt(visit, act, lambda: show_workflow(visit, editing) if editing else list_workflows(visit))


@router.post("/workflows/approve")
def approve(visit: AsOverseer, name: str, version: int) -> Response:
    return _decide(
        visit, name, lambda: visit.unchanged().workflows.approve(name, version=version), f"Version {version} is live."
    )


@router.post("/workflows/reject")
def reject(visit: AsOverseer, name: str, version: int) -> Response:
    def decide() -> Change:
        return visit.unchanged().workflows.reject(name, version=version, reason=visit.typed("reason").strip())

    return _decide(visit, name, decide, f"Version {version} is rejected.")


@router.post("/workflows/rollback")
def roll_back(visit: AsOverseer, name: str, to: int) -> Response:
    def decide() -> Change:
        return visit.unchanged().workflows.rollback(name, to=to, reason=visit.typed("reason").strip())

    return _decide(visit, name, decide, f"Rolled back. Version {to} is live again.")


def _decide(visit: Visit, name: str, decide: Callable[[], Change], notice: str) -> Response:
    in_inbox = visit.asked("from") == "inbox"
    back = visit.url("/inbox") if in_inbox else visit.url("/workflows/versions", name=name)
    return attempt(
        visit,
        lambda: done(visit.request, back, notice, undo=decide().id),
        lambda: inbox(visit) if in_inbox else show_workflow(visit, name),
    )
