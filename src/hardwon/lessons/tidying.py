"""Confirm, retire, move or file many lessons, as one change that one undo takes back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.lessons.relating import relate
from hardwon.lessons.revision import Draft, Related, Revision, edits_of, revising
from hardwon.lessons.saving import speaker_of
from hardwon.lessons.teaching import require_confirmable
from hardwon.records.errors import ConflictError, InputError, NotFoundError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.lessons import IN_FORCE, MANY, Change, Lesson, Source
from hardwon.store.tables import changes, lessons

APPLIED, APPLIED_REASON = "applied", "A file of lessons was applied."
MOST_RELATED = 200
"""In one confirmation or move, where each lesson is compared with its neighbours."""


def retire_all(env: AgentEnv, scope: Scope, ids: Sequence[str], *, reason: str) -> Change:
    with env.database.write() as connection:
        found = _open(connection, scope, ids, "retired")
        values = {"status": "retired", "said_at": now()}
        return changes.make(
            connection,
            scope,
            [edit for lesson in found for edit in edits_of(lesson, values)],
            action="retired",
            subject=MANY,
            by="operator",
            user=scope.user,
            reason=reason,
            evidence={"count": len(found)},
        )


def confirm_all(env: AgentEnv, scope: Scope, ids: Sequence[str], *, reason: str) -> Change:
    """Where two of them repeat or reverse each other, the one that was said later lasts."""
    with env.database.read() as connection:
        found = _open(connection, scope, ids, "confirmed")
    for lesson in found:
        require_confirmable(lesson)
    found.sort(key=lambda it: (it.said_at or it.created_at, it.id), reverse=True)
    drafts, made = [Draft(it, env.embed(it.text)) for it in found], list[Change]()
    with revising(env, scope.user, drafts, all_users=scope.all_users) as revision:
        for draft in drafts:
            if any(draft.lesson.id in it.evidence["replaced"] for it in made):
                continue
            result = revision.admit(draft, by="operator", reason=reason)
            if result.change is None:
                raise ConflictError(f"Nothing was confirmed, because of “{draft.lesson.text}”. {result.reason}")
            made.append(result.change)
        return changes.merge(revision.connection, scope, made, action="made to last", user=scope.user, reason=reason)


def move_all(env: AgentEnv, scope: Scope, ids: Sequence[str], to: Mapping[str, str | None], *, reason: str) -> Change:
    """Each is replaced by a copy with the `user` or `context` that `to` gives. Twins become one lesson."""
    with env.database.read() as connection:
        _open(connection, scope, ids, "moved")
        # A user's view leaves out whom a lesson was drawn from.
        found = lessons.get_many(connection, env.scope(all_users=True), sorted(ids))
    if waiting := next((it for it in found if it.status == "pending" and not it.unconfirmed), None):
        raise ConflictError(f"Nothing was moved. Approve or decline this lesson first: {waiting.text}")
    if not (moving := [it for it in found if any(getattr(it, name) != value for name, value in to.items())]):
        raise InputError("Those lessons are there already, so nothing was moved.")
    drafts = [Draft(_moved(it, to), env.embed(it.text)) for it in moving]
    for draft in drafts:
        scope.require_own(draft.lesson.user, "A lesson for everyone")
    placed = list(zip(drafts, moving, strict=True))
    among = _among(drafts)
    with revising(env, scope.user, drafts, all_users=scope.all_users) as revision:
        made = _place_all(revision, placed, among, leaving=moving)
        return changes.merge(revision.connection, scope, made, action="moved", user=scope.user, reason=reason)


def file_all(
    env: AgentEnv, placed: Sequence[tuple[Draft, Lesson | None]], gone: Sequence[Lesson], *, filed: Sequence[str]
) -> Change:
    """Store each draft in place of the lesson beside it, and retire those that are gone, as a file has it."""
    drafts = [draft for draft, _ in placed]
    among = _among(drafts)
    with revising(env, None, drafts, all_users=True) as revision:
        retired = {"status": "retired", "said_at": now()}
        made = [revision.change(it, retired, action="retired", by="operator", reason=APPLIED_REASON) for it in gone]
        made += _place_all(revision, placed, among, leaving=gone)
        evidence = {"count": len(made), "filed": filed}
        logged: dict[str, Any] = {"action": APPLIED, "user": None, "reason": APPLIED_REASON, "evidence": evidence}
        if not made:
            return changes.make(revision.connection, revision.scope, [], subject=MANY, by="operator", **logged)
        return changes.merge(revision.connection, revision.scope, made, **logged)


def _among(drafts: Sequence[Draft]) -> list[Related]:
    """How each relates to those before it that its user sees. It is slow, so call it before taking the lock."""
    return [
        relate(
            it.lesson, it.vector, [(o.lesson, o.vector) for o in drafts[:at] if o.lesson.user in (None, it.lesson.user)]
        )
        for at, it in enumerate(drafts)
    ]


def _place_all(
    revision: Revision,
    placed: Sequence[tuple[Draft, Lesson | None]],
    among: Sequence[Related],
    *,
    leaving: Sequence[Lesson],
) -> list[Change]:
    for lesson in leaving:
        revision.in_force.pop(lesson.id, None)
    results = [
        revision.place(draft, replacing=[old] if old else [], also=earlier)
        for (draft, old), earlier in zip(placed, among, strict=True)
    ]
    return [it.change for it in results if it.change]


def _moved(old: Lesson, to: Mapping[str, str | None]) -> Lesson:
    moment, user = now(), to.get("user", old.user)
    new = replace(old, id=new_id("les"), context=to.get("context", old.context), created_at=moment, updated_at=moment)
    new = replace(new, exception_to=None, may_conflict_with=(), review=None)
    if user == old.user:
        return new
    # Giving it to others is the operator's act, and what its speaker said around it is not theirs to read.
    return replace(
        new,
        user=user,
        origin="operator",
        status="active",
        source=Source(words=old.text),
        session=None,
        unconfirmed=False,
        confidence=None,
        said_at=moment,
        drawn_from=speaker_of(old, user),
    )


def _open(connection: Connection, scope: Scope, ids: Sequence[str], verb: str) -> list[Lesson]:
    if not ids:
        raise InputError("ids names no lesson.")
    found = lessons.get_many(connection, scope, dict.fromkeys(ids))
    if missing := set(ids) - {it.id for it in found}:
        raise NotFoundError(f"There is no lesson {min(missing)!r} for this agent and user.")
    for lesson in found:
        scope.require_own(lesson.user, f"The lesson {lesson.id}")
        if lesson.status not in (*IN_FORCE, "pending"):
            raise ConflictError(f"The lesson {lesson.id} is already {lesson.status}. Nothing was {verb}.")
    return found
