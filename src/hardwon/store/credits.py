"""Which lessons were served or withheld in the episodes whose result is known."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select

from hardwon.records.effects import Finding
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.identity import Scope, now
from hardwon.store import rows
from hardwon.store.schema.core import credits
from hardwon.store.schema.improvement import bets

_ONE_LESSON = (rows.of_bound_agent(bets), bets.c.lesson == bindparam("of_lesson"))
_BETS = select(bets).where(*_ONE_LESSON)
_UPDATE_BETS = bets.update().where(*_ONE_LESSON)


@dataclass(frozen=True, slots=True)
class Credit:
    episode: str
    served: bool
    probability: float
    """The chance that the lesson had of being served."""
    value: float


@dataclass(frozen=True, slots=True)
class Bets:
    """Where the test of a lesson on probation stands, so that an outcome need not read the earlier ones."""

    on_harm: Sequence[float]
    on_help: Sequence[float]
    """The logarithm of the wealth of each bettor."""
    outcomes: int = 0
    total: float = 0.0
    finding: Finding = "not enough evidence"
    acted: Sequence[str] = ()
    """The statuses that the test has given the lesson."""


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


def bets_on(connection: Connection, scope: Scope, lesson: str) -> Bets | None:
    row = connection.execute(_BETS, rows.bound(scope, of_lesson=lesson)).first()
    return None if row is None else rows.record_of(Bets, row)


def save_bets(connection: Connection, scope: Scope, lesson: str, standing: Bets) -> None:
    if not connection.execute(_UPDATE_BETS, rows.bound(scope, of_lesson=lesson) | rows.columns_of(standing)).rowcount:
        connection.execute(bets.insert(), rows.key(scope) | {"lesson": lesson} | rows.columns_of(standing))
