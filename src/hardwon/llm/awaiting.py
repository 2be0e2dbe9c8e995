"""Run long, blocking work for an async caller, who may give up on it and whose own functions may be async."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import TypeVar

from hardwon.llm.loop import run_blocking

T = TypeVar("T")
_LOOK_EVERY = 0.2
# The work mostly waits, for a model or for the caller's functions, so the loop's own few threads would not do.
_THREADS = ThreadPoolExecutor(max_workers=256, thread_name_prefix="hardwon-awaited")


@dataclass(frozen=True, slots=True)
class _Caller:
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    has_left: threading.Event = field(default_factory=threading.Event)


_caller: ContextVar[_Caller | None] = ContextVar("caller", default=None)


async def in_thread(work: Callable[[], T]) -> T:
    caller, context = _Caller(), copy_context()
    context.run(_caller.set, caller)
    try:
        return await caller.loop.run_in_executor(_THREADS, context.run, work)
    finally:
        caller.has_left.set()


def is_cancelled() -> bool:
    return bool((caller := _caller.get()) and caller.has_left.is_set())


def stop_if_cancelled() -> None:
    if is_cancelled():
        raise asyncio.CancelledError


def awaited(value: T | Awaitable[T]) -> T:
    """What a plain or an async function returned. An async caller's own run on its loop, with their connections."""
    if not inspect.isawaitable(value):
        return value
    if caller := _caller.get():
        future = asyncio.run_coroutine_threadsafe(_wait_for(value), caller.loop)
        # A loop that is left by Ctrl+C never runs again, and Python would wait for this thread.
        while not (future.done() or wait([future], _LOOK_EVERY).done):
            if not caller.loop.is_running():
                caller.has_left.set()
                future.cancel()
        return future.result()
    return run_blocking(_wait_for(value))


async def _wait_for(value: Awaitable[T]) -> T:
    # A blocking call that it makes, or a task that it starts, is its own and no part of this work.
    _caller.set(None)
    return await value
