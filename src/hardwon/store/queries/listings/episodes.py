"""List episodes, latest first, by what happened in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, Select, and_, literal, select, tuple_

from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord, success_of
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope
from hardwon.store.queries.listings import stretches
from hardwon.store.queries.listings.stretches import Condition, Paging, Sieve, Stretch
from hardwon.store.schema.core import episodes, feedback
from hardwon.store.tables import episodes as stored
from hardwon.store.tables import lessons, rows

Result = Literal["success", "failure", "judged", "unjudged"]
_RESULTS: dict[Result, list[bool | None]] = {
    "success": [True],
    "failure": [False],
    "judged": [True, False],
    "unjudged": [None],
}
_NEARBY = 20
_Test = tuple[Callable[[Row[Any]], object], list[str]]
"""A test of a row, and the columns that it reads."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Filter:
    """An episode must pass every part that is given."""

    q: str | None = None
    """Words in the task."""
    since: datetime | None = None
    until: datetime | None = None
    outcome: Result | None = None
    corrected: bool = False
    rated: bool = False
    workflow: str | None = None
    version: int | None = None
    lesson: str | None = None
    """It was served or withheld."""
    taught: str | None = None
    """The episode's feedback made or repeated this lesson."""
    id: tuple[str, ...] = ()
    whose: str | None = None


def find(connection: Connection, scope: Scope, wanted: Filter, paging: Paging) -> Stretch[EpisodeRecord]:
    sieves: list[Sieve] = []
    if tests := list(_tests(scope, wanted)):
        columns = episodes.c[tuple({name for _, names in tests for name in names})]
        sieves.append(
            stretches.sieve_of(connection, episodes, scope, lambda row: all(it(row) for it, _ in tests), *columns)
        )
    sieves += [_by_feedback(connection, scope, test) for test in _feedback_tests(wanted)]
    after, size = _position(paging.after), stretches.wanted(sieves, paging)
    found = sorted(_candidates(connection, scope, wanted, after, size), reverse=True)[:size]
    kept = stretches.sift([(id, f"{at.isoformat()}~{id}") for at, id in found], sieves, paging)
    return stretches.filled(kept, lambda ids: stored.get_many(connection, scope, ids))


def corrected(connection: Connection, scope: Scope, ids: list[str]) -> set[str]:
    return set(_by_feedback(connection, scope, _is_correction)(ids))


def around(connection: Connection, scope: Scope, episode: EpisodeRecord, each_side: int) -> list[EpisodeRecord]:
    """The nearest other episodes of the same conversation, in order."""
    if episode.session is None:
        return []
    here = rows.of_agent(episodes, scope)
    # Many users may share a session's name, and one user may have many sessions, so look along both.
    sources = [and_(here, episodes.c.session == episode.session), and_(here, episodes.c.user == episode.user)]
    same = (episode.user, episode.session)
    sieve = stretches.sieve_of(
        connection, episodes, scope, lambda it: (it.user, it.session) == same, *episodes.c["user", "session"]
    )
    paging, ids = Paging(episode.id, each_side, _NEARBY), list[str]()
    for back in (True, False):
        sides = (stretches.by_id(connection, episodes, [it], paging, [sieve], newest_first=back) for it in sources)
        ids += sorted({id for side in sides for id in side.items}, reverse=back)[:each_side]
    return stored.get_many(connection, scope, sorted(ids))


def _position(cursor: str | None) -> tuple[datetime, str] | None:
    if cursor is None:
        return None
    at, _, id = cursor.partition("~")
    try:
        return inputs.moment(datetime.fromisoformat(at), "after"), id
    except ValueError as error:
        raise InputError("That is not a place in this list. Start from its first page.") from error


def _candidates(
    connection: Connection, scope: Scope, wanted: Filter, after: tuple[datetime, str] | None, size: int
) -> Iterator[tuple[datetime, str]]:
    query: Select[Any] = select(episodes.c.at, episodes.c.id).where(rows.of_agent(episodes, scope))
    if wanted.id:
        # These are few, so they are put in order afterwards.
        named = query.where(episodes.c.id.in_(wanted.id))
        found = ((row.at, row.id) for row in connection.execute(named))
        yield from (it for it in found if after is None or it < after)
        return
    if wanted.since:
        query = query.where(episodes.c.at >= wanted.since)
    if after:
        query = query.where(
            tuple_(episodes.c.at, episodes.c.id) < tuple_(literal(after[0], episodes.c.at.type), literal(after[1]))
        )
    elif wanted.until:
        query = query.where(episodes.c.at <= wanted.until)
    for source in _sources(connection, scope, wanted):
        latest = query.where(source).order_by(episodes.c.at.desc(), episodes.c.id.desc()).limit(size)
        yield from ((row.at, row.id) for row in connection.execute(latest))


def _sources(connection: Connection, scope: Scope, wanted: Filter) -> list[Condition]:
    """The narrowest index that holds every match."""
    named = lessons.get_many(connection, scope, filter(None, (wanted.lesson, wanted.taught)))
    if user := wanted.whose or next((it.user for it in named if it.user), None):
        return [episodes.c.user == user] if scope.sees(user) else []
    if scope.all_users and wanted.workflow and wanted.version:
        return [and_(episodes.c.workflow == wanted.workflow, episodes.c.workflow_version == wanted.version)]
    return stretches.owners(episodes, scope)


def _tests(scope: Scope, wanted: Filter) -> Iterator[_Test]:
    if wanted.id:
        yield lambda row: scope.sees(row.user) and wanted.whose in (None, row.user), ["user"]
        yield lambda row: (wanted.since or row.at) <= row.at <= (wanted.until or row.at), ["at"]
    if wanted.workflow is not None:
        yield lambda row: row.workflow == wanted.workflow, ["workflow"]
    if wanted.version is not None:
        yield lambda row: row.workflow_version == wanted.version, ["workflow_version"]
    if words := wanted.q:
        yield lambda row: stretches.holds_words(row.task, words), ["task"]
    if outcome := wanted.outcome:
        yield lambda row: success_of(row) in _RESULTS[outcome], ["success", "score", "rating"]
    if wanted.rated:
        yield (
            lambda row: row.rating is not None or "satisfaction" in row.outcome_metadata,
            ["rating", "outcome_metadata"],
        )
    if wanted.lesson:
        yield lambda row: wanted.lesson in row.served["lessons"] | row.served["withheld"], ["served"]


def _is_correction(row: Row[Any]) -> bool:
    return row.kind in ("correction", "fix")


def _feedback_tests(wanted: Filter) -> Iterator[Callable[[Row[Any]], bool]]:
    if wanted.corrected:
        yield _is_correction
    if wanted.taught:
        yield lambda row: any(rule["lesson"] == wanted.taught for rule in row.rules)


def _by_feedback(connection: Connection, scope: Scope, passes: Callable[[Row[Any]], bool]) -> Sieve:
    query = select(*feedback.c["episode", "kind", "rules"]).where(rows.of_agent(feedback, scope))
    return lambda ids: [it.episode for it in connection.execute(query.where(feedback.c.episode.in_(ids))) if passes(it)]
