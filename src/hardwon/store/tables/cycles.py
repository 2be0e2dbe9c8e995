"""Read and write cycles of improvement. They refer to their candidates by id, and hold no text of theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from hardwon.records.identity import Scope
from hardwon.records.trials import Ending
from hardwon.store.schema.improvement import Entry, cycles, proposals
from hardwon.store.tables import rows


@dataclass(frozen=True, kw_only=True, slots=True)
class CycleState:
    id: str
    key: str
    """A digest of the cases, by which an unfinished cycle is found again."""
    number: int
    at: datetime
    proposed: bool = False
    candidates: Sequence[Entry] = ()
    finalist: str | None = None
    trial: str | None = None
    ending: Ending = "unfinished"
    reason: str = "It has not finished. Run it again to resume."
    runs: int = 0
    cost: float | None = None
    tokens: int | None = None


def save(connection: Connection, scope: Scope, cycle: CycleState) -> None:
    connection.execute(cycles.delete().where(rows.of_agent(cycles, scope), cycles.c.id == cycle.id))
    entries = [rows.columns_of(entry) for entry in cycle.candidates]
    connection.execute(cycles.insert(), rows.key(scope) | rows.columns_of(cycle) | {"candidates": entries})


def history(connection: Connection, scope: Scope) -> list[CycleState]:
    """Oldest first."""
    found = connection.execute(select(cycles).where(rows.of_agent(cycles, scope)).order_by(cycles.c.id))
    return [rows.record_of(CycleState, row, candidates=[Entry(**it) for it in row.candidates]) for row in found]


def note_proposed(connection: Connection, scope: Scope, candidate: str) -> None:
    rows.insert_if_absent(connection, proposals, rows.key(scope) | {"id": candidate})


def proposed(connection: Connection, scope: Scope) -> set[str]:
    return set(connection.scalars(select(proposals.c.id).where(rows.of_agent(proposals, scope))))
