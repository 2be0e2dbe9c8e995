"""Delete a user, and what was drawn from them, in every agent of a tenant."""

from collections.abc import Sequence, Set
from typing import Any

from sqlalchemy import Connection, Row, Table, case, func, select, union

from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE
from hardwon.store.queries import quotations
from hardwon.store.schema import metadata
from hardwon.store.schema.core import changes, episodes, lessons, memories, messages
from hardwon.store.schema.jobs import erasures
from hardwon.store.schema.retention import past_sharers
from hardwon.store.tables import agents, answers, forecasts, handed_runs, jobs, keys, rows

_COUNTED = ("memories", "episodes", "feedback", "lessons", "changes")


def erase(connection: Connection, tenant: str, user: str, *, only_in: str | None = None) -> dict[str, int]:
    """Return how many records of each kind were deleted, and how many shared ones were sent for review."""
    owned = [table for table in metadata.sorted_tables if "user" in table.c]
    counts = dict.fromkeys([*_COUNTED, "other", "sent_for_review"], 0)
    naming = [*(table.c.user for table in owned), lessons.c.drawn_from]
    holding = union(*(select(it.table.c.agent).where(it.table.c.tenant == tenant, it == user) for it in naming))
    for agent in [name for name in connection.scalars(holding) if only_in in (None, name)]:
        scope = Scope(tenant, agent)
        theirs = connection.execute(
            select(*episodes.c["id", "share", "expected", "reply"]).where(
                rows.of_agent(episodes, scope), episodes.c.user == user
            )
        ).all()
        shared = _ever_shared(connection, scope, user, theirs)
        trace = quotations.Trace.of(connection, scope, user, {row.id for row in theirs})
        for table in owned:
            deleted = connection.execute(table.delete().where(rows.of_agent(table, scope), table.c.user == user))
            if not table.info.get("derived"):
                counts[table.name if table.name in _COUNTED else "other"] += deleted.rowcount
        copied = _delete_copies(connection, scope, user)
        counts["lessons"] += len(copied)
        sent, blanked = quotations.send_for_review(connection, scope, trace)
        counts["sent_for_review"] += sent
        quotations.forget(connection, scope, {*copied, *blanked, *_forget_suggestions(connection, scope, shared)})
        if shared:
            forecasts.discard(connection, scope)
        agents.tick(connection, scope, "epoch")
        _tell_work_under_way(connection, scope)
    if only_in is None:
        counts["other"] += keys.delete_of_user(connection, tenant, user)
    answers.forget_bodies(connection, tenant)
    return counts


def erase_stand_in(connection: Connection, scope: Scope, user: str) -> None:
    """Someone unknown who has been named since, if they have no episode left and their words were read."""

    def holds(table: Table) -> bool:
        found = select(table.c.id).where(rows.of_agent(table, scope), table.c.user == user).limit(1)
        return connection.execute(found).first() is not None

    if any(map(holds, (messages, lessons, memories))) and not holds(episodes):
        erase(connection, scope.tenant, user, only_in=scope.agent)


def erase_agent(connection: Connection, scope: Scope) -> None:
    """Its own row stays, with a new epoch, so that running processes drop their indexes."""
    for table in reversed(metadata.sorted_tables):
        if "agent" in table.c and table.name != "agents":
            connection.execute(table.delete().where(rows.of_agent(table, scope)))
    agents.tick(connection, scope, "epoch")


def count(connection: Connection, scope: Scope) -> int:
    """Of the agent's erasures. Long work reads it first, and stores no user's words once it has risen."""
    return connection.scalar(select(erasures.c["count"]).where(rows.of_agent(erasures, scope))) or 0


def _delete_copies(connection: Connection, scope: Scope, user: str) -> list[str]:
    """Of the user's rules for everyone. What one replaced takes its place, and its text is returned."""
    here = rows.of_agent(lessons, scope)
    texts = []
    for id in connection.scalars(select(lessons.c.id).where(here, lessons.c.drawn_from == user)).all():
        deleted = lessons.delete().where(here, lessons.c.id == id)
        copy = connection.execute(deleted.returning(*lessons.c["text", "status", "replaced_by"])).one()
        in_force = case((lessons.c.origin == "inferred", "probation"), else_="active")
        status = in_force if copy.status in IN_FORCE else "replaced" if copy.status == "replaced" else "retired"
        replaced = lessons.update().where(here, lessons.c.replaced_by == id, lessons.c.status == "replaced")
        connection.execute(replaced.values(status=status, replaced_by=copy.replaced_by))
        connection.execute(changes.delete().where(rows.of_agent(changes, scope), changes.c.subject == id))
        texts.append(copy.text)
    return texts


def _tell_work_under_way(connection: Connection, scope: Scope) -> None:
    # One user's briefing may quote another, so all of the agent's requests and results go.
    handed_runs.delete_all(connection, scope)
    jobs.forget_errors(connection, scope)
    rows.insert_if_absent(connection, erasures, rows.key(scope) | {"count": 0})
    connection.execute(erasures.update().where(rows.of_agent(erasures, scope)).values(count=erasures.c["count"] + 1))


def _ever_shared(connection: Connection, scope: Scope, user: str, theirs: Sequence[Row[Any]]) -> set[str]:
    """The answers that may have come from this user. A corrected or pruned one is not on record, so it could be any."""
    noted = select(past_sharers).where(rows.of_agent(past_sharers, scope), past_sharers.c.user == user)
    corrected = agents.removed_since(connection, scope, "episodes", 0)
    if connection.execute(noted).first() is None and {row.id for row in theirs}.isdisjoint(corrected):
        return {row.expected or row.reply for row in theirs if row.share} - {None}
    suggested = select(episodes.c.suggestion).distinct().where(rows.of_agent(episodes, scope))
    return {answer for answer in connection.scalars(suggested) if answer is not None}


def _forget_suggestions(connection: Connection, scope: Scope, answers: Set[str]) -> set[str]:
    """An answer that only this user gave may have been suggested to others, and copied into their episodes."""
    here = rows.of_agent(episodes, scope)
    own_reply = case((episodes.c.success & episodes.c.reply.is_distinct_from(episodes.c.suggestion), episodes.c.reply))
    given = func.coalesce(episodes.c.expected, own_reply)
    forgotten: set[str] = set()
    for chunk in rows.chunked(answers):
        still_given = connection.scalars(select(given).distinct().where(here, given.in_(chunk)))
        forgotten |= (only_theirs := set(chunk).difference(still_given))
        connection.execute(
            episodes.update()
            .where(here, episodes.c.suggestion.in_(only_theirs))
            .values(
                suggestion=None,
                confidence=None,
                reply=case((episodes.c.reply == episodes.c.suggestion, None), else_=episodes.c.reply),
            )
        )
    return forgotten
