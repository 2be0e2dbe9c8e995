"""What the other processes do in tests of concurrency."""

import time

from hardwon import Hardwon

NOTES = 40


def write_memories(db, writer):
    with Hardwon(db, embedder=None) as hardwon:
        memories = hardwon.agent().memories
        common = memories.add("Takes oat milk in tea", user="tess")
        for number in range(NOTES):
            memories.add(f"note {writer} {number}")
    return common.id


def search_while_others_write(db, total):
    counts, deadline = [0], time.monotonic() + 120
    with Hardwon(db, embedder=None) as hardwon:
        while counts[-1] < total and time.monotonic() < deadline:
            counts.append(len(hardwon.agent().memories.search("note", limit=1_000)))
            time.sleep(0.01)
    return counts
