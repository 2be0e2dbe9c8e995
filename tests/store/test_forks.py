import multiprocessing
import threading

import pytest

from hardwon import Hardwon, StoreError
from hardwon.store.engine import forks

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
FORK = multiprocessing.get_context("fork")


def exit_code(child):
    child.join(60)
    child.kill()
    return child.exitcode


@pytest.mark.parametrize("reopens", [False, True])
def test_a_forked_childs_writes_outlive_its_parents_close(db, reopens):
    parent = Hardwon(db, embedder=None)
    parent.agent().memories.add("before")
    started, closed = FORK.Event(), FORK.Event()

    def write():
        memories = (Hardwon(db, embedder=None) if reopens else parent).agent().memories
        memories.add("during")
        started.set()
        closed.wait(60)
        memories.add("after")

    (child := FORK.Process(target=write)).start()
    started.wait(60)
    parent.close()
    closed.set()

    assert exit_code(child) == 0
    with Hardwon(db, embedder=None) as hw:
        assert [memory.text for memory in hw.agent().memories.list()] == ["before", "during", "after"]


def test_a_child_forked_while_a_thread_is_busy_can_write_and_search(db):
    with Hardwon(db, embedder=None) as hw:
        memories, stop = hw.agent().memories, threading.Event()

        def use(text):
            added = memories.add(text)
            assert memories.search(text)[0].id == added.id

        def keep_busy():
            while not stop.is_set():
                use("parent")

        (thread := threading.Thread(target=keep_busy)).start()
        use("parent")
        children = [FORK.Process(target=use, args=(f"child{number}",)) for number in range(3)]
        for child in children:
            child.start()
        stop.set()
        thread.join()

        assert [exit_code(child) for child in children] == [0, 0, 0]
        assert len(list(memories.list())) == 4


def test_a_child_forked_inside_a_transaction_is_refused(hw, monkeypatch):
    monkeypatch.setattr(forks, "_TIMEOUT", 0)

    def refused():
        with pytest.raises(StoreError, match="spawn"):
            hw.agents()

    with hw._database.snapshot():
        (child := FORK.Process(target=refused)).start()

    assert exit_code(child) == 0
