"""Record ids, the time, and whose records a call may reach."""

import hashlib
import secrets
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from hardwon.records import inputs
from hardwon.records.errors import InputError, NotAllowedError
from hardwon.records.limits import MAX_NAME

_lock = threading.Lock()
_last_tick = 0
UNKNOWN = "session:"
"""Starts the name of a user who is known only by their conversation."""


def new_id(prefix: str) -> str:
    """An id that sorts in the order of writing, and stays unique across processes and databases."""
    global _last_tick
    with _lock:
        _last_tick = max(_last_tick + 1, time.time_ns() // 1_000)
        return f"{prefix}_{_last_tick:013x}{secrets.token_hex(5)}"


def now() -> datetime:
    return datetime.now(UTC)


def unknown_user(session: str) -> str:
    """Someone unknown is a user of their own, so that all that keeps users apart holds for them too."""
    fits = len(UNKNOWN + session) <= MAX_NAME
    return UNKNOWN + (session if fits else hashlib.blake2b(session.encode(), digest_size=16).hexdigest())


def is_unknown(user: str | None) -> bool:
    return user is not None and user.startswith(UNKNOWN)


@dataclass(frozen=True, slots=True)
class Scope:
    """One agent's records as one caller sees them: the agent-wide ones, and the user's own if there is a user."""

    tenant: str
    agent: str
    user: str | None = None
    all_users: bool = False
    """An operator's explicit view across users."""

    def __post_init__(self) -> None:
        inputs.optional_name(self.user, "user")
        if inputs.flag(self.all_users, "all_users") and self.user is not None:
            raise InputError("Pass user or all_users, not both.")

    def sees(self, owner: str | None) -> bool:
        return owner is None or self.owns(owner)

    def owns(self, owner: str | None) -> bool:
        """A caller who names no user has no name to give for someone unknown, and reaches their records by id."""
        return self.all_users or owner == self.user or (self.user is None and is_unknown(owner))

    def require_own(self, owner: str | None, record: str) -> None:
        """A user reads agent-wide records, but changes only their own."""
        if not self.owns(owner):
            raise NotAllowedError(f"{record} is agent-wide, so it cannot be changed as a user. Leave out the user.")
