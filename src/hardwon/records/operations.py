"""What pruning did, and what the doctor found."""

from dataclasses import astuple, dataclass
from typing import Literal

Health = Literal["ok", "warning", "failed", "skipped"]
"""A warning needs attention, but does not keep hardwon from working."""


@dataclass(frozen=True, slots=True)
class Pruned:
    """How many records were deleted or, in a dry run, would be."""

    episodes: int = 0
    feedback: int = 0
    memories: int = 0
    """Expired ones."""
    removals: int = 0
    """Notes of earlier deletions, by which running processes keep their indexes up to date."""
    kept: int = 0
    """Old episodes that something still needs."""

    def __add__(self, other: "Pruned") -> "Pruned":
        return Pruned(*map(sum, zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, slots=True)
class Checkup:
    check: str
    status: Health
    detail: str
    """What was found and, if it is not well, what to do."""
