"""Which lessons were served or withheld in the episodes whose result is known."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from sqlalchemy import Connection, Insert, Row, bindparam, case, func, select

from hardwon.records.effects import Finding
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.identity import Scope, now
from hardwon.store.schema.core import credits
from hardwon.store.schema.improvement import holdout_tests
from hardwon.store.schema.retention import credit_totals
from hardwon.store.tables import rows

_ONE_LESSON = (rows.of_bound_agent(holdout_tests), holdout_tests.c.lesson == bindparam("of_lesson"))
_TEST = select(holdout_tests).where(*_ONE_LESSON)
_UPDATE_TEST = holdout_tests.update().where(*_ONE_LESSON)


@dataclass(frozen=True, slots=True)
class Credit:
    episode: str
    served: bool
    probability: float
    """The chance that the lesson had of being served."""
    value: float


@dataclass(frozen=True, slots=True)
class HoldoutTest:
    """Where the test of a lesson on probation stands, so that an outcome need not read the earlier ones."""

    on_harm: Sequence[float]
    on_help: Sequence[float]
    """The logarithm of the wealth of each bettor."""
    outcomes: int = 0
    total: float = 0.0
    finding: Finding = "not enough evidence"
    acted: Sequence[str] = ()
    """The statuses that the test has given the lesson."""


def settle(connection: Connection, scope: Scope, episode: EpisodeRecord, *, corrected: bool) -> None:
    """Credit an episode's lessons with its value: if `corrected`, in place of the earlier one."""
    chances = {**episode.served.lessons, **episode.served.withheld}
    if not chances:
        return
    if corrected:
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


def fold(connection: Connection, scope: Scope, served: Mapping[str, Iterable[str]]) -> None:
    """Take the lessons of some episodes, and keep only the sums of their credits.

    Those of a hold-out stay whole, since its bets may have to be played again. Probation ends, so they are few.
    """
    pairs = sorted((lesson, episode) for episode, lessons in served.items() for lesson in lessons)
    sure = credits.delete().where(rows.of_agent(credits, scope), credits.c.probability == 1)
    sums: dict[tuple[str, str | None], list[Row[Any]]] = defaultdict(list)
    # The primary key is looked up for every lesson of a chunk with every episode of it.
    for chunk in rows.chunked(pairs, 50):
        lessons, episodes = map(set, zip(*chunk, strict=True))
        deleted = sure.where(credits.c.lesson.in_(lessons), credits.c.episode.in_(episodes))
        for row in connection.execute(deleted.returning(*credits.c["lesson", "user", "value", "at"])):
            sums[row.lesson, row.user].append(row)
    totals = [
        rows.key(scope)
        | {"lesson": lesson, "user": user, "episodes": len(found)}
        | {"total": sum(it.value for it in found), "at": max(it.at for it in found)}
        for (lesson, user), found in sums.items()
    ]
    if totals:
        connection.execute(_add_to_totals(connection.dialect.name), totals)


def folded(connection: Connection, scope: Scope, lesson: str) -> tuple[int, float]:
    """How many pruned episodes were sure to be served the lesson, and the sum of their values."""
    query = select(func.sum(credit_totals.c.episodes), func.sum(credit_totals.c.total))
    count, total = connection.execute(
        query.where(rows.of_agent(credit_totals, scope), credit_totals.c.lesson == lesson)
    ).one()
    return int(count or 0), total or 0.0


def holdout_test(connection: Connection, scope: Scope, lesson: str) -> HoldoutTest | None:
    row = connection.execute(_TEST, rows.bound(scope, of_lesson=lesson)).first()
    return None if row is None else rows.record_of(HoldoutTest, row)


def save_holdout_test(connection: Connection, scope: Scope, lesson: str, standing: HoldoutTest) -> None:
    if not connection.execute(_UPDATE_TEST, rows.bound(scope, of_lesson=lesson) | rows.columns_of(standing)).rowcount:
        connection.execute(holdout_tests.insert(), rows.key(scope) | {"lesson": lesson} | rows.columns_of(standing))


@cache
def _add_to_totals(dialect: str) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(credit_totals)
    old, new = credit_totals.c, insert.excluded
    sums = {"episodes": old.episodes + new.episodes, "total": old.total + new.total}
    latest = case((new.at > old.at, new.at), else_=old.at)
    statement: Insert = insert.on_conflict_do_update(
        index_elements=credit_totals.primary_key, set_=sums | {"at": latest}
    )
    return statement
