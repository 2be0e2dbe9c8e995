"""Keys to the server."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["read", "agent", "operator"]
"""Each may do all that the one before it may."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Key:
    id: str
    tenant: str
    name: str
    role: Role
    agent: str | None
    """If set, the only agent that the key reaches."""
    user: str | None
    """If set, the only user that the key acts for."""
    created_at: datetime
    revoked_at: datetime | None = None
    secret: str | None = field(default=None, repr=False)
    """Only in the result of `create`: it is stored hashed."""


@dataclass(frozen=True, slots=True)
class KeptAnswer:
    """To a request that carried an `Idempotency-Key`."""

    request: str
    status: int | None
    """None while the first request runs, or if the server died during it."""
    body: bytes | None
    """None after an erasure, or if it held a secret."""
