from datetime import UTC, datetime

import pytest

from hardwon.english.periods import named_periods

NOW = datetime(2025, 3, 12, 15, tzinfo=UTC)  # A Wednesday.


def days(query):
    return [(str(start.date()), (end - start).days) for start, end in named_periods(query, NOW)]


@pytest.mark.parametrize(
    ("query", "start", "length"),
    [
        ("the outage of 2024-02-29", "2024-02-29", 1),
        ("on the 3rd of June, 2021?", "2021-06-03", 1),
        ("on Sept. 3 2021", "2021-09-03", 1),
        ("in February 2024", "2024-02-01", 29),
        ("during summer 2022", "2022-06-01", 92),
        ("sales in 2023", "2023-01-01", 365),
        ("what broke yesterday", "2025-03-11", 1),
        ("last week", "2025-03-03", 7),
        ("last weekend", "2025-03-08", 2),
        ("two months ago", "2025-01-01", 31),
    ],
)
def test_a_named_period_is_read(query, start, length):
    assert days(query) == [(start, length)]


def test_a_month_with_no_year_stands_for_every_year():
    assert {("2019-05-01", 31), ("2024-05-01", 31)} <= set(days("the trip in May"))


@pytest.mark.parametrize("query", ["this may help", "order 2024", "on 31 February 2024", "2024-19", "my last day"])
def test_what_only_looks_like_a_date_is_not_one(query):
    assert days(query) == []
