"""What a protocol gives the server, and the operator's settings."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from fastapi import APIRouter
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from hardwon.server.http.refusals import Refusal


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    upstream: str | None = None
    """The base URL of the provider behind the proxy."""
    upstream_key: str | None = None
    max_body_bytes: int = 8 * 2**20
    requests_per_second: int = 1_000
    """For each key, on each server."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Surface:
    router: APIRouter
    claims: Callable[[HTTPConnection], bool]
    """Whether a request, even one for an unknown route, is in this surface's protocol."""
    error: Callable[[Refusal], tuple[int, object]] = lambda refusal: (refusal.status, refusal.message)
    """The status and JSON body of a refusal."""
    error_page: Callable[[Request, Refusal], Response] | None = None
    """In place of `error`, for a surface that people read."""
    lifespan: Callable[[], AbstractAsyncContextManager[object]] | None = None
