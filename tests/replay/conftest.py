import csv
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def tickets():
    """The example's (task, answer) pairs."""
    with (EXAMPLES / "tickets.csv").open(encoding="utf-8", newline="") as file:
        return [(row["message"], row["queue"]) for row in csv.DictReader(file)]


@pytest.fixture
def table(tmp_path):
    def write(rows, header=("text", "label"), name="rows.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write
