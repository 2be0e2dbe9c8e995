"""What a replay can be told, and how it reports progress."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from hardwon.files.text import FilePath
from hardwon.records import inputs
from hardwon.records.errors import InputError

Progress = Callable[[str, int, int], None]
"""Called with the name of the stage, how much of it is done, and its total."""


class _Timed(Protocol):
    @property
    def at(self) -> datetime | None: ...


T = TypeVar("T", bound=_Timed)


@dataclass(frozen=True, kw_only=True, slots=True)
class ReplayOptions:
    task: str | None = None
    """The column of tasks. This and the next three are found by their usual names when not given."""
    expected: str | None = None
    time: str | None = None
    user_column: str | None = None
    user: str | None = None
    """The user that every row belongs to."""
    day_first: bool | None = None
    """Whether 01/02/2025 is in February, for a file whose dates leave that open."""
    test: FilePath | None = None
    """A second table, scored after the replay and never learned."""
    shuffle: int | None = None
    limit: int | None = None
    model_rows: int = 0
    """The most rows to put to the agent's model, each with and without the briefing."""

    def __post_init__(self) -> None:
        inputs.count(self.model_rows, "model_rows")
        if self.limit is not None:
            inputs.count(self.limit, "limit", low=1)
        if self.shuffle is not None:
            inputs.count(self.shuffle, "The seed of the shuffle")
        for name in ("task", "expected", "time", "user_column", "user"):
            inputs.optional_name(getattr(self, name), name)
        if self.user is not None and self.user_column is not None:
            raise InputError("Give --user when all rows are one user's, or --user-column when each names its own.")

    def in_order(self, items: Sequence[T]) -> list[T]:
        """Shuffled if asked, else oldest first if all have a time, else as in the file. The limit comes last."""
        ordered = list(items)
        if self.shuffle is not None:
            random.Random(int(self.shuffle)).shuffle(ordered)
        elif all(item.at for item in ordered):
            ordered.sort(key=lambda item: item.at.timestamp() if item.at else 0)
        return ordered[: self.limit]
