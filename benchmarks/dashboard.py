"""Time every page of the dashboard at 1,000 and at 100,000 episodes, on SQLite and on PostgreSQL.

Pages are found by following links from the overview, and the run fails if that misses a route. Downloads are not pages.
Links that differ only in ids and names are one kind of page, whose time is that of its slowest sample. Before each view
another connection records an episode with its outcome. The two sizes take turns, and the median view counts.
"""

import argparse
import html
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit

import httpx2
from fastapi.routing import iter_route_contexts
from starlette.routing import compile_path

from benchmarks.dashboard_store import fill
from benchmarks.figures import Figure, print_table
from hardwon import Agent, Hardwon
from hardwon.server import dashboard
from hardwon.server.http import browsers
from tests import postgres
from tests.server.serving import serving

_HOME = f"{browsers.PREFIX}?agent=default"
_LINK = re.compile(r'(?:href|hx-get)="(/dashboard[^"#]*)')
_DOWNLOAD = re.compile(r"\.csv$|/export$|/static/")
_ALIKE = ("agent", "badly", "page")
"""Parameters that do not change what is read."""
# No link leads to a search, or to the projects of a database that has none.
_SEARCHES = (
    "episodes?q=absent",
    "episodes?outcome=failure",
    "episodes?corrected=1",
    "lessons?q=absent",
    "users?q=user1",
    "projects",
)
_ROUTES = {
    path: compile_path(path)[0]
    for module in dashboard._PAGES
    for route in iter_route_contexts(module.router.routes)
    if "GET" in (route.methods or ()) and not _DOWNLOAD.search(path := f"{browsers.PREFIX}{route.path}")
}


@dataclass(frozen=True, slots=True)
class Site:
    http: httpx2.Client
    writer: Agent
    first_view: float
    pages: dict[str, list[str]]

    def time(self, kind: str) -> list[float]:
        return [self._after_a_write(url) for url in self.pages[kind]]

    def _after_a_write(self, url: str) -> float:
        episode = self.writer.begin("Where is my parcel?", user="user1")
        episode.finish("On its way.", cost=0.01)
        episode.outcome(success=True)
        return _timed(self.http, url)


def _timed(http: httpx2.Client, url: str) -> float:
    start = time.perf_counter()
    http.get(url).raise_for_status()
    return time.perf_counter() - start


def kind_of(url: str) -> str | None:
    """A link's route and the names of its parameters, with the values of those that are choices."""
    address = urlsplit(url)
    if _DOWNLOAD.search(address.path):
        return None
    route = address.path if address.path in _ROUTES else next(it for it in _ROUTES if _ROUTES[it].match(address.path))
    asked = {
        f"{name}={value}" if value.isalpha() and name != "name" else name
        for name, value in parse_qsl(address.query)
        if name not in _ALIKE
    }
    return f"{route}?{'&'.join(sorted(asked))}".removesuffix("?")


def discover(http: httpx2.Client, heavy: Sequence[str]) -> dict[str, list[str]]:
    """By kind, the first link found, and those in `heavy`."""
    pages: dict[str, list[str]] = {}
    waiting = deque([_HOME, *heavy, *(f"{browsers.PREFIX}/{it}" for it in _SEARCHES)])
    while waiting:
        url = waiting.popleft()
        if (kind := kind_of(url)) and (kind not in pages or (url in heavy and url not in pages[kind])):
            pages.setdefault(kind, []).append(url)
            waiting += map(html.unescape, _LINK.findall(http.get(url).raise_for_status().text))
    if missed := set(_ROUTES) - {kind.partition("?")[0] for kind in pages}:
        raise SystemExit(f"No link led to {', '.join(sorted(missed))}.")
    return pages


@contextmanager
def site(db: str | Path, count: int) -> Iterator[Site]:
    with Hardwon(db, embedder=None) as writer, Hardwon(db, embedder=None) as hardwon:
        agent = writer.agent()
        if not writer.agents():
            fill(agent, count)
        with serving(hardwon) as server, httpx2.Client(base_url=server.url, timeout=120) as http:
            http.post(browsers.SIGN_IN, data={"key": hardwon.keys.create(f"benchmark {time.time_ns()}").secret})
            first_view = _timed(http, _HOME)
            heavy = [f"{browsers.PREFIX}/lessons/{it.id}" for it in agent.lessons.list()]
            yield Site(http, agent, first_view, discover(http, heavy))


def compare(name: str, small: Site, large: Site, views: int, *, each: bool) -> Iterator[Figure]:
    ratios = {}
    for kind in large.pages:
        # The small store may lack a kind, such as a further page, and then the first page or the nearest stands in.
        first = kind if kind in small.pages else re.sub(r"\b(?:after|found)\b&?", "", kind).rstrip("?&")
        [like] = get_close_matches(first, small.pages, 1, 0)
        turns = [(small.time(like), large.time(kind)) for _ in range(views)]
        before, after = (max(map(median, zip(*times, strict=True))) for times in zip(*turns, strict=True))
        ratios[kind] = after / before
        if each or kind == browsers.PREFIX:
            measured = f"{ratios[kind]:.1f}× the small store's ({1e3 * after:.0f} ms against {1e3 * before:.0f} ms)"
            yield Figure(f"the page `{kind}`, {name}", measured)
    worst = max(ratios, key=ratios.__getitem__)
    measured = f"{ratios[worst]:.1f}× (`{worst}`)"
    yield Figure(f"the worst of {len(ratios)} kinds of page, {name}", measured)
    measured = f"{large.first_view:.2f} s, against {small.first_view:.2f} s"
    yield Figure(f"the overview's first view after a restart, {name}", measured)


def figures(
    data: Path | None = None, *, sizes: Sequence[int] = (1_000, 100_000), views: int = 3, each: bool = False
) -> Iterator[Figure]:
    """It needs no data set."""
    with TemporaryDirectory() as folder, ExitStack() as opened:
        small, large = (opened.enter_context(site(Path(folder, f"{size}.db"), size)) for size in sizes)
        yield from compare("SQLite", small, large, views, each=each)
    with (
        postgres.cluster(**postgres.QUICK) as server,
        closing(postgres.Databases(server.url)) as made,
        ExitStack() as opened,
    ):
        small, large = (opened.enter_context(site(opened.enter_context(made.scratch()), size)) for size in sizes)
        yield from compare("PostgreSQL", small, large, views, each=each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, nargs=2, default=(1_000, 100_000), help="in the two stores")
    parser.add_argument("--views", type=int, default=3, help="of each page")
    given = parser.parse_args()
    print_table(figures(sizes=given.episodes, views=given.views, each=True))


if __name__ == "__main__":
    main()
