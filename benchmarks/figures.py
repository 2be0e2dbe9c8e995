"""One line of the table of scale, which `python -m benchmarks.scale` prints."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    what: str
    measured: str


def print_table(figures: Iterable[Figure]) -> None:
    """As Markdown, each line as soon as it is measured."""
    print("| what | measured |\n| --- | --- |")
    for figure in figures:
        print(f"| {figure.what} | {figure.measured} |", flush=True)
