"""Say how likely a task that was answered before is to have the same answer again."""

import numpy as np
from numpy.typing import NDArray

from hardwon.search.columns import Rows
from hardwon.suggestion.history import NO_ROW, History

# What is known of an answer: it was given once, it confirmed the one before, or it changed it.
_ONCE, _CONFIRMED, _CHANGED = range(3)
_PRIOR = (0.9, 0.9, 0.75)
_PRIOR_STRENGTH = 4
_SCOPE_STRENGTH = 8
_SCOPE_REPEATS = 1_000
_TASK_REPEATS = 40


def repeat_confidence(history: History, row: int) -> float:
    """How often answers with this row's history held: in the whole scope, and then for this task."""
    pattern = int(_patterns(history, np.array([row]))[0])
    in_scope = np.flatnonzero(history.answered.values & (history.earlier.values != NO_ROW))
    of_task: list[int] = []
    while history.earlier.values[row] != NO_ROW and len(of_task) < _TASK_REPEATS:
        of_task.append(row)
        row = int(history.earlier.values[row])
    rate = _share_held(history, in_scope[-_SCOPE_REPEATS:], pattern, _PRIOR[pattern], _PRIOR_STRENGTH)
    return _share_held(history, np.array(of_task, np.intp), pattern, rate, _SCOPE_STRENGTH)


def _patterns(history: History, rows: Rows) -> NDArray[np.intp]:
    earlier = history.earlier.values[rows]
    confirmed = history.answer_keys.values[rows] == history.answer_keys.values[earlier]
    return np.where(earlier == NO_ROW, _ONCE, np.where(confirmed, _CONFIRMED, _CHANGED))


def _share_held(history: History, repeats: Rows, pattern: int, prior: float, strength: int) -> float:
    alike = repeats[_patterns(history, history.earlier.values[repeats]) == pattern]
    held = int(np.count_nonzero(_patterns(history, alike) == _CONFIRMED))
    return (held + prior * strength) / (len(alike) + strength)
