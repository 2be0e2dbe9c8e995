"""A record, outside the database, of what was tried, what was acknowledged, and what was paid."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Event = Literal["tried", "acknowledged", "refused", "paid", "crashed"]


@dataclass(frozen=True, slots=True)
class Line:
    event: Event
    step: str
    subject: str
    process: int


@dataclass(frozen=True, slots=True)
class Ledger:
    path: Path

    def note(self, event: Event, step: str, subject: str) -> None:
        """One unbuffered append, which neither a kill nor another process can cut in two."""
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps([event, step, subject, os.getpid()]).encode() + b"\n")

    @contextmanager
    def call(self, step: str, subject: str) -> Iterator[None]:
        self.note("tried", step, subject)
        yield
        self.note("acknowledged", step, subject)

    def lines(self) -> list[Line]:
        return [Line(*json.loads(line)) for line in self.path.read_bytes().split(b"\n")[:-1]]
