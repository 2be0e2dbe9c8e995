"""An agent for workers to run, and what the tests of jobs share."""

import os
import threading
from pathlib import Path

from hardwon import Attempt, Case
from hardwon.store.schema import metadata
from tests.waiting import until

APP = "tests.jobs.shop:held"


def cases(count=6, **more):
    return [Case(f"Task {number}", "right", **more) for number in range(count)]


def better(task, briefing):
    return Attempt("right" if "new way" in briefing.text else "wrong", cost=0.25, tokens=10)


def held(task, briefing):
    """Notes each run in the working folder, and stays in it for as long as a file `hold` is there."""
    with Path("runs").open("a") as file:
        file.write(f"{os.getpid()}\n")
    until(lambda: not Path("hold").exists())
    return better(task, briefing)


def never(task, briefing):
    import pytest

    pytest.fail("This should have been left to a worker.")


class Counted:
    """Runs wait while `go` is clear."""

    def __init__(self, solve=better, *, go=True):
        self.solve, self.briefings, self.go = solve, [], threading.Event()
        if go:
            self.go.set()

    def __call__(self, task, briefing):
        self.briefings.append(briefing)
        self.go.wait(15)
        self.go.set()
        return self.solve(task, briefing)

    @property
    def calls(self):
        return len(self.briefings)


def stored(hardwon, *tables):
    """Every row of these tables, or of all of ours and the queue, as text."""
    queue = ["procrastinate_jobs"] if hardwon._database.is_postgresql else []
    with hardwon._database.read() as connection:
        names = tables or [*metadata.tables, *queue]
        return [str(tuple(row)) for name in names for row in connection.exec_driver_sql(f"SELECT * FROM {name}")]
