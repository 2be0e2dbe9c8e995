"""The chat proxy: OpenAI's chat completions, passed to the operator's upstream with the loop around them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, Request, Response

from hardwon.server.http.access import access_of
from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface
from hardwon.server.proxy.learner import Background, Learner
from hardwon.server.proxy.relay import Relay
from hardwon.server.proxy.requests import read_chat
from hardwon.server.proxy.upstream import Upstream, passed_on, read_whole

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def surface(settings: Settings) -> Surface:
    # OpenAI describes these routes, and they take any field, so they stay out of our OpenAPI file.
    router = APIRouter(include_in_schema=False)
    upstream, background = Upstream(settings.upstream, settings.upstream_key), Background()

    @router.post("/v1/chat/completions")
    async def complete_chat(request: Request) -> Response:
        chat = read_chat(access_of(request), request.headers, await request.body())
        upstream.require()
        return Relay(chat, upstream, Learner(chat, background))

    @router.get("/v1/models")
    async def list_models(request: Request) -> Response:
        """Chat programs ask for this before their first message."""
        answer = await upstream.send("GET", "models", request.headers)
        return passed_on(answer, await read_whole(answer))

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[None]:
        try:
            yield
        finally:
            await upstream.close()
            await background.finish()

    return Surface(
        router=router,
        claims=lambda request: request.scope["path"].startswith(("/v1/chat/", "/v1/models")),
        error=_error,
        lifespan=lifespan,
    )


def _error(refusal: Refusal) -> tuple[int, object]:
    status = 400 if refusal.status == 422 else refusal.status
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return status, {"error": {"message": refusal.message, "type": kind, "param": None, "code": refusal.code}}
