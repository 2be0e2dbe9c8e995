"""Intervals and tests for scores from 0 to 1. The case is the unit: tries at one case are not independent."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from hardwon.records.evaluations import Interval

_Z = NormalDist().inv_cdf(0.975)
_TIE = 1e-9
_MAX_WORK = 400_000_000
_FINEST = 10_000


def wilson(successes: float, count: int) -> Interval:
    """The 95% interval of a rate. Part successes are allowed, and make it err on the wide side."""
    if count == 0:
        return 0.0, 1.0
    rate, pull = successes / count, _Z**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt(max(rate * (1 - rate), 0) / count + pull / (4 * count)) / (1 + pull)
    return max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach))


def gap_interval(rate: float, interval: Interval, other_rate: float, other_interval: Interval) -> Interval:
    """The interval of one figure minus another, from their own, by Newcombe's method."""
    (low, high), (other_low, other_high) = interval, other_interval
    gap = rate - other_rate
    return gap - math.hypot(rate - low, other_high - other_rate), gap + math.hypot(high - rate, other_rate - other_low)


def paired_interval(differences: Sequence[float]) -> Interval:
    """The 95% interval of the mean of paired differences.

    One made-up win and one loss are added, of the largest size seen, so that a few cases that happen to agree do not
    pass for certainty.
    """
    if not differences:
        return -1.0, 1.0
    size = max(map(abs, differences)) or 1.0
    padded = np.array([*differences, size, -size])
    reach = _Z * float(padded.std()) / math.sqrt(len(padded))
    centre, mean = float(padded.mean()), math.fsum(differences) / len(differences)
    return max(-1.0, min(mean, centre - reach)), min(1.0, max(mean, centre + reach))


def sign_flip_p(differences: Iterable[float]) -> float:
    """The exact chance of a total this high, if each difference were as likely to have the other sign.

    A few tries a case make many totals tie, and counting every tie against the candidate wastes power. So of two equal
    totals, the one with more winning cases is the higher.
    """
    moved = [difference for difference in differences if abs(difference) > _TIE]
    weights = _whole_weights([abs(difference) for difference in moved])
    if sum(weights) * len(weights) ** 2 <= _MAX_WORK:
        weights = [weight * (len(weights) + 1) + 1 for weight in weights]
    lost = sum(weight for weight, difference in zip(weights, moved, strict=True) if difference < 0)
    # chances[n] is the chance that the differences given a minus sign so far weigh n in all.
    chances = np.zeros(lost + 1)
    chances[0] = 1
    for weight in weights:
        if weight <= lost:
            chances[weight:] += chances[: lost + 1 - weight].copy()
        chances /= 2
    return min(1.0, float(chances.sum()))


def student_tail(t: float, freedom: int) -> float:
    """The chance that Student's t is above a value of 0 or more."""
    # With t = sqrt(freedom) * tan(angle) the density is a power of the cosine: smooth, and soon negligible.
    start = math.atan(t / math.sqrt(freedom))
    half = min(math.pi / 2 - start, 12 / math.sqrt(freedom)) / 2
    nodes, weights = _quadrature()
    area = half * float(weights @ np.cos(start + half * (nodes + 1)) ** (freedom - 1))
    return area * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)


@lru_cache(maxsize=4_096)
def student_reach(freedom: int) -> float:
    """How many standard errors the 95% interval of a mean reaches to each side."""
    low, high = _Z, 13.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if student_tail(middle, freedom) > 0.025 else (low, middle)
    return high


def cases_needed(level: float) -> int:
    """The fewest cases that can reach a level, which they do only if every one of them gains."""
    return math.ceil(-math.log2(level))


def pass_k(results: Iterable[tuple[int, int]], k: int) -> float | None:
    """The chance that k tries at a case all pass, from each case's (passes, tries). None if none has k tries."""
    chances = [math.comb(passes, k) / math.comb(tries, k) for passes, tries in results if tries >= k]
    return math.fsum(chances) / len(chances) if chances else None


@cache
def _quadrature() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.polynomial.legendre.leggauss(64)


def _whole_weights(sizes: Sequence[float]) -> list[int]:
    """Whole numbers in proportion to the sizes: exactly for fractions such as thirds, and else rounded up.

    Rounding does not look at the signs, so the test on the rounded sizes is still an exact one.
    """
    if not sizes:
        return []
    largest = max(sizes)
    finest = max(10, min(_FINEST, _MAX_WORK // len(sizes) ** 2))
    scale = 1
    for ratio in {size / largest for size in sizes}:
        fraction = Fraction(ratio).limit_denominator(finest)
        scale = math.lcm(scale, fraction.denominator)
        if scale > finest or abs(fraction - ratio) > _TIE:
            scale = finest
            break
    return [max(1, math.ceil(size / largest * scale - 1e-6)) for size in sizes]
