"""Read stored lessons again with today's reader, to find those that it doubts."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.feedback.reader import read_message
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE, Lesson
from hardwon.store.tables import feedback, lessons


def doubted(env: AgentEnv, scope: Scope, among: Sequence[Lesson] | None = None) -> list[Lesson]:
    """Those in force that an earlier reader drew from messages, and that no such message would make last today."""
    with env.database.read() as connection:
        found = [
            it
            for it in (lessons.with_status(connection, scope, IN_FORCE) if among is None else among)
            if it.origin == "user" and it.confidence is None and (scope.all_users or it.user == scope.user)
        ]
        sources = {it.id: list(_messages(connection, scope, it)) for it in found}
    return [it for it in found if sources[it.id] and not any(_states(message, it) for message in sources[it.id])]


def _messages(connection: Connection, scope: Scope, lesson: Lesson) -> Iterator[str]:
    """A lesson from an edit, or from a vendor's memory, has none."""
    for it in (it for id in lesson.source.episodes for it in feedback.of_episode(connection, scope, id)):
        if it.message and it.edited is None and any(rule.lesson == lesson.id for rule in it.rules):
            yield it.message


def _states(message: str, lesson: Lesson) -> bool:
    words = lesson.source.words or lesson.text
    rules = read_message(message, now=lesson.created_at).rules
    return any(rule.lasting and not rule.demand and (rule.text in words or lesson.text in rule.words) for rule in rules)
