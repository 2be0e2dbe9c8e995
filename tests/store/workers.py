"""What the other processes do in tests of concurrency."""

import time

from hardwon import Hardwon


def write_memories(db, writer, start):
    start.wait()
    with Hardwon(db, embedder=None) as hardwon:
        memories = hardwon.agent().memories
        common = memories.add("Takes oat milk in tea", user="tess")
        for number in range(100):
            memories.add(f"note {writer} {number}")
    return common.id


def search_while_others_write(db, total, start):
    start.wait()
    counts, deadline = [0], time.monotonic() + 120
    with Hardwon(db, embedder=None) as hardwon:
        while counts[-1] < total and time.monotonic() < deadline:
            counts.append(len(hardwon.agent().memories.search("note", limit=1_000)))
            time.sleep(0.01)
    return counts
