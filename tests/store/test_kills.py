"""A few of the kills of `benchmarks.kills`, and proof that its audit can fail."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from benchmarks import kills
from benchmarks.killing import audit, load
from benchmarks.killing.ledger import Ledger
from hardwon import Hardwon


def test_a_kill_of_each_kind_of_process_loses_nothing(db, tmp_path):
    with kills.under_load(str(db), tmp_path / "ledger", each=1) as run:
        kills.kill(run, len(run.members) - 1, random.Random(0))

    assert run.faults == []
    assert run.kills.keys() >= {"writer", "server", "desk", "improver"}
    assert min(run.count("paid"), run.promotions(), run.in_call) > 0


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    ledger = Ledger(folder / "ledger")
    with Hardwon(folder / "test.db", embedder=None) as hardwon:
        for work in (load.write, load.refund, load.promote):
            work(hardwon, ledger, Steady())
    assert audit.faults(str(folder / "test.db"), ledger) == []
    return folder


@pytest.mark.parametrize(
    ("harm", "fault"),
    [
        ("DELETE FROM memories WHERE id = (SELECT max(id) FROM memories)", "half or twice: after 'undo'"),
        ("UPDATE lessons SET status = 'active'", "half or twice: after 'undo'"),
        ("DELETE FROM changes WHERE agent = 'queue'", "lost: the queued correction"),
        ("DELETE FROM remedies", "lost: the refund"),
        ("UPDATE approvals SET status = 'pending'", "lost: the approval"),
        ("UPDATE changes SET action = 'promoted' WHERE agent LIKE 'trial%'", "twice: the promotion"),
        ("UPDATE trials SET decision = 'unfinished'", "half: trial"),
        ("UPDATE agents SET lessons = 0", "damaged:"),
        (("acknowledged", "add", "una"), "lost: after 'add'"),
        (("paid", "refund", "A0"), "twice: the refund"),
    ],
)
def test_the_audit_finds(sound, tmp_path, harm, fault):
    shutil.copytree(sound, tmp_path, dirs_exist_ok=True)
    db, ledger = tmp_path / "test.db", Ledger(tmp_path / "ledger")

    if isinstance(harm, tuple):
        ledger.note(*harm)
    else:
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute(harm)

    assert any(found.startswith(fault) for found in audit.faults(str(db), ledger))


class Steady:
    """Chance that ends a story with an undo, queues a correction and asks for the first order."""

    def random(self):
        return 0.3

    def randrange(self, stop):
        return 0
