"""Routes for lessons and the log of changes."""

from typing import Any, Literal

from pydantic import Field

from hardwon.lessons import teaching
from hardwon.records.cases import Case
from hardwon.records.effects import Effect
from hardwon.records.errors import NotAllowedError
from hardwon.records.lessons import Change, Check, Learned, Lesson, Status
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import (
    After,
    AllUsers,
    AsAgent,
    AsOperator,
    AsReader,
    Body,
    Limit,
    Moment,
    NewCheck,
    Page,
    Why,
    page_in,
)

router = routes("lessons")


class _Terms(Body):
    domain: str | None = None
    standing: bool | None = None
    context: str | None = None


class LessonChanges(_Terms):
    text: str | None = None
    until: Moment | None = None
    checks: list[NewCheck] | None = None

    def given(self, **instead: Any) -> dict[str, Any]:
        checks = None if self.checks is None else [Check(it.kind, it.args) for it in self.checks]
        return super().given(checks=checks, **instead)


class NewLesson(LessonChanges):
    text: str


class ProposedLesson(_Terms):
    text: str
    reason: str = ""
    episodes: list[str] = Field(default_factory=list)
    pending: bool = False


@router.post("/lessons")
def teach(caller: AsOperator, body: NewLesson) -> Learned:
    return caller.agent.teach(user=caller.user, **body.given())


@router.post("/lessons/proposals")
def propose_lesson(caller: AsAgent, body: ProposedLesson) -> Lesson:
    """Without an operator's key it is always pending."""
    pending = body.pending or not caller.access.has("operator")
    return caller.agent.lessons.propose(user=caller.user, **body.given(pending=pending))


@router.get("/lessons", response_model=Page[Lesson])
def list_lessons(
    caller: AsReader,
    status: Status | Literal["all"] | None = None,
    domain: str | None = None,
    session: str | None = None,
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> dict[str, Any]:
    """The lasting ones in force and those of `session`, or all those with a status; newest first."""
    found = caller.agent.lessons.list(status=status, domain=domain, session=session, **caller.view(all_users))
    return page_in(found, after, limit, newest_first=True)


@router.get("/lessons/cases")
def list_regression_cases(caller: AsReader, all_users: AllUsers = False) -> list[Case]:
    return caller.agent.lessons.cases(**caller.view(all_users))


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


@router.get("/changes", response_model=Page[Change])
def list_changes(
    caller: AsReader, all_users: AllUsers = False, after: After = None, limit: Limit = 100
) -> dict[str, Any]:
    return page_in(caller.agent.changes(**caller.view(all_users)), after, limit)


@router.post("/changes/{id}/undo")
def undo(caller: AsAgent, id: str, body: Why | None = None) -> Change:
    """Without an operator's key, only a change that this user's own feedback made."""
    reason, env = body.reason if body else "", caller.agent._env
    if caller.access.has("operator"):
        return caller.agent.undo(id, user=caller.user, reason=reason)
    if any(it.id == id and (it.by != "user" or it.user is None) for it in caller.agent.changes(user=caller.user)):
        raise NotAllowedError("That change is not a user's own, so undoing it needs an operator's key.")
    return teaching.undo(env, env.scope(caller.user), id, by="user", reason=reason)
