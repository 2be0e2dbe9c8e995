"""Turn a vote into the chance that it is right, from how earlier votes did."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardwon.records.answers import same_answer
from hardwon.suggestion.vote import Vote

Floats = NDArray[np.float64]

# The chance is sigmoid(ceiling) * sigmoid(weights . signals). The ceiling is what noisy answers leave within reach.
# In order: the ceiling, then the weights of a constant, the margin, the share and the closeness.
_PRIOR = np.array([4.0, 0.5, 5.0, 2.0, 3.0])
_PRIOR_PRECISION = 1 / np.array([2.0, 1.0, 2.0, 1.5, 2.0]) ** 2
_MOST_STEPS = 30
_DOUBT_OF_ONE_EXAMPLE = 0.22
_USUAL_CLOSENESS = (0.45,) * 3
_UNUSUAL_ONE_IN = 25
_LEAST_FAMILIAR = 0.25


@dataclass(frozen=True, slots=True)
class Forecast:
    """The vote on a past task, taken from only the tasks before it."""

    signals: tuple[float, ...]
    closeness: float
    right: bool
    reach: float
    compared: tuple[tuple[int, int], ...]
    """With `reach`, this tells which of the earlier tasks had a part in it."""

    @classmethod
    def of(cls, vote: Vote, reach: float, answer: str | None) -> "Forecast":
        return cls(_signals(vote), vote.closeness, same_answer(vote.answer, answer or ""), reach, vote.compared)


class Calibration:
    def __init__(self, forecasts: Sequence[Forecast]) -> None:
        signals = np.array([forecast.signals for forecast in forecasts]).reshape(-1, len(_PRIOR) - 1)
        self._weights = _fit(signals, np.array([forecast.right for forecast in forecasts], np.float64))
        successes = [forecast.closeness for forecast in forecasts if forecast.right]
        # The rule of succession: a few successes cannot show near certainty, however clean the record.
        self._most = (len(successes) + 1) / (len(successes) + 2)
        self._familiar = max(_unusually_low([*_USUAL_CLOSENESS, *successes]), _LEAST_FAMILIAR)

    def confidence(self, vote: Vote) -> float:
        chance = _sigmoid(np.array([self._weights[0], self._weights[1:] @ _signals(vote)])).prod()
        # The record says nothing of tasks stranger than those in it, so the confidence fades to 0 beyond them.
        familiarity = min(max(2 * vote.closeness / self._familiar - 1, 0.0), 1.0)
        # With few examples of an answer, a similar one that was never seen may well be the right one.
        supported = 1 - _DOUBT_OF_ONE_EXAMPLE / vote.support
        return min(float(chance), self._most, supported) * familiarity


def _unusually_low(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=_UNUSUAL_ONE_IN, method="inclusive")[0]


def _signals(vote: Vote) -> tuple[float, ...]:
    return 1.0, min(vote.margin, 1.5) - 0.3, vote.share - 0.5, vote.closeness - 0.6


def _sigmoid(values: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.minimum(np.maximum(values, -20), 20)))
    return chances


def _fit(signals: Floats, right: Floats) -> Floats:
    """The most probable weights, by Fisher scoring from the prior."""
    weights = _PRIOR.copy()
    for _ in range(_MOST_STEPS):
        ceiling, curve = _sigmoid(weights[0]), _sigmoid(signals @ weights[1:])
        chance = ceiling * curve
        slopes = np.column_stack([np.full(len(right), 1 - ceiling), (1 - curve)[:, None] * signals])
        gradient = ((right - chance) / (1 - chance)) @ slopes - _PRIOR_PRECISION * (weights - _PRIOR)
        information = (slopes.T * (chance / (1 - chance))) @ slopes + np.diag(_PRIOR_PRECISION)
        step = np.linalg.solve(information, gradient)
        size = np.abs(step).max()
        # Whole steps can overshoot for ever when the ceiling and the constant explain the same mistakes.
        weights += 0.7 * step / max(size, 1.0)
        if size < 0.01:
            break
    return weights
