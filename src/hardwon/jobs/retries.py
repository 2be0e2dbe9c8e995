"""How often to retry: through an outage of the database, and work that keeps failing."""

import time
from collections.abc import Callable
from typing import TypeVar

from hardwon.records.errors import HardwonError, StoreError

T = TypeVar("T")

MAX_ATTEMPTS = 5
DIED = f"It was started {MAX_ATTEMPTS} times, and the last time its worker died. See that worker's log."
_OUTAGE_SECONDS = 60


def through_outage(step: Callable[[], T]) -> T:
    """Wait out a restart of the database. The step must be safe to repeat."""
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return step()
        except StoreError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


def error_text(error: BaseException) -> str:
    """For a job's record. Another library's message may hold anything, so only the log has it."""
    return str(error) if isinstance(error, HardwonError) else f"{type(error).__name__} was raised. See the log."
