import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from hardwon import Hardwon
from hardwon.jobs.worker import Worker
from hardwon.store.tables.jobs import backlog
from tests.waiting import until


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def candidate(agent):
    agent.workflows.save("refunds", "The old way.")
    return agent.workflows.propose("refunds", "The new way.")


@pytest.fixture
def hire(db):
    """Starts a real worker on a thread, and returns it once it is in the queue's register."""
    with ExitStack() as hired:

        def hire(*, db=db, model=None, embedder=None, **given):
            home = hired.enter_context(Hardwon(db, embedder=embedder, model=model)).agent()._env
            before = workers_of(home)
            worker = Worker(home=home, **{"retry_after": 0, "dead_after": 2} | given)
            (thread := threading.Thread(target=worker.run)).start()
            hired.callback(thread.join)
            hired.callback(worker.stop.set)
            until(lambda: workers_of(home) > before)
            return worker

        yield hire


def workers_of(env):
    with env.database.read() as connection:
        return backlog(connection).workers


@pytest.fixture
def spawn(db, tmp_path):
    """Starts `hardwon worker` as a process."""
    with ExitStack() as started:

        def spawn(*arguments):
            command = [sys.executable, "-m", "hardwon", "worker", *arguments, "--db", str(db), "--embedder", "none"]
            environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
            process = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True)
            started.enter_context(process)
            started.callback(process.kill)
            return process

        yield spawn
