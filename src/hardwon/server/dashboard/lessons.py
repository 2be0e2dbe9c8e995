"""The list of lessons, one lesson with its evidence, and teaching, editing, approving and retiring."""

from collections.abc import Callable
from datetime import datetime
from statistics import fmean
from typing import get_args

from fastapi import APIRouter, Response

from hardwon.api.internal.check_wording import check_in_words
from hardwon.api.internal.lesson_forms import LessonForms
from hardwon.records.briefing import CROWDED_ADVICE, CROWDED_WARNING
from hardwon.records.errors import InputError
from hardwon.records.identity import now
from hardwon.records.lessons import Change, Learned, Lesson, Origin, Status
from hardwon.records.listings import LessonFilter
from hardwon.records.pages import Page, Paging
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.inbox import inbox
from hardwon.server.dashboard.notices import quote
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsOperator, AsReader, Visit

router = APIRouter()
_COLUMNS = ("lesson", "status", "user", "origin", "standing", "context", "lapses (UTC)", "checks", "source words")
_SOURCES = 5
_STANDING = {"standing": True, "topical": False}


def _filter(visit: Visit) -> LessonFilter:
    return LessonFilter(
        q=visit.asked("q"),
        status=lists.choice(visit, "status", (*get_args(Status), "all")),
        origin=lists.choice(visit, "origin", get_args(Origin)),
        agent_wide=visit.asked("agent_wide") is not None,
        whose=visit.asked("whose"),
    )


@router.get("/lessons")
def list_lessons(visit: AsReader) -> Response:
    wanted = _filter(visit)
    found = visit.listings.find_lessons(wanted, lists.paging(visit, at_first=100))
    findings = visit.listings.findings([it.id for it in found.items])
    # A user's lesson can be the draft of one for everyone.
    draft = "".join(it.text for it in visit.listings.lessons_named(filter(None, [visit.asked("teach")])))
    filtered = wanted != LessonFilter()
    return page(visit, "lessons.html", found=found, findings=findings, wanted=wanted, filtered=filtered, draft=draft)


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
def teach(visit: AsOperator) -> Response:
    def act() -> Response:
        user = visit.access.user(visit.typed("for") or None)
        until = _last_day(visit)
        standing = _STANDING.get(visit.typed("served"))
        context = visit.typed("context").strip() or None
        if original := visit.typed("copy_of") or None:
            visit.agent.lessons.get(original, **visit.view)
        forms = LessonForms(visit.agent, user)
        return _show(
            visit, forms.teach(_text(visit), standing=standing, context=context, until=until, copy_of=original)
        )

    return attempt(visit, act, lambda: list_lessons(visit))


@router.post("/lessons/{id}/edit")
def edit(visit: AsOperator, id: str) -> Response:
    old = visit.agent.lessons.get(id, **visit.view)

    def act() -> Response:
        text, context = _text(visit), visit.typed("context").strip() or None
        until = _last_day(visit, old.until)
        standing = _STANDING.get(visit.typed("served"), old.standing)
        # The same words keep the checks that they had. New words may set a limit that the lesson did not have.
        words = None if text == old.text else text
        blank = [it for it, value in (("context", context), ("until", until)) if it in visit.form and not value]
        lifted = [it for it in blank if words is None or getattr(old, it)]
        forms = LessonForms(visit.agent, visit.acting_for(old.user))
        return _show(visit, forms.edit(id, words, standing=standing, context=context, until=until, without=lifted))

    return attempt(visit, act, lambda: show_lesson(visit, id))


@router.post("/lessons/{id}/approve")
def approve(visit: AsOperator, id: str) -> Response:
    return _decide(visit, id, visit.agent.lessons.approve, "The lesson is in force.")


@router.post("/lessons/{id}/retire")
def retire(visit: AsOperator, id: str) -> Response:
    return _decide(visit, id, visit.agent.lessons.retire, "The lesson is retired. The agent is no longer given it.")


def _decide(visit: Visit, id: str, decide: Callable[..., Change], notice: str) -> Response:
    lesson, in_inbox = visit.agent.lessons.get(id, **visit.view), visit.asked("from") == "inbox"

    def act() -> Response:
        change = decide(id, user=visit.acting_for(lesson.user), reason=visit.typed("reason").strip())
        return done(visit.request, visit.url("/inbox" if in_inbox else f"/lessons/{id}"), notice, undo=change.id)

    return attempt(visit, act, lambda: inbox(visit) if in_inbox else show_lesson(visit, id))


def _text(visit: Visit) -> str:
    if not (text := visit.typed("text").strip()):
        raise InputError("Type the lesson, as you would tell a new colleague.")
    return text


def _last_day(visit: Visit, old: datetime | None = None) -> datetime | None:
    """The form shows only the day, so the same day keeps the time that it had."""
    until = lists.moment(visit.typed("until"), end_of_day=True)
    if until and old and until.date() == old.date():
        return old
    if until and until < now():
        raise InputError("That last day has passed. Choose a later one.")
    return until


def _show(visit: Visit, learned: Learned) -> Response:
    lesson, change = learned.lesson, learned.change
    if lesson is None:
        raise InputError(learned.reason)
    # After its colon, a reason quotes the lesson that this one replaces, narrows or may conflict with.
    said, colon, _ = learned.reason.partition(CROWDED_WARNING)[0].partition(": ")
    others = (*(change.evidence.get("replaced", ()) if change else ()), lesson.exception_to, *lesson.may_conflict_with)
    notice = f"Saved. {said}{colon}{quote(next(filter(None, others), lesson.id)) if colon else ''}"
    if learned.left_out:
        count, oldest = len(learned.left_out), quote(learned.left_out[0])
        notice += f" Briefings have no room for {count:,} of your rules, such as {oldest}. {CROWDED_ADVICE}"
    url = visit.url(f"/lessons/{lesson.id}", user=lesson.user if visit.user and lesson.user else visit.user)
    return done(visit.request, url, notice, undo=change.id if change else None)
