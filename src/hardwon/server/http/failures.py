"""Log the server's failures, without users' words and without a flood while the database is away."""

import logging
import time
import traceback

from hardwon.records.errors import StoreError

log = logging.getLogger("hardwon.server")
_QUIET_SECONDS = 10
_told: dict[str, float] = {}
"""When each recent message of the store was logged."""


def log_failure(what: str, error: BaseException) -> None:
    """Where it failed, but not the error's message, which may quote a user. A store's messages never do."""
    if not isinstance(error, StoreError):
        log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    elif _is_news(str(error)):
        log.error("%s: %s Repeats are not logged for %d s.", what, error, _QUIET_SECONDS)


def _is_news(message: str) -> bool:
    moment = time.monotonic()
    for old, then in _told.copy().items():
        if moment - then > _QUIET_SECONDS:
            _told.pop(old, None)
    return _told.setdefault(message, moment) is moment
