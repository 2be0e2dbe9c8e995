"""The record of one request that carries an `Idempotency-Key`.

Neither the claim nor the answer waits for the disk. The request's own write does, and takes the claim with it; if a
power cut loses the answer, a repeat is told that the result is unknown.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hardwon.api.hardwon import Hardwon
from hardwon.records.keys import KeptAnswer
from hardwon.store.engine.database import committing
from hardwon.store.tables import answers


class Claim:
    def __init__(self, hardwon: Hardwon, id: str) -> None:
        self._tenant, self._id = hardwon.tenant, id
        self._database = hardwon._database.within(hardwon.tenant, id)

    def take(self, request: str) -> KeptAnswer | None:
        """None if this caller is the first, and must now `settle` or `release` it."""
        with self._database.write(durable=False) as connection:
            return answers.claim(connection, self._tenant, self._id, request)

    def settle(self, status: int, answer: bytes | None) -> None:
        with self._database.write(durable=False) as connection:
            answers.settle(connection, self._tenant, self._id, status, answer)

    def release(self) -> None:
        with self._database.write(durable=False) as connection:
            answers.release(connection, self._tenant, self._id)


@contextmanager
def watching_commits() -> Iterator[threading.Event]:
    """The event is set once the work inside has begun to commit, whether or not that succeeds."""
    watching = committing.set(began := threading.Event())
    try:
        yield began
    finally:
        committing.reset(watching)
