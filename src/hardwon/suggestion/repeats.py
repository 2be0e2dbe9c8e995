"""Say how likely a task that was answered before is to have the same answer again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon.suggestion.ledger import NO_ROW, Ledger, Rows

# What is known of an answer: it was given once, it confirmed the one before, or it changed it.
_ONCE, _CONFIRMED, _CHANGED = range(3)
_PRIOR = (0.9, 0.9, 0.75)
_PRIOR_STRENGTH = 4
_SCOPE_STRENGTH = 8
_SCOPE_REPEATS = 1_000
_TASK_REPEATS = 40


def repeat_confidence(ledger: Ledger[Any], row: int) -> float:
    """How often answers with this row's history held: in the whole scope, and then for this task."""
    history = int(_histories(ledger, np.array([row]))[0])
    in_scope = np.flatnonzero(ledger.answered.values & (ledger.earlier.values != NO_ROW))
    of_task: list[int] = []
    while ledger.earlier.values[row] != NO_ROW and len(of_task) < _TASK_REPEATS:
        of_task.append(row)
        row = int(ledger.earlier.values[row])
    rate = _share_held(ledger, in_scope[-_SCOPE_REPEATS:], history, _PRIOR[history], _PRIOR_STRENGTH)
    return _share_held(ledger, np.array(of_task, np.intp), history, rate, _SCOPE_STRENGTH)


def _histories(ledger: Ledger[Any], rows: Rows) -> NDArray[np.intp]:
    earlier = ledger.earlier.values[rows]
    confirmed = ledger.answer_keys.values[rows] == ledger.answer_keys.values[earlier]
    return np.where(earlier == NO_ROW, _ONCE, np.where(confirmed, _CONFIRMED, _CHANGED))


def _share_held(ledger: Ledger[Any], repeats: Rows, history: int, prior: float, strength: int) -> float:
    alike = repeats[_histories(ledger, ledger.earlier.values[repeats]) == history]
    held = int(np.count_nonzero(_histories(ledger, alike) == _CONFIRMED))
    return (held + prior * strength) / (len(alike) + strength)
