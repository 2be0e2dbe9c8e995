"""Forecasts as plain numbers, for another process to take up. They are believed only for the very same past."""

from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from hardwon.search.columns import Rows
from hardwon.suggestion.calibration import Forecast
from hardwon.suggestion.history import History
from hardwon.suggestion.meanings import Meanings
from hardwon.suggestion.vote import MOST_COMPARED

_RECIPE = 1
"""Raise this with any change to how a vote comes out."""
# Rows are saved as places among the answered rows, since blank ones differ between processes.
_SAVED = np.dtype(
    [
        ("place", "<i4"),
        ("signals", "<f8", 4),
        ("closeness", "<f8"),
        ("right", "?"),
        ("reach", "<f8"),
        ("answers", "u1"),
        ("compared", "<i4", (MOST_COMPARED, 2)),
    ]
)


class Saved(NamedTuple):
    answered: int
    """How many of the first answered rows the forecasts rest on."""
    digest: str
    forecasts: bytes


def dump(forecasts: Mapping[int, Forecast], history: History) -> Saved:
    rows = history.answered.values.nonzero()[0]
    saved = np.array(
        [
            (row, it.signals, it.closeness, it.right, it.reach, len(it.compared), _padded(it.compared))
            for row, it in forecasts.items()
        ],
        _SAVED,
    )
    saved["place"], saved["compared"] = rows.searchsorted(saved["place"]), rows.searchsorted(saved["compared"])
    answered = int(saved["place"].max()) + 1
    return Saved(answered, _digest(history, rows[:answered]), saved.tobytes())


def load(saved: Saved, history: History) -> dict[int, Forecast]:
    rows = history.answered.values.nonzero()[0][: saved.answered]
    if saved.digest != _digest(history, rows):
        return {}
    found = np.frombuffer(saved.forecasts, _SAVED).copy()
    found["place"], found["compared"] = rows[found["place"]], rows[found["compared"]]
    return {
        row: Forecast(tuple(signals), closeness, right, reach, tuple(map(tuple, compared[:answers])))
        for row, signals, closeness, right, reach, answers, compared in zip(
            *(found[name].tolist() for name in _SAVED.names or ()), strict=True
        )
    }


def _padded(compared: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    return compared + ((0, 0),) * (MOST_COMPARED - len(compared))


def _digest(history: History, rows: Rows) -> str:
    digest = sha256(bytes([_RECIPE, Meanings.worth_reading(history)]))
    # A vector's scale stands for the vector.
    for column in (history.task_keys.values, history.answer_keys.values, history.codes.scales):
        digest.update(column[rows].tobytes())
    return digest.hexdigest()
