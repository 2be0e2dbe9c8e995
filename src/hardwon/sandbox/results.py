"""The limits of a sandboxed run, and how it ended."""

from dataclasses import dataclass
from typing import Any, Literal

from hardwon.records.errors import InputError

Ending = Literal["passed", "failed", "exited", "timeout", "memory", "disk", "output", "threads", "crashed"]

_RANGES = {"memory_mb": (32, 2**20), "disk_mb": (1, 2**20), "output_bytes": (1, 2**30), "threads": (1, 1024)}


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """What one run may use. It is always a single process."""

    seconds: float = 10
    """By the clock, from when the code starts."""
    memory_mb: int = 512
    """Address space, of which the interpreter takes about 20."""
    disk_mb: int = 16
    output_bytes: int = 1_000_000
    """Applies to what is printed, and separately to a returned value."""
    threads: int = 16

    def __post_init__(self) -> None:
        if not isinstance(self.seconds, int | float) or not 0 < self.seconds <= 86_400:
            raise InputError(f"seconds must be above 0 and at most 86400, not {self.seconds!r}.")
        for name, (least, most) in _RANGES.items():
            if not isinstance(value := getattr(self, name), int) or not least <= value <= most:
                raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")


@dataclass(frozen=True, kw_only=True, slots=True)
class Grade:
    ending: Ending
    detail: str = ""
    """Why it did not pass, in one line."""
    seconds: float = 0.0
    output: str = ""
    """The end of what it printed."""

    @property
    def passed(self) -> bool:
        return self.ending == "passed"


@dataclass(frozen=True, kw_only=True, slots=True)
class CallResult(Grade):
    """A call passed when the function returned a JSON value."""

    value: Any = None
