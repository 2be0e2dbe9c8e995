import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from hardwon.embedding.embedder import unit
from hardwon.improve.themes import Observation, clusters
from hardwon.improve.themes.observations import number_tasks


@pytest.mark.parametrize(("count", "dimensions"), [(2, 2), (40, 4), (300, 16), (1_000, 64)])
def test_failures_are_grouped_as_scipys_average_linkage_groups_them(count, dimensions):
    random = np.random.default_rng(count)
    features = unit(random.normal(size=(count, dimensions)).astype(np.float32))[random.integers(count, size=count)]
    labels = fcluster(linkage(features, "average", "cosine"), 1 - clusters._ALIKE, "distance")
    expected = [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]

    assert [group.tolist() for group in clusters._groups(features, np.arange(count))] == sorted(expected)


def test_runs_that_share_a_text_or_an_id_through_others_are_one_task():
    runs = [("a", None), ("b", "1"), ("c", None), ("d", "2"), ("A", "1"), ("c", "2")]

    numbers = number_tasks([Observation(task=task, task_id=id, failed=True) for task, id in runs])

    assert numbers.tolist() == [0, 0, 1, 1, 0, 1]
