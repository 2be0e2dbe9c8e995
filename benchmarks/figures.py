"""One line of the table of scale, which `python -m benchmarks.scale` prints."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def print_table(figures: Iterable[Figure]) -> None:
    """As Markdown, each line as soon as it is measured."""
    print("| what | measured | target | met |\n| --- | --- | --- | --- |")
    for figure in figures:
        met = "" if figure.met is None else "yes" if figure.met else "**no**"
        print(f"| {figure.what} | {figure.measured} | {figure.target} | {met} |", flush=True)
