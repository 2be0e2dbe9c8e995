"""Make PostgreSQL search even tiny scopes itself, and compare that with the search in a process."""

from dataclasses import replace
from unittest.mock import patch
from weakref import WeakKeyDictionary

import psycopg
import pytest

from hardwon.memories import large, search
from hardwon.memories.large import upkeep
from hardwon.search.cache import IndexCache

_caches = WeakKeyDictionary()


def index_from(monkeypatch, size):
    """Database indexes then change only when a test calls `catch_up`."""
    monkeypatch.setattr(upkeep, "LARGE", size)
    monkeypatch.setattr(upkeep, "catch_up_soon", lambda *arguments: None)


def catch_up(memories):
    return large.catch_up(memories._env)


def in_process(memories, query, **arguments):
    """With a cache of its own, so that the two ways do not evict each other."""
    cache = _caches.setdefault(memories._env.cache, IndexCache(1 << 30))
    with patch.object(search, "ready_db_indexes", return_value={}):
        return type(memories)(replace(memories._env, cache=cache)).search(query, **arguments)


def assert_agree(memories, query, **arguments):
    found, expected = memories.search(query, **arguments), in_process(memories, query, **arguments)
    assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected], abs=1e-5)
    assert [hit.id for hit in found] == [hit.id for hit in expected]
    return found


def held(memories):
    """How many memories the process holds."""
    return sum(len(entry.index) for key, entry in memories._env.cache._entries.items() if key[2] == "memories")


def db_index_tables(db):
    """The number of rows in each."""
    with psycopg.connect(db) as connection:
        names = connection.execute("SELECT tablename FROM pg_tables WHERE tablename ~ '^shelf_'").fetchall()
        return {name: connection.execute(f"SELECT count(*) FROM hardwon.{name}").fetchone()[0] for (name,) in names}
