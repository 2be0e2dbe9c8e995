"""What is kept for Papr's clients beside their memories."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

USER_FIELDS = ("user_id", "external_user_id")


@dataclass(frozen=True, kw_only=True, slots=True)
class User:
    id: str
    user: str
    """Papr's external id."""
    email: str | None
    metadata: dict[str, Any]
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Search:
    id: str
    user: str | None
    query: str
    at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Feedback:
    id: str
    user: str | None
    search: str
    details: dict[str, Any]
    at: datetime
