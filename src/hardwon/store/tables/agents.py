"""An agent's change counters, which let in-process indexes catch up, and its embedder."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

from sqlalchemy import Connection, bindparam, select, update

from hardwon.records.errors import EmbedderChangedError
from hardwon.records.identity import Scope
from hardwon.records.memories import Embedding
from hardwon.store.engine import direct
from hardwon.store.schema.core import agents, removals
from hardwon.store.tables.rows import bound, insert_if_absent, key, of_agent, of_bound_agent

Source = Literal["memories", "episodes", "lessons", "workflows"]
_COUNTERS = ("epoch", *get_args(Source))

_TICK = {
    name: update(agents).where(of_bound_agent(agents)).values({name: agents.c[name] + 1}).returning(agents)
    for name in _COUNTERS
}
_REMOVED = select(removals.c.id).where(
    of_bound_agent(removals), removals.c.source == bindparam("source"), removals.c.revision > bindparam("seen")
)


@dataclass(frozen=True, slots=True)
class AgentState:
    embedder: str | None = None
    former_embedder: str | None = None
    epoch: int = 0
    memories: int = 0
    episodes: int = 0
    lessons: int = 0
    workflows: int = 0

    def require_embedder(self, embedder: str) -> None:
        """Vectors of two embedders are never compared."""
        if self.embedder not in (None, embedder):
            raise EmbedderChangedError(
                f"The stored vectors come from the embedder {self.embedder}, but {embedder} is in use. Go back to the "
                "old one, or keep all data and switch by running `hardwon reembed` or calling Hardwon.reembed()."
            )
        if self.former_embedder:
            raise EmbedderChangedError(
                f"Re-embedding from {self.former_embedder} to {embedder} has not finished. Resume it by running "
                "`hardwon reembed` or calling Hardwon.reembed()."
            )


_FIELDS = ", ".join(field.name for field in fields(AgentState))
_STATE = {
    "sqlite": f"SELECT {_FIELDS} FROM agents WHERE tenant = :tenant AND agent = :agent",
    "postgresql": f"SELECT {_FIELDS} FROM agents WHERE tenant = %(tenant)s AND agent = %(agent)s",
}


def state(connection: Connection, scope: Scope) -> AgentState:
    """Every call of the library starts with this."""
    found = direct.fetch(connection, _STATE[connection.dialect.name], key(scope))
    return AgentState(*found[0]) if found else AgentState()


def names(connection: Connection, tenant: str) -> list[str]:
    return list(connection.scalars(select(agents.c.agent).where(agents.c.tenant == tenant).order_by(agents.c.agent)))


def register(connection: Connection, scope: Scope) -> None:
    insert_if_absent(connection, agents, key(scope) | dict.fromkeys(_COUNTERS, 0))


def tick(connection: Connection, scope: Scope, counter: Source | Literal["epoch"]) -> int:
    """Advance a counter. That locks the agent's row, so revisions are committed in their order."""
    row = connection.execute(_TICK[counter], bound(scope)).first()
    if row is None:
        register(connection, scope)
        row = connection.execute(_TICK[counter], bound(scope)).one()
    return int(row._mapping[counter])


def admit_embedder(connection: Connection, scope: Scope, embedding: Embedding | None) -> None:
    """Call before writing an embedder's vectors. The first to write becomes the agent's embedder."""
    known = state(connection, scope)
    if known.embedder is None:
        register(connection, scope)
    if embedding is not None:
        known.require_embedder(embedding.embedder)
        if known.embedder is None:
            amend(connection, scope, embedder=embedding.embedder)


def amend(connection: Connection, scope: Scope, **columns: Any) -> None:
    connection.execute(update(agents).where(of_agent(agents, scope)).values(columns))


def note_removed(connection: Connection, scope: Scope, source: Source, ids: Sequence[str], revision: int) -> None:
    rows = [key(scope) | {"source": source, "revision": revision, "id": id} for id in ids]
    connection.execute(removals.insert(), rows)


def removed_since(connection: Connection, scope: Scope, source: Source, seen: int) -> list[str]:
    return list(connection.scalars(_REMOVED, bound(scope, source=source, seen=seen)))
