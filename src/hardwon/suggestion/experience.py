"""One scope's past, with the record of how well each of its tasks was foretold from those before."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np

from hardwon.embedding.embedder import Vectors
from hardwon.search.columns import Rows
from hardwon.store.queries.judged import Judged
from hardwon.suggestion import saving
from hardwon.suggestion.calibration import Calibration, Forecast
from hardwon.suggestion.codes import Codes
from hardwon.suggestion.history import NO_ROW, History
from hardwon.suggestion.meanings import Meanings
from hardwon.suggestion.vote import Neighbourhood, Vote, vote

_RECORD_LENGTH = 600
_LEAST_SHARE = 0.2
_BATCH = 32
_FORECAST_BYTES = 700
_WORTH_SAVING = 48
_AT_THE_START = 12
"""A forecast that is missing at the start would be made again by every short process, so it counts as so many."""


class Experience:
    """Items count as newer in the order that they are put. Not safe for threads: even reading fills caches."""

    def __init__(self, meanings: Meanings) -> None:
        self.meanings = meanings
        """The shared scope's serve the users' too."""
        self.history = History()
        self._forecasts: dict[int, Forecast] = {}
        self._calibration: Calibration | None = None
        self._calibrated_on = 0
        self._foreseen: dict[int, tuple[int, Vote, float]] = {}
        self._worded = True
        self._unsaved = 0

    def __len__(self) -> int:
        return len(self.history.entries)

    @property
    def nbytes(self) -> int:
        return self.history.nbytes + self.meanings.nbytes + _FORECAST_BYTES * len(self._forecasts)

    def put(self, items: Sequence[Judged], vectors: Vectors) -> None:
        """Insert or replace by id. Either way the item becomes the newest."""
        held = self._amend_newest(items) if items else 0
        latest = {item.id: index for index, item in enumerate(items[held:], held)}
        if latest:
            self.remove(latest)
            kept = sorted(latest.values())
            codes = Codes.of(vectors if len(kept) == len(items) else vectors[kept])
            self.history.extend([items[index] for index in kept], codes)

    def remove(self, ids: Iterable[str]) -> None:
        """Unlearn the items, and every forecast that they had a part in. Unknown ids are ignored."""
        history = self.history
        for row in {history.row_of[id] for id in history.row_of.keys() & ids}:
            if history.answered.values[row]:
                # What was saved is no longer believed once a row that it rests on is gone.
                self._unsaved += _WORTH_SAVING * (row <= max(self._forecasts, default=NO_ROW))
                self._keep_forecasts(self._unswayed_by(row))
            history.blank(row)
        self.history = history.compacted()
        if self.history is not history:
            self._keep_forecasts(())

    def calibration(self, meanings: Meanings) -> Calibration:
        """Fitted to the forecasts of the latest tasks, making those that are missing."""
        if self._worded != meanings.worth_reading(self.history):
            self._worded = not self._worded
            self._keep_forecasts(())
        rows = self._new_tasks()
        if self._calibration is None or len(rows) != self._calibrated_on:
            record = self._sample_latest(rows).tolist()
            missing = sum(row not in self._forecasts for row in record)
            self._unsaved += missing * (1 if self._calibrated_on else _AT_THE_START)
            self._adopt_foreseen([row for row in record if row not in self._forecasts])
            self._forecast([row for row in record if row not in self._forecasts], meanings)
            self._forecasts = {row: self._forecasts[row] for row in record}
            self._calibration = Calibration(list(self._forecasts.values()))
            self._calibrated_on = len(rows)
        return self._calibration

    def foresee(self, task: str, code: Codes, cast: Vote, reach: float) -> None:
        """Keep a vote of this experience alone. If the task is the next to be learned, that is its forecast."""
        self._foreseen[self.history.end] = (hash((task, code.values.tobytes())), cast, reach)
        if len(self._foreseen) > 2 * _BATCH:
            del self._foreseen[next(iter(self._foreseen))]

    def to_save(self) -> saving.Saved | None:
        """The forecasts, when enough of them are new since they were last asked for or restored."""
        if self._unsaved < _WORTH_SAVING or self._calibration is None or not self._forecasts:
            return None
        self._unsaved = 0
        return saving.dump(self._forecasts, self.history)

    def restore(self, saved: saving.Saved) -> None:
        """Take up saved forecasts, if they are those that this past would give."""
        self._worded = Meanings.worth_reading(self.history)
        self._forecasts, self._calibration = saving.load(saved, self.history), None

    def _amend_newest(self, items: Sequence[Judged]) -> int:
        """If the first items are the newest rows again, teaching the same, they stay in place. Return how many."""
        history = self.history
        rows = range(history.row_of.get(items[0].id, history.end), history.end)
        taught = attrgetter("id", "task", "answer")
        pairs = zip(map(history.entries.get, rows), items, strict=False)
        if len(rows) > len(items) or not all(held and taught(held) == taught(item) for held, item in pairs):
            return 0
        for row, item in zip(rows, items, strict=False):
            history.amend(row, item)
        return len(rows)

    def _unswayed_by(self, removed: int) -> list[int]:
        """The forecasts that stay the same without this row, and with the one that it had superseded back in force."""
        if not self._forecasts:
            return []
        history, rows = self.history, np.fromiter(self._forecasts, np.intp)
        changed = [row for row in (removed, int(history.earlier.values[removed])) if row != NO_ROW]
        cosines = history.codes.at(rows).cosines(history.codes.at(np.array(changed))).max(axis=1).tolist()
        keys = history.answer_keys.values

        def counted(forecast: Forecast) -> bool:
            return any(first <= row and keys[row] == keys[last] for first, last in forecast.compared for row in changed)

        return [
            row
            for (row, forecast), cosine in zip(self._forecasts.items(), cosines, strict=True)
            if row < removed or (row > removed and cosine < forecast.reach and not counted(forecast))
        ]

    def _keep_forecasts(self, rows: Iterable[int]) -> None:
        self._foreseen.clear()
        self._forecasts = {row: self._forecasts[row] for row in rows}
        self._calibration = None

    def _new_tasks(self) -> Rows:
        """The tasks that were new when they came. Repeats would flatter the record."""
        rows = np.flatnonzero(self.history.answered.values & (self.history.earlier.values == NO_ROW))[1:]
        # A long record moves on a batch at a time, so that most tasks find the calibration ready.
        waiting = len(rows) % _BATCH if len(rows) > 4 * _BATCH else 0
        return rows[: len(rows) - waiting]

    def _sample_latest(self, rows: Rows) -> Rows:
        """Up to a record's length of the later half. The first half were foretold from much less than is known now."""
        later = rows[-max(len(rows) // 2, 2 * _BATCH) :]
        share = max(_RECORD_LENGTH / max(len(later), 1), _LEAST_SHARE)
        # A task's own hash decides, so the sample hardly changes when tasks come and go.
        return later[self.history.task_keys.values[later] < share * 2**32][-_RECORD_LENGTH:]

    def _adopt_foreseen(self, rows: Sequence[int]) -> None:
        for row in self._foreseen.keys() & rows:
            (seen, cast, reach), item = self._foreseen[row], self.history.entries[row]
            if seen == hash((item.task, self.history.codes.values[row].tobytes())):
                self._forecasts[row] = Forecast.of(cast, reach, item.answer)

    def _forecast(self, rows: Sequence[int], meanings: Meanings) -> None:
        history = self.history
        for row in rows:
            item, code = history.entries[row], history.codes.at(slice(row, row + 1))
            near = Neighbourhood(history, code.cosines(history.codes.at(slice(row)))[0])
            self._forecasts[row] = Forecast.of(vote(item.task, code, [near], meanings), near.reach, item.answer)
