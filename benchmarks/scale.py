"""Run the benchmarks of scale and print the figures that stand in docs/benchmarks.md. It takes about 20 minutes.

They need the `initdb` of a PostgreSQL with pgvector on PATH, and a machine that does nothing else.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table

PARTS = ("large_scope", "many_episodes", "many_users", "hnsw", "adding", "workers", "dashboard", "unit_costs", "kills")


def _figures_of(part: str, data: Path) -> list[Figure]:
    return list(import_module(f"benchmarks.{part}").figures(data))


def figures(data: Path, parts: Sequence[str]) -> Iterator[Figure]:
    """Each part has a new process, so that none inherits another's memory or threads."""
    for part in parts:
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            yield from process.submit(_figures_of, part, data).result()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    print_table(figures(options.data, options.only))
