"""Routes for lessons and the log of changes."""

from typing import Any, Literal

from pydantic import Field

from hardwon.records.cases import Case
from hardwon.records.effects import Effect
from hardwon.records.lessons import Applied, Change, Check, Learned, Lesson, Status
from hardwon.records.pages import Page
from hardwon.records.previews import RulePreview
from hardwon.server.http.limits import long_job
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import (
    After,
    AllUsers,
    AsAgent,
    AsOperator,
    AsOverseer,
    AsReader,
    Body,
    Limit,
    Moment,
    Why,
    page_in,
)

router = routes("lessons")


class NewCheck(Body):
    kind: str
    args: dict[str, Any] = Field(default_factory=dict)


class _Rule(Body):
    standing: bool | None = None
    context: str | None = None
    until: Moment | None = None
    checks: list[NewCheck] | None = None

    def given(self, **instead: Any) -> dict[str, Any]:
        checks = {} if self.checks is None else {"checks": [Check(it.kind, it.args) for it in self.checks]}
        return super().given(**checks, **instead)


class LessonChanges(_Rule):
    text: str | None = None
    domain: str | None = None


class PreviewedLesson(_Rule):
    text: str


class ExactLesson(PreviewedLesson):
    standing: bool = False
    replaces: list[str] = Field(default_factory=list)
    beside: list[str] = Field(default_factory=list)


class NewLesson(LessonChanges):
    text: str


class ProposedLesson(Body):
    text: str
    domain: str | None = None
    standing: bool | None = None
    context: str | None = None
    reason: str = ""
    episodes: list[str] = Field(default_factory=list)
    pending: bool = False


class SomeLessons(Why):
    ids: list[str]


class MovedLessons(SomeLessons):
    to_user: str | None = None
    to_everyone: bool = False
    to_context: str | None = None
    to_any_context: bool = False


class LessonFile(Body):
    text: str


class AppliedFile(LessonFile):
    dry_run: bool = False
    exact: bool = False


@router.post("/lessons")
def teach(caller: AsOperator, body: NewLesson) -> Learned:
    return caller.agent.teach(user=caller.user, **body.given())


@router.post("/lessons/preview")
def preview_lesson(caller: AsOperator, body: PreviewedLesson, all_users: AllUsers = False) -> RulePreview:
    """How a rule is understood, the lessons nearest to it, and what its checks would have flagged."""
    return caller.agent.lessons.preview(**body.given(), **caller.view(all_users))


@router.post("/lessons/exact")
def save_lesson(caller: AsOperator, body: ExactLesson) -> Learned:
    """With exactly these terms, in place of just the lessons that it names."""
    return caller.agent.lessons.save(user=caller.user, **body.given())


@router.post("/lessons/proposals")
def propose_lesson(caller: AsAgent, body: ProposedLesson) -> Lesson:
    """Without an operator's key it is always pending."""
    pending = body.pending or not caller.access.has("operator")
    return caller.agent.lessons.propose(user=caller.user, **body.given(pending=pending))


@router.get("/lessons")
def list_lessons(
    caller: AsReader,
    status: Status | Literal["all"] | None = None,
    domain: str | None = None,
    session: str | None = None,
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[Lesson]:
    """The lasting ones in force and those of `session`, or all those with a status; newest first."""
    found = caller.agent.lessons.list(status=status, domain=domain, session=session, **caller.view(all_users))
    return page_in(found, after, limit, newest_first=True)


@router.get("/lessons/cases")
def list_regression_cases(caller: AsReader, all_users: AllUsers = False) -> list[Case]:
    return caller.agent.lessons.cases(**caller.view(all_users))


@router.get("/lessons/file")
def get_lesson_file(caller: AsOperator, all_users: AllUsers = False) -> LessonFile:
    """The lasting lessons in force and the live workflows, as TOML."""
    return LessonFile(text=caller.agent.lessons.as_file(**caller.view(all_users)))


@router.post("/lessons/file")
def apply_lesson_file(caller: AsOverseer, body: AppliedFile) -> Applied:
    """Put the file in force, and retire what was taken out of it. With `exact`, retire all that it lacks."""
    caller.refuse_user("A file of lessons")
    with long_job():
        return caller.agent.lessons.apply(**body.given())


@router.get("/lessons/doubted")
def list_doubted_lessons(caller: AsOperator, all_users: AllUsers = False) -> list[Lesson]:
    """Read again the messages behind the lessons of an earlier reader, and give those that would not last today."""
    with long_job():
        return caller.agent.lessons.doubted(**caller.view(all_users))


@router.post("/lessons/confirm")
def confirm_lessons(caller: AsOperator, body: SomeLessons, all_users: AllUsers = False) -> Change:
    """As one change, which one undo takes back."""
    with long_job():
        return caller.agent.lessons.confirm_many(**body.given(), **caller.view(all_users))


@router.post("/lessons/move")
def move_lessons(caller: AsOperator, body: MovedLessons, all_users: AllUsers = False) -> Change:
    """As one change, which one undo takes back."""
    with long_job():
        return caller.agent.lessons.move_many(**body.given(), **caller.view(all_users))


@router.post("/lessons/retire")
def retire_lessons(caller: AsOperator, body: SomeLessons, all_users: AllUsers = False) -> Change:
    """As one change, which one undo takes back."""
    return caller.agent.lessons.retire_many(**body.given(), **caller.view(all_users))


@router.get("/lessons/{id}")
def get_lesson(caller: AsReader, id: str, all_users: AllUsers = False) -> Lesson:
    return caller.agent.lessons.get(id, **caller.view(all_users))


@router.get("/lessons/{id}/history")
def get_lesson_history(caller: AsReader, id: str, all_users: AllUsers = False) -> list[Change]:
    return caller.agent.lessons.history(id, **caller.view(all_users))


@router.get("/lessons/{id}/effect")
def get_lesson_effect(caller: AsReader, id: str, all_users: AllUsers = False) -> Effect:
    return caller.agent.lessons.effect(id, **caller.view(all_users))


@router.patch("/lessons/{id}")
def edit_lesson(caller: AsOperator, id: str, body: LessonChanges) -> Learned:
    return caller.agent.lessons.edit(id, user=caller.user, **body.given())


@router.post("/lessons/{id}/approve")
def approve_lesson(caller: AsOperator, id: str, body: Why | None = None) -> Change:
    return caller.agent.lessons.approve(id, user=caller.user, reason=body.reason if body else "")


@router.post("/lessons/{id}/confirm")
def confirm_lesson(caller: AsAgent, id: str) -> Change:
    """Make an unconfirmed lesson last. One for everyone needs an operator's key."""
    if caller.user is None:
        caller.access.require_all_users()
    return caller.agent.lessons.confirm(id, user=caller.user)


@router.post("/lessons/{id}/retire")
def retire_lesson(caller: AsOperator, id: str, body: Why | None = None) -> Change:
    return caller.agent.lessons.retire(id, user=caller.user, reason=body.reason if body else "")


@router.get("/changes")
def list_changes(
    caller: AsReader, all_users: AllUsers = False, after: After = None, limit: Limit = 100
) -> Page[Change]:
    return page_in(caller.agent.changes(**caller.view(all_users)), after, limit)


@router.post("/changes/{id}/undo")
def undo(caller: AsAgent, id: str, body: Why | None = None) -> Change:
    """Without an operator's key, only a change that this user's own feedback made."""
    return caller.access.undo(caller.agent, id, user=caller.user, reason=body.reason if body else "")
