"""The quick refusals: rate, body size, nesting and long requests."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

from starlette.requests import Request

from hardwon.server.http.refusals import Refusal

MAX_NESTING = 64
MAX_BATCH = 1_000
MAX_JOBS = 4
_jobs: dict[str | None, threading.Semaphore] = {}
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class RateLimit:
    """A bucket for each key, which holds one second of requests."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, key: str) -> None:
        moment = time.monotonic()
        left, then = self._buckets.get(key, (self._per_second, moment))
        left = min(self._per_second, left + (moment - then) * self._per_second)
        if left < 1:
            message = f"This key has passed its limit of {self._per_second:,} requests a second."
            raise Refusal(429, "TooManyRequests", message, {"Retry-After": "1"})
        self._buckets[key] = (left - 1, moment)


@contextmanager
def long_job(tenant: str | None = None) -> Iterator[None]:
    """So that replays, trials and the like cannot take every thread. With `tenant`, counted among its own alone."""
    jobs = _jobs.setdefault(tenant, threading.Semaphore(MAX_JOBS))
    if not jobs.acquire(blocking=False):
        message = f"The server is running {MAX_JOBS} long requests. Try again when one has ended."
        raise Refusal(429, "TooManyRequests", message, {"Retry-After": "10"})
    try:
        yield
    finally:
        jobs.release()


async def read_body(request: Request, limit: int) -> bytes:
    too_large = Refusal(413, "TooLarge", f"The body is over the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def refuse_deep_nesting(body: bytes) -> None:
    if body.count(b"[") + body.count(b"{") > MAX_NESTING:
        brackets = _STRING.sub(b"", body).translate(None, _NOT_BRACKETS)
        if any(depth > MAX_NESTING for depth in accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)):
            raise Refusal(422, "InputError", f"The body is nested more than {MAX_NESTING} deep.")
