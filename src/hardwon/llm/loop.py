"""Run coroutines for synchronous callers, on one event loop of our own."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from hardwon.records.errors import ModelError

T = TypeVar("T")

CLEAN_UP_SECONDS = 2.0

# Keyed by process id, because a forked child inherits the loop without the thread that runs it.
_loops: dict[int, tuple[asyncio.AbstractEventLoop, threading.Thread]] = {}
_starting = threading.Lock()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine from any thread, even one with a running event loop. Ctrl+C cancels it."""
    loop, thread = _shared_loop()
    if thread is threading.current_thread():
        coroutine.close()
        raise ModelError(
            "A blocking model call inside an async tool would wait for itself. "
            "Make the tool a plain def, or make the call through asyncio.to_thread."
        )
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await coroutine
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(watched(), loop)
    try:
        return future.result()
    finally:
        if future.cancel():
            # Let it close its connection and record what it did before the process exits.
            ended.wait(CLEAN_UP_SECONDS)


def _shared_loop() -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    with _starting:
        if os.getpid() not in _loops:
            loop = asyncio.new_event_loop()
            thread = threading.Thread(target=_serve, args=(loop,), name="hardwon-models", daemon=True)
            thread.start()
            _loops[os.getpid()] = loop, thread
        return _loops[os.getpid()]


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio stops the loop when a task raises one of these. They belong to that task's caller alone.
        with suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()
