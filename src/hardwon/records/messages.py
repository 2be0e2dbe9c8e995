"""Who said something and when, and the record of a message that was observed."""

from dataclasses import dataclass, field
from datetime import datetime

from hardwon.records.episodes import RuleReceipt
from hardwon.records.identity import now


@dataclass(frozen=True, slots=True)
class Said:
    user: str | None
    session: str | None = None
    at: datetime | None = field(default_factory=now)
    """None for a log with no dates."""
    logged: bool = False


def said_later(one: datetime | None, other: datetime | None) -> bool:
    """What has no date is history, and so earlier than anything that has one. A clock that runs fast wins nothing."""
    return one is not None and (other is None or (one > other and not other <= now() < one))


@dataclass(frozen=True, kw_only=True, slots=True)
class Observed:
    """A message that was given to `observe`, and what it did."""

    id: str
    user: str | None
    session: str | None
    key: str | None
    digest: str
    unread: str | None
    """Its text, until it has been read."""
    said_at: datetime | None
    at: datetime
    rules: tuple[RuleReceipt, ...] = ()
    facts: tuple[str, ...] = ()
    error: str | None = None

    @property
    def is_unread(self) -> bool:
        return self.unread is not None
