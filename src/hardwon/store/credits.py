"""Which lessons were served or withheld in the episodes whose result is known."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from hardwon.records.episodes import EpisodeRecord
from hardwon.records.identity import Scope, now
from hardwon.store import rows
from hardwon.store.schema.core import credits


@dataclass(frozen=True, slots=True)
class Credit:
    episode: str
    served: bool
    probability: float
    """The chance that the lesson had of being served."""
    value: float


def settle(connection: Connection, scope: Scope, episode: EpisodeRecord) -> None:
    """Credit an episode's lessons with its value, in place of any earlier one."""
    chances = {**episode.served.lessons, **episode.served.withheld}
    if not chances:
        return
    earlier = (credits.c.lesson.in_(chances), credits.c.episode == episode.id)
    connection.execute(credits.delete().where(rows.of_agent(credits, scope), *earlier))
    if episode.value is None:
        return
    shared = rows.key(scope) | {"episode": episode.id, "user": episode.user, "value": episode.value, "at": now()}
    connection.execute(
        credits.insert(),
        [
            shared | {"lesson": lesson, "served": lesson in episode.served.lessons, "probability": probability}
            for lesson, probability in chances.items()
        ],
    )


def of_lesson(connection: Connection, scope: Scope, lesson: str) -> list[Credit]:
    """From every user, in the order that the episodes began."""
    query = select(*credits.c["episode", "served", "probability", "value"]).where(
        rows.of_agent(credits, scope), credits.c.lesson == lesson
    )
    return [Credit(*row) for row in connection.execute(query.order_by(credits.c.episode))]
