"""Read and write trials, and how often each case has been used to decide one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, Select, select

from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.records.trials import TrialCase, Verdict
from hardwon.store.schema.improvement import case_uses, trial_cases, trials
from hardwon.store.tables import agents, rows


def lock(connection: Connection, scope: Scope) -> None:
    """Hold the agent's row until the transaction ends, so that two trials cannot both be a case's first use."""
    agents.tick(connection, scope, "workflows")


def most_uses(connection: Connection, scope: Scope, tasks: Collection[str]) -> int:
    query = select(case_uses.c.uses).where(rows.of_agent(case_uses, scope))
    found = (connection.scalars(query.where(case_uses.c.id.in_(chunk))).all() for chunk in rows.chunked(tasks))
    return max((uses for chunk in found for uses in chunk), default=0)


def count_use(connection: Connection, scope: Scope, tasks: Collection[str], *, by: int = 1) -> None:
    for chunk in rows.chunked(tasks):
        rows.insert_if_absent(connection, case_uses, [rows.key(scope) | {"id": id, "uses": 0} for id in chunk])
        these = case_uses.update().where(rows.of_agent(case_uses, scope), case_uses.c.id.in_(chunk))
        connection.execute(these.values(uses=case_uses.c.uses + by))


def begin(connection: Connection, scope: Scope, verdict: Verdict, key: str) -> None:
    connection.execute(trials.insert(), rows.key(scope) | _columns(verdict) | {"key": key})


def unfinished(connection: Connection, scope: Scope, key: str) -> Verdict | None:
    query = select(trials).where(rows.of_agent(trials, scope), trials.c.key == key, trials.c.decision == "unfinished")
    return next(iter(_verdicts(connection, query)), None)


def has_ended(connection: Connection, scope: Scope, id: str) -> bool:
    decision = connection.scalar(select(trials.c.decision).where(rows.of_agent(trials, scope), trials.c.id == id))
    return decision not in (None, "unfinished")


def finish(connection: Connection, scope: Scope, verdict: Verdict) -> None:
    connection.execute(
        trials.update().where(rows.of_agent(trials, scope), trials.c.id == verdict.id), _columns(verdict)
    )
    shared = rows.key(scope) | {"trial": verdict.id}
    if verdict.cases:
        listed = [shared | rows.columns_of(case) | {"position": at} for at, case in enumerate(verdict.cases)]
        connection.execute(trial_cases.insert(), listed)


def get(connection: Connection, scope: Scope, id: str) -> Verdict:
    """With the cases that the scope may see."""
    for verdict in _verdicts(connection, select(trials).where(rows.visible(trials, scope), trials.c.id == id)):
        query = select(trial_cases).where(rows.visible(trial_cases, scope), trial_cases.c.trial == id)
        found = connection.execute(query.order_by(trial_cases.c.position))
        return replace(verdict, cases=tuple(rows.record_of(TrialCase, row) for row in found))
    raise NotFoundError(f"There is no trial {id!r} for this agent and user.")


def history(connection: Connection, scope: Scope) -> list[Verdict]:
    """Oldest first, without their cases."""
    return _verdicts(connection, select(trials).where(rows.visible(trials, scope)).order_by(trials.c.id))


def _columns(verdict: Verdict) -> dict[str, Any]:
    return rows.columns_of(verdict, without=["promoted", "cases"]) | {"interval": list(verdict.interval)}


def _verdicts(connection: Connection, query: Select[Any]) -> list[Verdict]:
    def verdict(row: Row[Any]) -> Verdict:
        return rows.record_of(Verdict, row, interval=tuple(row.interval))

    return [verdict(row) for row in connection.execute(query)]
