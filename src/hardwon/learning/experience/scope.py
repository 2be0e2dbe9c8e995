"""One scope's past, with the record of how well each of its tasks was foretold from those before."""

from collections.abc import Iterable, Sequence

import numpy as np

from hardwon.learning.experience.calibration import Calibration, Forecast
from hardwon.learning.experience.ledger import NO_ROW, Ledger, Past, Rows, key_of
from hardwon.learning.experience.meanings import Encode, Meanings
from hardwon.learning.experience.vote import Neighbourhood, Vote, vote
from hardwon.recall.embedder import Vectors

_RECORD_LENGTH = 600
_LEAST_SHARE = 0.2
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_BATCH = 32
_FORECAST_BYTES = 400
_CACHE_BLOCK_FLOATS = 100_000


class Experience:
    """Items count as newer in the order that they are put. Not safe for threads: even reading fills caches."""

    def __init__(self, encode: Encode) -> None:
        self.ledger = Ledger()
        self.meanings = Meanings(encode)
        self._forecasts: dict[int, Forecast] = {}
        self._calibration: Calibration | None = None
        self._calibrated_on = 0
        self._foreseen: dict[int, tuple[int, Vote]] = {}
        self._worded = True

    def __len__(self) -> int:
        return len(self.ledger.entries)

    @property
    def nbytes(self) -> int:
        return self.ledger.nbytes + self.meanings.nbytes + _FORECAST_BYTES * len(self._forecasts)

    def put(self, items: Sequence[Past]) -> None:
        """Insert or replace by id. Either way the item becomes the newest."""
        latest = {item.id: index for index, item in enumerate(items)}
        self.remove(latest)
        self.ledger.extend([items[index] for index in sorted(latest.values())])

    def remove(self, ids: Iterable[str]) -> None:
        """Unlearn the items, and every forecast that could have seen them. Unknown ids are ignored."""
        ledger = self.ledger
        oldest = ledger.end
        for row in {ledger.row_of[id] for id in ids if id in ledger.row_of}:
            if (answer := ledger.entries[row].answer) is not None:
                self.meanings.forget(answer)
                oldest = min(oldest, row)
            ledger.blank(row)
        self.ledger = ledger.compacted()
        if self.ledger is not ledger:
            self._drop_forecasts(0)
        elif oldest < ledger.end:
            self._drop_forecasts(oldest)

    def cosines(self, vector: Vectors) -> Vectors:
        cosines: Vectors = np.vecdot(self.ledger.vectors[: self.ledger.end], vector)
        return cosines

    def calibration(self) -> Calibration:
        """Fitted to the forecasts of the latest tasks, making those that are missing."""
        if self._worded != self.meanings.worth_reading(self.ledger):
            self._worded = not self._worded
            self._drop_forecasts(0)
        rows = self._new_tasks()
        if self._calibration is None or len(rows) != self._calibrated_on:
            record = _sample_latest(rows).tolist()
            for row, (task_key, cast) in self._foreseen.items():
                if (entry := self.ledger.entries.get(row)) and entry.task_key == task_key:
                    self._forecasts[row] = Forecast.of(cast, entry.answer)
            missing = [row for row in record if row not in self._forecasts]
            for start in range(0, len(missing), _BATCH):
                self._forecast(missing[start : start + _BATCH])
            self._forecasts = {row: self._forecasts[row] for row in record}
            self._calibration = Calibration(list(self._forecasts.values()))
            self._calibrated_on = len(rows)
        return self._calibration

    def foresee(self, task: str, cast: Vote) -> None:
        """Keep a vote of this experience alone. If the task is the next to be learned, that is its forecast."""
        self._foreseen[self.ledger.end] = (key_of(task.strip()), cast)
        if len(self._foreseen) > 2 * _BATCH:
            del self._foreseen[next(iter(self._foreseen))]

    def _drop_forecasts(self, first_row: int) -> None:
        self._foreseen.clear()
        self._forecasts = {row: forecast for row, forecast in self._forecasts.items() if row < first_row}
        self._calibration = None

    def _new_tasks(self) -> Rows:
        """The tasks that were new when they came. Repeats would flatter the record."""
        ledger = self.ledger
        rows = np.flatnonzero(ledger.answered[: ledger.end] & (ledger.earlier[: ledger.end] == NO_ROW))[1:]
        # A long record moves on a batch at a time, so that most tasks find the calibration ready.
        waiting = len(rows) % _BATCH if len(rows) > 4 * _BATCH else 0
        return rows[: len(rows) - waiting]

    def _forecast(self, rows: list[int]) -> None:
        ledger = self.ledger
        tasks, past = ledger.vectors[rows], ledger.vectors[: rows[-1]]
        # Each block is read from memory once for the whole batch.
        size = max(_CACHE_BLOCK_FLOATS // past.shape[1], 1)
        cosines = np.hstack([np.vecdot(past[at : at + size], tasks[:, None]) for at in range(0, len(past), size)])
        for row, vector, to_past in zip(rows, tasks, cosines, strict=True):
            entry = ledger.entries[row]
            cast = vote(entry.phrasing, vector, [Neighbourhood(ledger, to_past[:row])], self.meanings)
            self._forecasts[row] = Forecast.of(cast, entry.answer)


def _sample_latest(rows: Rows) -> Rows:
    """Up to a record's length of the later half. The first half were foretold from much less than is known now."""
    places = np.arange(len(rows))[-max(len(rows) // 2, 2 * _BATCH) :]
    share = max(_RECORD_LENGTH / max(len(places), 1), _LEAST_SHARE)
    # Even, in step with no cycle in the tasks, and stable: as the share falls, rows only drop out.
    return rows[places[places * _GOLDEN_RATIO % 1 < share][-_RECORD_LENGTH:]]
