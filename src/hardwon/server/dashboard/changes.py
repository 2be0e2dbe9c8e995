"""The log of changes to lessons and workflows, and undoing one."""

from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Response

from hardwon.records import inputs
from hardwon.records.errors import NotFoundError
from hardwon.records.lessons import MANY, Change, Lesson
from hardwon.records.pages import Page, Paging, SearchPage
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.formats import counted
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsAgent, AsReader, Visit

router = APIRouter()
_TOUCHED = 100
_COLUMNS = ("time (UTC)", "change", "lesson or workflow", "version", "by", "user", "reason", "undone", "id")


def _read(visit: Visit, paging: Paging) -> Page[Change]:
    return visit.access.shown(visit.listings.find_changes(paging, visit.asked("subject")))


def _subjects(visit: Visit, some: list[Change]) -> dict[str, Lesson]:
    return {it.id: it for it in visit.listings.lessons_named({it.subject for it in some})}


def _get(visit: Visit, id: str) -> Change:
    for change in visit.listings.changes_named([inputs.name(id, "id")]):
        return change
    raise NotFoundError("There is no such change for this agent and user.")


@router.get("/changes")
def list_changes(visit: AsReader) -> Response:
    found = _read(visit, lists.paging(visit))
    return page(visit, "changes.html", found=found, lessons=_subjects(visit, found.items), one=False)


@router.get("/changes.csv")
def export_changes(visit: AsReader) -> Response:
    def rows(some: list[Change]) -> Iterator[tuple[object, ...]]:
        subjects = _subjects(visit, some)
        for it in some:
            subject = subjects[it.subject].text if it.subject in subjects else it.subject
            yield (
                it.at,
                it.action,
                subject,
                it.evidence.get("version"),
                it.by,
                it.user,
                it.reason,
                bool(it.undone_by),
                it.id,
            )

    return lists.csv_file("changes.csv", _COLUMNS, lambda paging: _read(visit, paging), rows)


@router.get("/changes/{id}")
def show_change(visit: AsReader, id: str) -> Response:
    found = SearchPage([_get(visit, id)], None)
    touched = visit.listings.touched_by(id, _TOUCHED) if found.items[0].subject == MANY else []
    return page(visit, "changes.html", found=found, lessons=_subjects(visit, found.items), one=True, touched=touched)


@router.post("/changes/{id}/undo")
def undo(visit: AsAgent, id: str) -> Response:
    change = _get(visit, id)

    def act() -> Response:
        undoing = visit.access.undo(visit.agent, id, user=visit.acting_for(change.user))
        if change.is_of_upload:
            return done(visit.request, visit.url("/changes"), _taken_back(undoing.evidence))
        if _subjects(visit, [change]):
            url = visit.url(f"/lessons/{change.subject}")
        elif change.is_to_fact and change.user:
            url = visit.url("/users/one", name=change.user)
        elif change.is_to_fact or change.subject == MANY:
            url = visit.url(f"/changes/{undoing.id}")
        else:
            url = visit.url("/workflows/versions", name=change.subject)
        return done(visit.request, url, "The change is undone.", undo=undoing.id)

    return attempt(visit, act, lambda: show_change(visit, id))


def _taken_back(counts: Mapping[str, int]) -> str:
    gone = f"{counted(counts['count'], 'episode')}, {counted(counts['lessons'], 'lesson')}"
    notice = f"Taken back: {gone} and {counted(counts['facts'], 'fact')} are deleted."
    if counts["lessons_kept"] or counts["episodes_kept"]:
        kept = f"{counted(counts['lessons_kept'], 'lesson')} and {counted(counts['episodes_kept'], 'episode')}"
        notice += f" Kept, because later changes rest on them: {kept}."
    return notice
