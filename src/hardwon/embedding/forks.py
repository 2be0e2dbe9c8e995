"""Start afresh in a forked child, which lacks the threads that held a lock or were halfway through a change."""

import os
from typing import Protocol
from weakref import WeakSet


class Restartable(Protocol):
    def restart(self) -> None: ...


_watched: WeakSet[Restartable] = WeakSet()


def restart_after_fork(watched: Restartable) -> None:
    _watched.add(watched)


def _restart_all() -> None:
    for watched in _watched:
        watched.restart()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_all)
