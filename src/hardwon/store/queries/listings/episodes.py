"""List episodes, latest first, by what happened in them."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, Text, and_, cast, literal, select, tuple_

from hardwon.records import inputs
from hardwon.records.episodes import STOPPED, EpisodeRecord, stopped_by, success_of
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope
from hardwon.records.listings import EpisodeFilter, Result, StoppedCall
from hardwon.records.pages import Paging, SearchPage
from hardwon.store.queries.listings import scanning
from hardwon.store.queries.listings.scanning import Condition, IdFilter
from hardwon.store.schema.core import episodes, feedback
from hardwon.store.schema.desk import handovers
from hardwon.store.tables import episodes as stored
from hardwon.store.tables import lessons, rows

_RESULTS: dict[Result, list[bool | None]] = {
    "success": [True],
    "failure": [False],
    "judged": [True, False],
    "unjudged": [None],
}
_NEARBY = 20
_Test = tuple[Callable[[Row[Any]], object], list[str]]
"""A test of a row, and the columns that it reads."""


def find(connection: Connection, scope: Scope, wanted: EpisodeFilter, paging: Paging) -> SearchPage[EpisodeRecord]:
    filters: list[IdFilter] = []
    if tests := list(_tests(scope, wanted)):
        columns = episodes.c[tuple({name for _, names in tests for name in names})]
        filters.append(
            scanning.id_filter(connection, episodes, scope, lambda row: all(it(row) for it, _ in tests), *columns)
        )
    filters += [_by_feedback(connection, scope, test) for test in _feedback_tests(wanted)]
    filters += [_by_words(connection, scope, wanted.q)] if wanted.q else []
    filters += [_by_handover(connection, scope)] if wanted.handed_over else []
    after, size = _position(paging.after), scanning.wanted(filters, paging)
    found = sorted(_candidates(connection, scope, wanted, after, size), reverse=True)[:size]
    kept = scanning.filtered([(id, f"{at.isoformat()}~{id}") for at, id in found], filters, paging)
    return scanning.filled(kept, lambda ids: stored.get_many(connection, scope, ids))


def corrected(connection: Connection, scope: Scope, ids: list[str]) -> set[str]:
    return set(_by_feedback(connection, scope, _is_correction)(ids))


def handed_over(connection: Connection, scope: Scope, first: str, last: str) -> set[str]:
    """Of the episodes from one id to another."""
    query = select(handovers.c.episode).where(rows.of_agent(handovers, scope), handovers.c.episode.between(first, last))
    return set(connection.scalars(query))


def resolvers(connection: Connection, scope: Scope, first: str, last: str) -> dict[str, object]:
    """Likewise, of those that have an outcome: who it says resolved them."""
    own = [episodes.c.user == scope.user] if scope.user else []
    query = select(*episodes.c["id", "outcome_at", "outcome_metadata"]).where(
        rows.of_agent(episodes, scope), *own, episodes.c.id.between(first, last)
    )
    return {it.id: it.outcome_metadata.get("resolved_by") for it in connection.execute(query) if it.outcome_at}


def stopped_calls(connection: Connection, scope: Scope, first: str) -> list[StoppedCall]:
    """In the episodes from that id on, latest first."""
    query = select(*episodes.c["id", "at", "steps"]).where(
        rows.of_agent(episodes, scope), episodes.c.id >= first, cast(episodes.c.steps, Text).contains(STOPPED)
    )
    found = [
        StoppedCall(episode=id, step=number, at=at, tool=step["tool"], target=target_of(step["arguments"]), lessons=by)
        for id, at, steps in connection.execute(query)
        for number, step in enumerate(steps, 1)
        if (by := stopped_by(step.get("error")))
    ]
    return sorted(found, key=lambda it: (it.at, it.episode, it.step), reverse=True)


def around(connection: Connection, scope: Scope, episode: EpisodeRecord, each_side: int) -> list[EpisodeRecord]:
    """The nearest other episodes of the same conversation, in order."""
    if episode.session is None:
        return []
    here = rows.of_agent(episodes, scope)
    # Many users may share a session's name, and one user may have many sessions, so look along both.
    sources = [and_(here, episodes.c.session == episode.session), and_(here, episodes.c.user == episode.user)]
    same = (episode.user, episode.session)
    keep = scanning.id_filter(
        connection, episodes, scope, lambda it: (it.user, it.session) == same, *episodes.c["user", "session"]
    )
    paging, ids = Paging(episode.id, each_side, _NEARBY), list[str]()
    for back in (True, False):
        sides = (scanning.by_id(connection, episodes, [it], paging, [keep], newest_first=back) for it in sources)
        ids += sorted({id for side in sides for id in side.items}, reverse=back)[:each_side]
    return stored.get_many(connection, scope, sorted(ids))


def target_of(arguments: Mapping[str, Any]) -> str:
    """A call's command or file."""
    return next((str(arguments[name]) for name in ("command", "cmd", "file_path", "path") if name in arguments), "")


def _position(cursor: str | None) -> tuple[datetime, str] | None:
    if cursor is None:
        return None
    at, _, id = cursor.partition("~")
    try:
        return inputs.moment(datetime.fromisoformat(at), "after"), id
    except ValueError as error:
        raise InputError("That is not a place in this list. Start from its first page.") from error


def _candidates(
    connection: Connection, scope: Scope, wanted: EpisodeFilter, after: tuple[datetime, str] | None, size: int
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


def _sources(connection: Connection, scope: Scope, wanted: EpisodeFilter) -> list[Condition]:
    """The narrowest index that holds every match."""
    named = lessons.get_many(connection, scope, filter(None, (wanted.lesson, wanted.taught)))
    if user := wanted.whose or next((it.user for it in named if it.user), None):
        return [episodes.c.user == user] if scope.sees(user) else []
    if scope.all_users and wanted.workflow and wanted.version:
        return [and_(episodes.c.workflow == wanted.workflow, episodes.c.workflow_version == wanted.version)]
    return scanning.owners(episodes, scope)


def _tests(scope: Scope, wanted: EpisodeFilter) -> Iterator[_Test]:
    if wanted.id:
        yield lambda row: scope.sees(row.user) and wanted.whose in (None, row.user), ["user"]
        yield lambda row: (wanted.since or row.at) <= row.at <= (wanted.until or row.at), ["at"]
    if wanted.workflow is not None:
        yield lambda row: row.workflow == wanted.workflow, ["workflow"]
    if wanted.version is not None:
        yield lambda row: row.workflow_version == wanted.version, ["workflow_version"]
    if outcome := wanted.outcome:
        yield lambda row: success_of(row) in _RESULTS[outcome], ["success", "score", "rating"]
    if wanted.rated:
        yield (
            lambda row: row.rating is not None or "satisfaction" in row.outcome_metadata,
            ["rating", "outcome_metadata"],
        )
    if wanted.lesson:
        yield lambda row: wanted.lesson in row.served["lessons"] | row.served["withheld"], ["served"]


def _by_words(connection: Connection, scope: Scope, words: str) -> IdFilter:
    """Each word may be in any part of the episode."""
    own = select(*episodes.c["id", "task", "reply", "expected"]).where(rows.of_agent(episodes, scope))
    said = select(*feedback.c["episode", "message", "edited"]).where(rows.of_agent(feedback, scope))
    wanted = scanning.folded(words).split()

    def keep(ids: list[str]) -> list[str]:
        missing = dict.fromkeys(ids, wanted)
        for id, *texts in (
            *rows.by_ids(connection, own, ids),
            *connection.execute(said.where(feedback.c.episode.in_(ids))),
        ):
            missing[id] = scanning.words_missing(" ".join(filter(None, texts)), missing[id])
        return [id for id, left in missing.items() if not left]

    return keep


def _by_handover(connection: Connection, scope: Scope) -> IdFilter:
    query = select(handovers.c.episode).where(rows.of_agent(handovers, scope))
    return lambda ids: connection.scalars(query.where(handovers.c.episode.in_(ids))).all()


def _is_correction(row: Row[Any]) -> bool:
    return row.kind in ("correction", "fix")


def _feedback_tests(wanted: EpisodeFilter) -> Iterator[Callable[[Row[Any]], bool]]:
    if wanted.corrected:
        yield _is_correction
    if wanted.taught:
        yield lambda row: any(rule["lesson"] == wanted.taught for rule in row.rules)


def _by_feedback(connection: Connection, scope: Scope, passes: Callable[[Row[Any]], bool]) -> IdFilter:
    query = select(*feedback.c["episode", "kind", "rules"]).where(rows.of_agent(feedback, scope))
    return lambda ids: [it.episode for it in connection.execute(query.where(feedback.c.episode.in_(ids))) if passes(it)]
