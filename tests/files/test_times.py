from datetime import UTC, datetime

import pytest

from hardwon.files.tables import Row, Table
from hardwon.files.times import read_times
from hardwon.records.errors import InputError


def times(*texts, **options):
    rows = [Row(line, {"time": text}, {}) for line, text in enumerate(texts, 2)]
    return read_times(Table("t.csv", {"time": "Created"}, rows), "time", **options)


@pytest.mark.parametrize(
    "text",
    [
        *("2025-03-04 18:00", "2025-03-04T18:00:00Z", "2025-03-05T03:00+09:00", "2025/03/04 18:00", "04.03.2025 18:00"),
        *("4 Mar 2025 6pm", "March 4th, 2025 6:00 PM", "Tue, 04 Mar 2025 18:00:00 GMT", "4 Mar 2025 20:00 GMT+2"),
        *("45720.75", "45720,75", "1741111200", "1741111200000", "20250304180000"),
    ],
)
def test_a_time_is_the_same_instant_however_it_is_spelled(text):
    assert times(text) == [datetime(2025, 3, 4, 18, tzinfo=UTC)]


def test_one_clear_date_settles_the_order_of_day_and_month():
    assert times("01/02/2025", "", "13/02/2025")[:2] == [datetime(2025, 2, 1, tzinfo=UTC), None]
    assert times("01/02/2025", "2/13/25")[0] == datetime(2025, 1, 2, tzinfo=UTC)
    assert times("01/02/2025", "2025/03/04", day_first=True) == [
        datetime(2025, 2, 1, tzinfo=UTC),
        datetime(2025, 3, 4, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2025", "01/02/2025"], "line 3, column 'Created': '01/02/2025' could have the day or .* with --order"),
        (["13/01/2025", "01/14/2025"], "line 3.*does not have the day first"),
        (["4 March"], "has no year"),
        (["4 Mar 2025 10:00 CST"], "names the zone CST"),
        (["soon"], "'soon' is not a date"),
        (["31/02/2025"], "is not a date"),
        (["12"], "is not a date"),
        (["9" * 5_000], "is not a date"),
    ],
)
def test_an_unclear_date_is_never_guessed(texts, message):
    with pytest.raises(InputError, match=message):
        times(*texts, option="--order")
