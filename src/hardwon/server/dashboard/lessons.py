"""The list of lessons, one lesson with its evidence, and approving, retiring and tidying."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, get_args

from fastapi import APIRouter, Response

from hardwon.api.internal.check_wording import check_in_words
from hardwon.api.internal.reports import Reports
from hardwon.api.lessons import Lessons
from hardwon.records.errors import InputError
from hardwon.records.lessons import Change, Lesson, Origin, Status
from hardwon.records.listings import SERVINGS_READ, LessonFilter, Untidy
from hardwon.records.pages import Page, Paging
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.formats import counted
from hardwon.server.dashboard.inbox import inbox
from hardwon.server.dashboard.notices import quote
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.users import show_user
from hardwon.server.dashboard.visits import AsOperator, AsReader, Visit
from hardwon.server.http.limits import long_job

router = APIRouter()
_COLUMNS = ("lesson", "status", "user", "origin", "standing", "context", "lapses (UTC)", "checks", "source words")
_SOURCES = 5
_NOW = {
    "active": "The lesson is in force.",
    "probation": "The lesson is on probation: the agent is given it in half of its episodes, to measure its effect.",
    "retired": "The lesson is retired. The agent is no longer given it.",
}


def _filter(visit: Visit) -> LessonFilter:
    return LessonFilter(
        q=visit.asked("q"),
        status=lists.choice(visit, "status", (*get_args(Status), "all")),
        origin=lists.choice(visit, "origin", get_args(Origin)),
        only=lists.choice(visit, "only", get_args(Untidy)),
        agent_wide=visit.asked("agent_wide") is not None,
        whose=visit.asked("whose"),
    )


@router.get("/lessons")
def list_lessons(visit: AsReader) -> Response:
    wanted = _filter(visit)
    found = visit.listings.find_lessons(wanted, lists.paging(visit, at_first=100))
    findings = visit.listings.findings([it.id for it in found.items])
    view = {"wanted": wanted, "filtered": wanted != LessonFilter(), "servings_read": SERVINGS_READ}
    return page(visit, "lessons.html", found=found, findings=findings, **view)


@router.get("/lessons.csv")
def export_lessons(visit: AsReader) -> Response:
    wanted = _filter(visit)

    def read(paging: Paging) -> Page[Lesson]:
        return visit.access.shown(visit.listings.find_lessons(wanted, paging))

    def row(it: Lesson) -> tuple[object, ...]:
        checks = ". ".join(map(check_in_words, it.checks))
        terms = (it.text, it.status, it.user, it.origin, it.standing, it.context, it.until, checks, it.source.words)
        return (*terms, it.support, it.created_at, it.id)

    return lists.csv_file(
        "lessons.csv", (*_COLUMNS, "times taught", "made (UTC)", "id"), read, lambda some: map(row, some)
    )


@router.get("/lessons/{id}")
def show_lesson(visit: AsReader, id: str) -> Response:
    lesson = visit.agent.lessons.get(id, **visit.view)
    related = filter(None, (lesson.replaced_by, lesson.exception_to, *lesson.may_conflict_with))
    recent = visit.listings.recent_results(lesson)
    if recent and Reports(visit.agent, None).is_desk():
        recent = []
    sources = visit.listings.episodes_named(visit.access.shown(lesson).source.episodes[:_SOURCES])
    others = visit.listings.lessons_named(related)
    history = visit.listings.find_changes(Paging(size=10), id)
    tried = visit.agent.trials.list(**visit.view) if visit.access.sees_all_users else []
    return page(
        visit,
        "lesson.html",
        lesson=lesson,
        effect=visit.listings.effect(lesson),
        recent=len(recent),
        recent_result=fmean(recent) if recent else None,
        sources=sources,
        others={it.id: it for it in others},
        history=history,
        trials=[it for it in tried if it.candidate == id],
    )


@router.post("/lessons")
def tidy(visit: AsOperator) -> Response:
    """On the lessons that were selected in the list, as one change."""

    def act() -> Response:
        if not (ids := visit.all_typed("ids")):
            raise InputError("Select some lessons first.")
        lessons, scope = visit.agent.lessons, visit.view if visit.access.key.user else {"all_users": True}
        with long_job():
            if visit.typed("do") == "confirm":
                change, deed = lessons.confirm_many(ids, **scope), "Made to last"
            elif visit.typed("do") == "retire":
                change, deed = lessons.retire_many(ids, **scope), "Retired"
            else:
                change, deed = lessons.move_many(ids, **_destination(visit), **scope), "Moved"
        count = change.evidence["count"]
        rest = {"Moved": " The others were there already.", "Made to last": " They replace the others."}.get(deed, "")
        notice = f"{deed}: {counted(count, 'lesson')}.{rest if count < len(ids) else ''}"
        return done(visit.request, visit.here(), notice, undo=change.id)

    return attempt(visit, act, lambda: list_lessons(visit))


@router.post("/lessons/{id}/approve")
def approve(visit: AsOperator, id: str) -> Response:
    return _decide(visit, id, Lessons.approve)


@router.post("/lessons/{id}/retire")
def retire(visit: AsOperator, id: str) -> Response:
    return _decide(visit, id, Lessons.retire)


def _decide(visit: Visit, id: str, decide: Callable[..., Change]) -> Response:
    lesson = visit.agent.lessons.get(id, **visit.view)
    back, again = visit.url(f"/lessons/{id}"), lambda: show_lesson(visit, id)
    if visit.asked("from") == "inbox":
        back, again = visit.url("/inbox"), lambda: inbox(visit)
    elif visit.asked("from") == "user" and (user := lesson.user):
        back, again = visit.url("/users/one", name=user), lambda: show_user(visit, user)

    def act() -> Response:
        owner = visit.acting_for(lesson.user)
        change = decide(visit.unchanged().lessons, id, user=owner, reason=visit.typed("reason").strip())
        notice = _NOW.get(visit.agent.lessons.get(id, user=owner).status, "It has been changed again since.")
        if replaced := change.evidence.get("replaced"):
            notice += f" It replaces: {' and '.join(map(quote, replaced))}"
        return done(visit.request, back, notice, undo=change.id)

    return attempt(visit, act, again)


def _destination(visit: Visit) -> dict[str, Any]:
    to, name = visit.typed("to"), visit.named("name")
    if to in ("everyone", "any_context"):
        return {f"to_{to}": True}
    if to not in ("user", "context") or not name:
        raise InputError("Type the name of the user or the kind of work to move them to.")
    return {f"to_{to}": visit.access.user(name) if to == "user" else name}
