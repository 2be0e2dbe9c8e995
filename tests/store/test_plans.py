import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from hardwon import Hardwon

pytestmark = pytest.mark.only_on("sqlite")


@pytest.mark.parametrize("user", [None, "una"])
@pytest.mark.parametrize(
    ("read", "narrowed_by"),
    [
        (lambda agent, user: agent.memories.list(user=user), "user"),
        (lambda agent, user: agent.episodes.list(user=user, newest_first=True), "user"),
        (lambda agent, user: agent.episodes.list(user=user, session="s", newest_first=True), "session"),
        (lambda agent, user: agent.episodes.list(user=user, ref="r"), "ref"),
        (lambda agent, user: agent.lessons.list(user=user), "user"),
        (lambda agent, user: agent.changes(user=user), "user"),
    ],
)
def test_a_listing_does_not_walk_through_other_rows(db, user, read, narrowed_by):
    statements = []
    with Hardwon(db, embedder=None) as hw, closing(sqlite3.connect(db)) as connection:
        event.listen(hw._database.backend.engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
        list(read(hw.agent(), user))
        plans = [connection.execute(f"EXPLAIN QUERY PLAN {sql}", values).fetchone()[3] for sql, values in statements]

    assert plans
    assert all(f"{narrowed_by}=?" in plan or f"{narrowed_by}>?" in plan for plan in plans), plans


def test_a_users_and_the_agents_memories_are_paged_together_in_order(db):
    with Hardwon(db, embedder=None) as hw:
        memories = hw.agent().memories
        added = memories.add_many({"text": f"n{n}", "user": (None, "una", "una", "ivo")[n % 4]} for n in range(900))

        assert list(memories.list(user="una")) == [memory for memory in added if memory.user != "ivo"]
