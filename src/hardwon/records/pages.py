"""A page of a list. REST, GraphQL, the dashboard and the HTTP client all page this way."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """Pass `next` as `after` for the following page. It is null on the last."""

    items: list[T]
    next: str | None


@dataclass(frozen=True)
class SearchPage(Page[T]):
    cut_short: bool = False
    """The search stopped before the page was full."""


@dataclass(frozen=True, slots=True)
class Paging:
    after: str | None = None
    """The `next` of the page before."""
    size: int = 30
    examine: int = 1_000
    """The most rows that a search looks at for one page."""


def page_of(items: Iterable[T], size: int, cursor: Callable[[T], str | None]) -> Page[T]:
    """Take items that already start after the page before. One more than `size` shows that the list goes on."""
    taken = list(islice(items, size + 1))
    return Page(taken[:size], cursor(taken[size - 1]) if len(taken) > size else None)
