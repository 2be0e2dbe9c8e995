"""Turn a blocking method into one to await, with the same signature."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from hardwon.llm.awaiting import in_thread

S = TypeVar("S")
R = TypeVar("R")
T = TypeVar("T")
P = ParamSpec("P")
_BATCH = 500


class Twin(Generic[S]):
    """The awaitable side of a blocking handle."""

    def __init__(self, blocking: S) -> None:
        self._blocking = blocking


class Listing(Generic[T]):
    """Use it in `async for`, which pages inside, or await it for a list."""

    def __init__(self, items: Iterator[T]) -> None:
        self._items = items

    async def __aiter__(self) -> AsyncIterator[T]:
        while batch := await asyncio.to_thread(list, islice(self._items, _BATCH)):
            for item in batch:
                yield item

    def __await__(self) -> Generator[Any, None, list[T]]:
        return asyncio.to_thread(list, self._items).__await__()


def _bound(twin: Twin[S], method: Callable[Concatenate[S, P], R]) -> Callable[P, R]:
    """By name, since the handle may be the HTTP client's."""
    found: Callable[P, R] = getattr(twin._blocking, method.__name__)
    return found


def awaitable(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[Twin[S], P], Coroutine[Any, Any, R]]:
    return converted(method, lambda result: result)


def converted(
    method: Callable[Concatenate[S, P], R], convert: Callable[[R], T]
) -> Callable[Concatenate[Twin[S], P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(twin: Twin[S], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return convert(await asyncio.to_thread(_bound(twin, method), *args, **kwargs))

    return call


def cancellable(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[Twin[S], P], Coroutine[Any, Any, R]]:
    """For a call that runs the caller's own functions, many times."""

    @wraps(method)
    async def call(twin: Twin[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await in_thread(lambda: _bound(twin, method)(*args, **kwargs))

    return call


def listing(
    method: Callable[Concatenate[S, P], Iterator[R]], convert: Callable[[R], T]
) -> Callable[Concatenate[Twin[S], P], Listing[T]]:
    @wraps(method)
    def call(twin: Twin[S], /, *args: P.args, **kwargs: P.kwargs) -> Listing[T]:
        return Listing(map(convert, _bound(twin, method)(*args, **kwargs)))

    return call
