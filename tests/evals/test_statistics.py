import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hardwon.evals.statistics import (
    cases_needed,
    paired_interval,
    pass_k,
    sign_flip_p,
    student_reach,
    student_tail,
    wilson,
)


def by_enumeration(differences):
    def standing(signed):
        return round(sum(signed), 9), sum(it > 0 for it in signed)

    flips = [standing(flipped) for flipped in itertools.product(*((it, -it) for it in differences))]
    return sum(flip >= standing(differences) for flip in flips) / len(flips)


@given(st.lists(st.integers(-7, 7), max_size=9), st.sampled_from([7, 10, 21]))
def test_the_sign_flip_test_equals_trying_every_sign(counts, tries):
    differences = [count / tries for count in counts]
    assert sign_flip_p(differences) == pytest.approx(by_enumeration(differences))


def test_the_sign_flip_test_takes_any_real_scores():
    dice = random.Random(0)
    differences = [dice.uniform(-0.5, 1) for _ in range(12)]
    assert sign_flip_p(differences) == pytest.approx(by_enumeration(differences), abs=5e-4)


def test_the_sign_flip_test_is_exact_on_thousands_of_cases():
    expected = stats.binomtest(2_600, 5_000, alternative="greater").pvalue
    assert sign_flip_p([1] * 2_600 + [-1] * 2_400 + [0] * 5_000) == pytest.approx(expected)


@pytest.mark.parametrize("level", [0.025, 0.0125, 0.001])
def test_the_cases_needed_are_just_enough(level):
    assert sign_flip_p([1] * cases_needed(level)) <= level < sign_flip_p([1] * (cases_needed(level) - 1))


@pytest.mark.parametrize(("successes", "count"), [(0, 10), (7, 10), (10, 10), (84, 200)])
def test_wilson_agrees_with_scipy(successes, count):
    assert wilson(successes, count) == pytest.approx(stats.binomtest(successes, count).proportion_ci(method="wilson"))


@pytest.mark.parametrize(("cases", "before", "after"), [(10, 0.5, 0.7), (10, 0.05, 0.95), (50, 0.5, 0.5)])
def test_the_paired_interval_holds_the_truth_about_as_often_as_it_says(cases, before, after):
    dice = random.Random(1)
    intervals = [
        paired_interval([(dice.random() < after) - (dice.random() < before) for _ in range(cases)])
        for _ in range(1_000)
    ]
    assert sum(low <= after - before <= high for low, high in intervals) >= 930


def test_a_few_cases_that_agree_are_not_certainty():
    assert paired_interval([1, 1])[0] < 0 < paired_interval([0] * 20)[1]


def test_pass_k_is_the_chance_that_k_tries_all_pass():
    results = [(3, 3), (2, 3), (0, 3)]
    assert [pass_k(results, k) for k in (1, 2, 3, 4)] == [pytest.approx(5 / 9), pytest.approx(4 / 9), 1 / 3, None]


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 99, 4_998, 1_000_000])
def test_students_t_agrees_with_scipy(freedom):
    assert student_reach(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-8)
    for t in (0, 0.5, 2, 6, 25):
        assert student_tail(t, freedom) == pytest.approx(stats.t.sf(t, freedom), rel=1e-7, abs=0)
