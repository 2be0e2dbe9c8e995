"""Bring a database index's rows in line with its scope's memories."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from hardwon.store.queries.nearest import db_indexes
from hardwon.store.queries.nearest.db_indexes import DbIndex
from hardwon.store.queries.nearest.locking import transaction

STRENGTH_BITS = 4
"""An entry is a slot, and below it how much the term says of that memory."""
ENTRY = np.dtype("<u4")
SCALE = 2_048
"""Vectors are stored times this: whole numbers are quick to write, and a `halfvec` holds them exactly up to here."""
_TERM = np.dtype("<i8")
# A full block of entries still fits in one page.
_BLOCK = 2_000

OWN = 'm.tenant = %(tenant)s AND m.agent = %(agent)s AND m."user" = %(user)s'
_WRITTEN = f"""
SELECT m.id, 1 + octet_length(m.text) / 1000 FROM memories m WHERE {OWN} AND m.revision > %(seen)s
    AND NOT EXISTS (SELECT FROM {{name}}_facts f WHERE f.id = m.id AND f.revision = m.revision OFFSET 0)
"""
_REMOVED = """
SELECT f.id, 1 FROM removals r JOIN {name}_facts f USING (id)
WHERE r.tenant = %(tenant)s AND r.agent = %(agent)s AND r.source = 'memories' AND r.revision > %(seen)s
"""
_MISSING = f"SELECT id, 1 FROM {{name}}_facts EXCEPT SELECT m.id, 1 FROM memories m WHERE {OWN}"
_ADD_FACTS = """
INSERT INTO {name}_facts
SELECT new.slot, m.id, m.revision, m.importance, m.at, m.expires_at, m.session, m.tags, m.metadata, new.terms
FROM unnest(%(slots)s::integer[], %(ids)s::text[], %(revisions)s::bigint[], %(terms)b::bytea[])
    AS new (slot, id, revision, terms),
    LATERAL (SELECT * FROM memories WHERE tenant = %(tenant)s AND agent = %(agent)s AND id = new.id OFFSET 0) m
WHERE m.revision = new.revision
RETURNING slot
"""
_BLOCKS = "unnest(%(terms)s::bigint[], %(blocks)s::integer[], %(entries)s::text[]) AS new (term, block, entries)"
_ADD_WORDS = f"""
INSERT INTO {{name}}_words AS old SELECT term, block, decode(entries, 'hex') FROM {_BLOCKS}
ON CONFLICT (term, block) DO UPDATE SET entries = old.entries || excluded.entries
"""
_TAKE_WORDS = f"""
DELETE FROM {{name}}_words old USING {_BLOCKS} WHERE (old.term, old.block) = (new.term, new.block)
RETURNING old.term, old.block, old.entries
"""


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    revision: int
    terms: Mapping[int, int]
    """The strength of each term, by its number."""
    passages: NDArray[np.float32] | None


def owner_of(db_index: DbIndex) -> dict[str, Any]:
    return {"tenant": db_index.tenant, "agent": db_index.agent, "user": db_index.user or ""}


def vector_text(vector: NDArray[np.float32]) -> str:
    """Dimensions past the cap are folded onto the first ones, with fixed signs. Cosines stay about the same."""
    if len(vector) > db_indexes.MOST_DIMENSIONS:
        vector = np.pad(vector, (0, -len(vector) % db_indexes.MOST_DIMENSIONS))
        signs = np.random.RandomState(0).choice([-1, 1], len(vector))
        vector = (vector * signs).reshape(-1, db_indexes.MOST_DIMENSIONS).sum(axis=0)
    return str(np.rint(vector * SCALE).astype(np.int32).tolist())


def array_text(items: Iterable[object]) -> str:
    """Several times quicker than the driver's way with a list. The items must need no quotes."""
    return f"{{{','.join(map(str, items))}}}"


def outdated(connection: Connection, db_index: DbIndex, *, thorough: bool) -> list[tuple[str, int]]:
    """The ids to write again, each with about how many passages it has. `thorough` trusts no counter."""
    values = owner_of(db_index) | {"seen": -1 if thorough else db_index.seen}
    found: dict[str, int] = {}
    for query in (_MISSING if thorough else _REMOVED, _WRITTEN):
        found.update((id, size) for id, size in connection.exec_driver_sql(query.format(name=db_index.name), values))
    return sorted(found.items())


def replace_rows(connection: Connection, db_index: DbIndex, ids: Sequence[str], items: Sequence[Item]) -> bool:
    """Replace what the database index holds under these ids. False if the database index has gone."""
    with transaction(connection):
        if (held := db_indexes.hold(connection, db_index)) is None:
            return False
        removed = _remove(connection, held, ids)
        added = _add(connection, held, dict(enumerate(items, held.slots)))
        db_indexes.amend(connection, held, size=held.size - removed + added, slots=held.slots + len(items))
    return True


def _remove(connection: Connection, db_index: DbIndex, ids: Sequence[str]) -> int:
    statement = f"DELETE FROM {db_index.name}_facts WHERE id = ANY(%(ids)s::text[]) RETURNING slot, terms"
    gone = connection.exec_driver_sql(statement, {"ids": list(ids)}).all()
    if not gone:
        return 0
    slots = [row.slot for row in gone]
    connection.exec_driver_sql(f"DELETE FROM {db_index.name}_vectors WHERE slot = ANY(%(slots)s)", {"slots": slots})
    touched = {(term, row.slot // _BLOCK): b"" for row in gone for term in np.frombuffer(row.terms, _TERM).tolist()}
    is_gone = np.zeros(db_index.slots, np.bool_)
    is_gone[slots] = True
    kept = {}
    for term, block, packed in connection.exec_driver_sql(_TAKE_WORDS.format(name=db_index.name), _blocks(touched)):
        entries = np.frombuffer(packed, ENTRY)
        if rest := entries[~is_gone[entries >> STRENGTH_BITS]].tobytes():
            kept[term, block] = rest
    connection.exec_driver_sql(_ADD_WORDS.format(name=db_index.name), _blocks(kept))
    return len(gone)


def _add(connection: Connection, db_index: DbIndex, items: Mapping[int, Item]) -> int:
    """A memory that has changed since it was read is left out: its new revision brings it back."""
    facts = {
        "slots": list(items),
        "ids": [item.id for item in items.values()],
        "revisions": [item.revision for item in items.values()],
        "terms": [np.fromiter(item.terms, _TERM).tobytes() for item in items.values()],
    }
    added = (
        connection.exec_driver_sql(_ADD_FACTS.format(name=db_index.name), owner_of(db_index) | facts).scalars().all()
    )
    words: defaultdict[tuple[int, int], bytearray] = defaultdict(bytearray)
    slots, vectors = [], []
    for slot in added:
        item = items[slot]
        for term, strength in item.terms.items():
            words[term, slot // _BLOCK] += (slot << STRENGTH_BITS | strength).to_bytes(ENTRY.itemsize, "little")
        for passage in () if item.passages is None else item.passages:
            slots.append(slot)
            vectors.append(vector_text(passage))
    connection.exec_driver_sql(_ADD_WORDS.format(name=db_index.name), _blocks(words))
    connection.exec_driver_sql(
        f"INSERT INTO {db_index.name}_vectors "
        "SELECT * FROM unnest(%(slots)s::integer[], %(vectors)b::text[]::halfvec[])",
        {"slots": slots, "vectors": vectors},
    )
    return len(added)


def _blocks(entries: Mapping[tuple[int, int], bytes | bytearray]) -> dict[str, Any]:
    return {
        "terms": array_text(term for term, _ in entries),
        "blocks": array_text(block for _, block in entries),
        "entries": array_text(packed.hex() or "NULL" for packed in entries.values()),
    }
