"""Regression cases. Each is derived from a checked correction, so it ends when its lesson is undone or erased."""

from hardwon.agent_env import AgentEnv
from hardwon.records.cases import Case
from hardwon.records.identity import Scope, now
from hardwon.store.tables import episodes, lessons


def regression_cases(env: AgentEnv, scope: Scope) -> list[Case]:
    """The task that drew each correction, with the check that its reply must now pass."""
    with env.database.snapshot() as connection:
        corrections = [
            lesson
            for lesson in reversed(lessons.with_status(connection, scope, ["active"]))
            if lesson.checks and lesson.source.episodes and lesson.origin != "inferred" and not lesson.unconfirmed
            if lesson.until is None or lesson.until > now()
        ]
        sources = episodes.get_many(connection, scope, [lesson.source.episodes[0] for lesson in corrections])
    tasks = {episode.id: episode for episode in sources}
    return [
        Case(
            episode.task,
            id=lesson.id,
            user=lesson.user,
            context=lesson.context or episode.context,
            checks=lesson.checks,
            protected=True,
            source=[episode.id],
        )
        for lesson in corrections
        if (episode := tasks.get(lesson.source.episodes[0]))
    ]
