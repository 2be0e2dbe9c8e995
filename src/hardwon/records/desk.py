"""What the support desk keeps: hand-overs to a person, and what it has given back on orders."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

Topic = Literal["address", "cancellation", "legal", "medical", "order", "question", "declined"]
RemedyKind = Literal["refund", "credit", "replacement"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Handover:
    """A customer's message that waits for a person, or that one has answered."""

    id: str
    agent: str
    user: str | None
    name: str
    """The customer's name, if the shop knows it."""
    session: str
    episode: str
    topic: Topic
    message: str
    notes: tuple[str, ...]
    """Why it was handed over."""
    status: Literal["open", "answered", "delivered"]
    """An answer is delivered with the desk's next reply to the customer."""
    created_at: datetime
    answer: str | None = None
    answered_by: str | None = None
    answered_at: datetime | None = None
    shared: str | None = None
    """The wording that may be suggested to other customers, if any."""
    why_private: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Remedy:
    """A line of the ledger: an approved refund, store credit or replacement."""

    order: str
    kind: RemedyKind
    amount: Decimal
    """Zero for a replacement."""
    item: str
    """Empty unless it is a replacement."""
    approval: str
    at: datetime
