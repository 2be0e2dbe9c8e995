"""Ask a database index for candidates, and read the chosen ones from the memories themselves."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from hardwon.records.identity import Scope, now
from hardwon.records.memories import Embedding, Memory
from hardwon.store.engine.direct import fetch
from hardwon.store.queries.nearest.conditions import Condition
from hardwon.store.queries.nearest.db_indexes import DbIndex
from hardwon.store.queries.nearest.writing import ENTRY, OWN, SCALE, array_text, owner_of, vector_text
from hardwon.store.schema.core import memories
from hardwon.store.tables import rows
from hardwon.store.tables.agents import AgentState
from hardwon.store.tables.search_rows import SearchRows

_DISTANCE = "vector <#> %(vector)s::halfvec"
_COLUMNS = "f.slot, f.id, f.importance, date_part('epoch', f.at), f.session IS NOT NULL"
_LIVING = "(f.expires_at IS NULL OR f.expires_at > %(now)s)"
# Here and below, OFFSET 0 makes the planner look rows up one by one, however stale its statistics are.
_STANDS = """(
    SELECT revision = f.revision OR revision > %(revision)s FROM memories
    WHERE tenant = %(tenant)s AND agent = %(agent)s AND id = f.id OFFSET 0)"""
_SIDE = f"""(
    SELECT m.id, row_number() OVER (ORDER BY m.at {{order}}, m.id {{order}}) FROM memories m
    WHERE {OWN} AND m.session = seed.session AND (m.at, m.id) {{beyond}} (seed.at, seed.id)
    ORDER BY m.at {{order}}, m.id {{order}} LIMIT %(reach)s)"""
_NEIGHBOURS = f"""
SELECT near.id, min(near.steps) FROM unnest(%(ids)s::text[]) wanted (id),
    LATERAL (SELECT * FROM memories WHERE tenant = %(tenant)s AND agent = %(agent)s AND id = wanted.id OFFSET 0) seed,
    LATERAL ({_SIDE.format(order="DESC", beyond="<")}
        UNION ALL {_SIDE.format(order="ASC", beyond=">")}) near (id, steps)
GROUP BY near.id
"""
_SEARCH_ROWS = f"""
SELECT m.id, {", ".join(f"c.{name}" for name in SearchRows._fields[2:])} FROM unnest(%(ids)s::text[]) wanted (id),
    LATERAL (SELECT id, revision FROM memories
        WHERE tenant = %(tenant)s AND agent = %(agent)s AND id = wanted.id OFFSET 0) m,
    LATERAL (SELECT * FROM memory_cards WHERE tenant = %(tenant)s AND agent = %(agent)s AND "user" = %(user)s
        AND revision = m.revision AND id = m.id OFFSET 0) c
WHERE c.recipe = %(recipe)s AND (%(embedder)s = '' OR c.embedder = %(embedder)s)
"""


class Stored(NamedTuple):
    memory: Memory
    embedding: Embedding | None
    revision: int


class Candidate(NamedTuple):
    slot: int
    id: str
    importance: float
    at: float
    """In seconds since 1970."""
    in_session: bool
    cosine: float
    passes: bool


class Reader:
    """One search's questions to one database index. No answer holds an expired memory."""

    def __init__(
        self, connection: Connection, db_index: DbIndex, vector: NDArray[np.float32] | None, state: AgentState
    ) -> None:
        """Rows that were deleted are left out. So are those edited by the time of `state`, which the caller holds."""
        self._connection, self._name = connection, db_index.name
        self._values = owner_of(db_index) | {"now": now().replace(tzinfo=None), "revision": state.memories}
        self._shown = f"{_LIVING} AND {_STANDS}" if db_index.is_behind(state) else _LIVING
        self._cosine = "0::float8"
        if vector is not None:
            self._values["vector"] = vector_text(vector)
            self._cosine = f"(SELECT min({_DISTANCE}) FROM {db_index.name}_vectors WHERE slot = f.slot) / -{SCALE**2}"

    def entries(self, terms: Iterable[int]) -> dict[int, NDArray[np.uint32]]:
        """For each of the terms that some memory holds."""
        query = f"SELECT term, string_agg(entries, '') FROM {self._name}_words WHERE term = ANY(%(terms)s::bigint[])"
        found = fetch(self._connection, f"{query} GROUP BY term", {"terms": array_text(terms)})
        return {term: np.frombuffer(packed, ENTRY) for term, packed in found}

    def nearest(self, count: int, keep: Condition) -> list[Candidate]:
        """The memories of about the nearest passages, whether they pass or not."""
        near = f"SELECT slot, {_DISTANCE} AS distance FROM {self._name}_vectors ORDER BY distance LIMIT {count:d}"
        return self._look_up(f"({near})", f"wanted.distance / -{SCALE**2}", keep)

    def in_slots(self, slots: Iterable[int], keep: Condition) -> list[Candidate]:
        wanted = "(SELECT unnest(%(slots)s::integer[]) AS slot)"
        return self._look_up(wanted, self._cosine, keep, slots=array_text(slots))

    def passing(self, count: int, slots: Iterable[int], keep: Condition) -> list[Candidate]:
        """Of all the memories that pass, exactly the nearest, and the first of those in the slots."""
        query = f"""
            WITH passing AS MATERIALIZED (
                SELECT {_COLUMNS}, {self._cosine} AS cosine, true FROM {self._name}_facts f
                WHERE {keep.sql} AND {self._shown})
            (SELECT * FROM passing ORDER BY cosine DESC LIMIT {count if "vector" in self._values else 0:d})
            UNION ALL
            (SELECT passing.* FROM passing JOIN unnest(%(slots)s::integer[]) WITH ORDINALITY wanted (slot, place)
                USING (slot) ORDER BY place LIMIT {count:d})"""
        return list(map(Candidate._make, self._ask(query, keep, slots=array_text(slots))))

    def foremost(self, count: int, keep: Condition) -> list[str]:
        """The ids of the most important memories that pass, then of the newest."""
        query = f"SELECT id FROM {self._name}_facts f WHERE {keep.sql} AND {self._shown}"
        return [id for (id,) in self._ask(f"{query} ORDER BY importance DESC, at DESC, id DESC LIMIT {count:d}", keep)]

    def _look_up(self, wanted: str, cosine: str, keep: Condition, **more: Any) -> list[Candidate]:
        query = f"""
            SELECT {_COLUMNS}, {cosine}, {keep.sql} IS TRUE FROM {wanted} wanted,
                LATERAL (SELECT * FROM {self._name}_facts WHERE slot = wanted.slot OFFSET 0) f
            WHERE {self._shown}"""
        return list(map(Candidate._make, self._ask(query, keep, **more)))

    def _ask(self, query: str, keep: Condition, **more: Any) -> list[Any]:
        return fetch(self._connection, query, self._values | keep.values | more)


def neighbours(connection: Connection, db_index: DbIndex, ids: Iterable[str], reach: int) -> dict[str, int]:
    """The memories within reach of these in their sessions, and how many turns away each is."""
    return dict(fetch(connection, _NEIGHBOURS, owner_of(db_index) | {"ids": list(ids), "reach": reach}))


def search_rows(connection: Connection, db_index: DbIndex, ids: Iterable[str]) -> SearchRows:
    """Of those memories that are the scope's very own, and have a search row that is made like the database index."""
    made = {"recipe": db_index.recipe, "embedder": db_index.embedder}
    found = fetch(connection, _SEARCH_ROWS, owner_of(db_index) | made | {"ids": list(ids)})
    return SearchRows([db_index.user] * len(found), *zip(*found, strict=True))


def stored(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[Stored]:
    """Those that are the scope's very own, expired or not."""
    return [
        Stored(rows.record_of(Memory, row, tags=tuple(row.tags)), rows.embedding_of(row), row.revision)
        for row in rows.by_ids(connection, select(memories).where(rows.of_agent(memories, scope)), ids)
        if row.user == scope.user
    ]
