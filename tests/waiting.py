"""Waiting for another thread or process, without a guess at how long it takes."""

import time


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.01)
    return found
