"""Close every connection before the process forks.

A child inherits SQLite's record of its file locks, but not the locks. Its writes then go to a log that another process
is free to delete, even through connections that the child opens itself.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from sqlalchemy import Engine

from hardwon.records.errors import StoreError

_TIMEOUT = 10.0
# A transaction under way may need another connection to finish, so newcomers are slowed and never stopped.
_YIELD = 0.2


class _Connections:
    def __init__(self) -> None:
        self._engines: WeakSet[Engine] = WeakSet()
        self._changed = threading.Condition()
        self._in_use = 0
        self._forks = 0
        self._inherited = False

    def watch(self, engine: Engine) -> None:
        with self._changed:
            self._engines.add(engine)

    @contextmanager
    def using(self) -> Iterator[None]:
        if self._inherited:
            raise StoreError(
                "This process was forked in the middle of a transaction, so its writes could be lost. "
                'Start it with multiprocessing\'s "spawn" method, or fork between calls.'
            )
        with self._changed:
            if self._forks:
                self._changed.wait_for(lambda: not self._forks, _YIELD)
            self._in_use += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_use -= 1
                if self._forks:
                    self._changed.notify_all()

    def before_fork(self) -> None:
        self._changed.acquire()
        self._forks += 1
        if self._changed.wait_for(lambda: not self._in_use, _TIMEOUT):
            for engine in self._engines:
                engine.dispose()

    def in_parent(self) -> None:
        self._forks -= 1
        self._changed.notify_all()
        self._changed.release()

    def in_child(self) -> None:
        self._changed, self._forks = threading.Condition(), 0
        self._inherited = self._in_use > 0


connections = _Connections()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=connections.before_fork, after_in_parent=connections.in_parent, after_in_child=connections.in_child
    )
