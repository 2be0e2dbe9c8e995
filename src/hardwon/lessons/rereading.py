"""Read stored lessons again with today's reader, and retire those that it doubts."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.feedback.reader import read_message
from hardwon.lessons.revision import edits_of
from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE, MANY, Change, Lesson
from hardwon.store.tables import changes, feedback, lessons


def doubted(env: AgentEnv, scope: Scope) -> list[Lesson]:
    """Those in force that an earlier reader drew from messages, and that no such message would make last today."""
    with env.database.read() as connection:
        found = [
            it
            for it in lessons.with_status(connection, scope, IN_FORCE)
            if it.origin == "user" and it.confidence is None and (scope.all_users or it.user == scope.user)
        ]
        sources = {it.id: list(_messages(connection, scope, it)) for it in found}
    return [it for it in found if sources[it.id] and not any(_states(message, it) for message in sources[it.id])]


def retire_all(env: AgentEnv, scope: Scope, ids: Sequence[str], *, reason: str) -> Change:
    """As one change, which one undo takes back."""
    with env.database.write() as connection:
        found = lessons.get_many(connection, scope, dict.fromkeys(ids))
        if missing := set(ids) - {it.id for it in found}:
            raise NotFoundError(f"There is no lesson {min(missing)!r} for this agent and user.")
        for lesson in found:
            scope.require_own(lesson.user, f"The lesson {lesson.id}")
            if lesson.status not in (*IN_FORCE, "pending"):
                raise ConflictError(f"The lesson {lesson.id} is already {lesson.status}. Nothing was retired.")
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


def _messages(connection: Connection, scope: Scope, lesson: Lesson) -> Iterator[str]:
    """A lesson from an edit, or from a vendor's memory, has none."""
    for it in (it for id in lesson.source.episodes for it in feedback.of_episode(connection, scope, id)):
        if it.message and it.edited is None and any(rule.lesson == lesson.id for rule in it.rules):
            yield it.message


def _states(message: str, lesson: Lesson) -> bool:
    words = lesson.source.words or lesson.text
    rules = read_message(message, now=lesson.created_at).rules
    return any(rule.lasting and not rule.demand and (rule.text in words or lesson.text in rule.words) for rule in rules)
