"""Which traits of episodes go with things going badly, beyond what chance and many comparisons would give."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hardwon.evals.statistics import student_tail

T = TypeVar("T", bound=Hashable)

_LEVEL = 0.05
_FEWEST_TASKS = 5
_MAX_TRAITS = 500


@dataclass(frozen=True, slots=True)
class Association(Generic[T]):
    trait: T
    present: bool
    """Whether it is having the trait, or lacking it, that goes badly."""
    affected: NDArray[np.bool_]
    p_value: float


def associations(traits: Sequence[Set[T]], bad: NDArray[np.bool_], tasks: NDArray[np.intp]) -> list[Association[T]]:
    """Strongest first: a score test with each task's runs summed, two-sided, with Bonferroni's correction."""
    holders: dict[T, list[int]] = defaultdict(list)
    for position, found in enumerate(traits):
        for trait in found:
            holders[trait].append(position)
    tested = []
    for trait in sorted(holders, key=lambda trait: (-len(holders[trait]), str(trait)))[:_MAX_TRAITS]:
        has = np.zeros(len(bad), np.bool_)
        has[holders[trait]] = True
        if (z := score_test(has, bad, tasks)) is not None:
            tested.append((trait, has, z))
    freedom = len(np.unique(tasks)) - 2
    corrected = [
        Association(trait, z > 0, has if z > 0 else ~has, 2 * len(tested) * student_tail(abs(z), freedom))
        for trait, has, z in sorted(tested, key=lambda test: -abs(test[2]))
    ]
    return [it for it in corrected if it.p_value <= _LEVEL]


def score_test(has: NDArray[np.bool_], bad: NDArray[np.bool_], tasks: NDArray[np.intp]) -> float | None:
    """By how many standard errors having a trait goes with going badly. None with too few tasks on either side."""
    if min(len(np.unique(tasks[side])) for side in (has, ~has)) < _FEWEST_TASKS:
        return None
    scores = np.bincount(tasks, (has - has.mean()) * (bad - bad.mean()))
    # Of two estimates of the spread the larger is safe: the first fails when a rare trait never goes badly.
    variance = max(float(scores @ scores), len(bad) * float(has.var() * bad.var()))
    return float(scores.sum()) / math.sqrt(variance) if variance else 0.0
