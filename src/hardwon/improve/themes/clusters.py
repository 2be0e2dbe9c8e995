"""Cluster the tasks that went badly, and test whether the clusters foretell anything about other tasks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from hardwon.evals.statistics import paired_interval
from hardwon.recall.embedder import Vectors
from hardwon.records.themes import Forecast

Numbers = NDArray[np.float64]
Positions = NDArray[np.intp]

NO_THEME = -1
_ALIKE = 0.2
"""The least mean similarity between a task and the members of its theme."""
_CLOSER_THAN = 0.1
"""A task joins a theme only if it is nearer to it than this share of the theme's own members."""
_MAX_CLUSTERED = 1_000
_PRIOR_TASKS = 4
_FOLDS = 5
_FEWEST_TASKS = 20


@dataclass(frozen=True, slots=True)
class Clusters:
    centres: Vectors
    reach: Numbers
    themes: Positions
    """The theme of each task that they were drawn from."""

    def assign(self, features: Vectors) -> Positions:
        return _nearest(features @ self.centres.T, self.reach)


def cluster(features: Vectors, badness: Numbers) -> Clusters:
    """Take one row for each task, newest first, with the share of its runs that went badly."""
    seeds = np.flatnonzero(badness >= min(0.5, badness.max(initial=0) or 1))[:_MAX_CLUSTERED]
    groups = _groups(features, seeds)
    centres = np.array([features[group].mean(axis=0) for group in groups], np.float32).reshape(-1, features.shape[1])
    similarity = features @ centres.T
    reach = np.zeros(len(groups))
    for theme, group in enumerate(groups):
        # A failure must belong by its likeness to the others, as a success must, and not by its likeness to itself.
        itself = np.square(features[group]).sum(axis=1)
        similarity[group, theme] = (similarity[group, theme] * len(group) - itself) / (len(group) - 1)
        reach[theme] = max(_ALIKE, 0.8 * float(np.quantile(similarity[group, theme], _CLOSER_THAN)))
    return Clusters(centres, reach, _nearest(similarity, reach))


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
        slots = len(found.centres) + 1
        totals = np.bincount(found.themes + 1, known, slots) + _PRIOR_TASKS * known.mean()
        rates = totals / (np.bincount(found.themes + 1, minlength=slots) + _PRIOR_TASKS)
        themed[unseen], base[unseen] = rates[found.assign(features[unseen]) + 1], known.mean()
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
    if len(seeds) < 2:
        return []
    distances = np.maximum(1 - features[seeds] @ features[seeds].T, 0)
    labels = fcluster(linkage(squareform(distances, checks=False), "average"), 1 - _ALIKE, "distance")
    return [seeds[labels == label] for label in np.flatnonzero(np.bincount(labels) > 1)]


def _nearest(similarity: Vectors, reach: Numbers) -> Positions:
    if not len(reach):
        return np.full(len(similarity), NO_THEME)
    within = np.where(similarity >= reach, similarity, -np.inf)
    return np.where(np.isfinite(within.max(axis=1)), within.argmax(axis=1), NO_THEME)
