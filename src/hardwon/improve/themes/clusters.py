"""Cluster the tasks that went badly, and test whether the clusters foretell anything about other tasks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors, unit
from hardwon.evals.statistics import paired_interval
from hardwon.records.themes import Forecast

Numbers = NDArray[np.float64]
Positions = NDArray[np.intp]

NO_THEME = -1
_ALIKE = 0.28
"""The least mean similarity between the failures that found a theme."""
_NEAR = 0.2
"""The least mean similarity to them of any other task in it."""
_HEAVIEST = 3
_MARGIN = 1.15
_TRUST = 0.55
"""A theme was fitted to its own failures, so only this much of its excess is expected on other tasks."""
_MAX_CLUSTERED = 1_000
_PRIOR_TASKS = 4
_FOLDS = 5
_FEWEST_TASKS = 20


@dataclass(frozen=True, slots=True)
class Clusters:
    weights: Vectors
    centres: Vectors
    reach: Numbers
    strength: Numbers
    """By how many standard errors each theme is worse than tasks at large."""
    themes: Positions
    """The theme of each task that they were drawn from."""

    def similarity(self, features: Vectors) -> Vectors:
        return unit(features * self.weights) @ self.centres.T

    @property
    def clear(self) -> NDArray[np.bool_]:
        return _clear(self.strength)

    def assign(self, features: Vectors) -> Positions:
        """To the clear themes only."""
        return _nearest(self.similarity(features), np.where(self.clear, self.reach, np.inf))


def cluster(features: Vectors, badness: Numbers) -> Clusters:
    """Take one row for each task, newest first, with the share of its runs that went badly."""
    weights = _weights(features, badness)
    features = unit(features * weights)
    seeds = np.flatnonzero(badness >= min(0.5, badness.max(initial=0) or 1))[:_MAX_CLUSTERED]
    groups = _groups(features, seeds)
    centres = np.array([features[group].mean(axis=0) for group in groups], np.float32).reshape(-1, features.shape[1])
    similarity = features @ centres.T
    for theme, group in enumerate(groups):
        # A failure must belong by its likeness to the others, as a success must, and not by its likeness to itself.
        itself = np.square(features[group]).sum(axis=1)
        similarity[group, theme] = (similarity[group, theme] * len(group) - itself) / (len(group) - 1)
    reach, strength = np.array([_reach(column, badness) for column in similarity.T]).reshape(-1, 2).T
    first = _nearest(similarity, np.where(_clear(strength), reach, np.inf))
    return Clusters(weights, centres, reach, strength, np.where(first == NO_THEME, _nearest(similarity, reach), first))


def _weights(features: Vectors, badness: Numbers) -> Vectors:
    """Features that go with failure count for more, so that tasks are grouped by what ails them."""
    surprise = (badness - badness.mean()).astype(np.float32) if len(badness) else np.zeros(0, np.float32)
    z = surprise @ features / np.sqrt(np.square(surprise) @ np.square(features) + 1e-9)
    return np.asarray(np.clip(np.square(z), 1, _HEAVIEST), np.float32)


def _reach(similarity: Vectors, badness: Numbers) -> tuple[float, float]:
    """The similarity within which a theme's tasks stand out most, and by how many standard errors they do."""
    near = np.flatnonzero(similarity >= _NEAR)
    near = near[np.argsort(-similarity[near])]
    if badness.min() == badness.max() or not len(near):
        return _NEAR, 0
    excess = np.cumsum(badness[near] - badness.mean()) / np.sqrt(np.arange(len(near)) + 2)
    last = int(excess.argmax())
    beyond = similarity[near[last + 1]] if last + 1 < len(near) else _NEAR
    return float(similarity[near[last]] + beyond) / 2, float(excess[last] / badness.std())


def _clear(strength: Numbers) -> NDArray[np.bool_]:
    """Stronger than the strongest of so many would tend to be by chance, with a margin for having been fitted."""
    return strength >= _MARGIN * math.sqrt(2 * math.log(max(len(strength), 1)))


def forecast(features: Vectors, badness: Numbers) -> Forecast:
    """Cross-validate by task, so that no run of a task helps to foretell another run of it."""
    tasks = len(badness)
    if tasks < _FEWEST_TASKS:
        few = f"There are too few different tasks ({tasks}) to test whether themes predict failure."
        return Forecast(predicts=False, summary=few, tasks=tasks)
    folds = np.random.default_rng(0).permutation(tasks) % _FOLDS
    themed, base = np.zeros(tasks), np.zeros(tasks)
    for fold in range(_FOLDS):
        unseen, known = folds == fold, badness[folds != fold]
        found = cluster(features[~unseen], known)
        slots = np.where(np.isin(found.themes, np.flatnonzero(found.clear)), found.themes, NO_THEME) + 1
        totals = np.bincount(slots, known, len(found.centres) + 1) + _PRIOR_TASKS * known.mean()
        rates = totals / (np.bincount(slots, minlength=len(totals)) + _PRIOR_TASKS)
        base[unseen] = known.mean()
        themed[unseen] = base[unseen] + _TRUST * (rates[found.assign(features[unseen]) + 1] - base[unseen])
    errors, base_errors = (badness * (1 - chance) ** 2 + (1 - badness) * chance**2 for chance in (themed, base))
    interval = paired_interval((base_errors - errors).round(9).tolist())
    predicts = interval[0] > 0
    summary = (
        f"Themes {'predict' if predicts else 'do not predict'} failure on unseen tasks "
        f"{'better' if predicts else 'measurably better'} than the base rate: "
        f"Brier score {errors.mean():.3f} against {base_errors.mean():.3f}, over {tasks:,} tasks (lower is better)."
    )
    return Forecast(
        predicts=predicts,
        summary=summary,
        tasks=tasks,
        error=float(errors.mean()),
        error_of_base_rate=float(base_errors.mean()),
        interval=interval,
    )


def _groups(features: Vectors, seeds: Positions) -> list[Positions]:
    """Average linkage, by following nearest neighbours until two groups are each other's."""
    alike = (features[seeds] @ features[seeds].T).astype(np.float64)
    alike = np.minimum(alike, alike.T)
    np.fill_diagonal(alike, -np.inf)
    growing = {place: [place] for place in range(len(seeds))}
    groups, chain = [], list[int]()
    while growing:
        chain = chain or [next(iter(growing))]
        last = chain[-1]
        nearest = int(alike[last].argmax())
        if alike[last, nearest] < _ALIKE:
            groups.append(sorted(growing.pop(chain.pop())))
        elif len(chain) > 1 and alike[last, chain[-2]] == alike[last, nearest]:
            other, chain = chain[-2], chain[:-2]
            share = len(growing[last]) / (len(growing[last]) + len(growing[other]))
            alike[other] = alike[:, other] = share * alike[last] + (1 - share) * alike[other]
            growing[other] += growing.pop(last)
        else:
            chain.append(nearest)
            continue
        alike[:, last] = -np.inf
    return [seeds[group] for group in sorted(groups) if len(group) > 1]


def _nearest(similarity: Vectors, reach: Numbers) -> Positions:
    if not len(reach):
        return np.full(len(similarity), NO_THEME)
    within = np.where(similarity >= reach, similarity, -np.inf)
    return np.where(np.isfinite(within.max(axis=1)), within.argmax(axis=1), NO_THEME)
