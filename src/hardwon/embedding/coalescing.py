"""Let threads that ask at the same time share one call."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from hardwon.embedding.forks import restart_after_fork

T = TypeVar("T")
R = TypeVar("R")


class Coalescer(Generic[T, R]):
    """A lone caller runs at once. Those who arrive during a call make up the next, which one of them runs for all."""

    def __init__(self, run: Callable[[Sequence[T]], Iterable[R]]) -> None:
        self._run = run
        self.restart()
        restart_after_fork(self)

    def restart(self) -> None:
        self._turn = threading.Condition()
        self._busy = False
        self._waiting: list[tuple[T, list[R]]] = []

    def __call__(self, item: T) -> R:
        result: list[R] = []
        with self._turn:
            self._waiting.append((item, result))
            self._turn.wait_for(lambda: result or not self._busy)
            if result:
                return result[0]
            # After a call that failed, its other callers are no longer listed, and each tries again.
            batch = [(item, result), *(entry for entry in self._waiting if entry[1] is not result)]
            self._busy, self._waiting = True, []
        try:
            for (_, slot), answer in zip(batch, self._run([item for item, _ in batch]), strict=True):
                slot.append(answer)
        except Exception:
            if len(batch) == 1:
                raise
        finally:
            with self._turn:
                self._busy = False
                self._turn.notify_all()
        # If the call failed, the fault may lie with another caller's item.
        return result[0] if result else next(iter(self._run([item])))
