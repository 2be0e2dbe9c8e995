"""The chat proxy: the makers' chat APIs, passed to the operator's upstream with the loop around them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import APIRouter, Request, Response

from hardwon.integrations.wire import COMPLETIONS, MESSAGES, RESPONSES, Api
from hardwon.server.http.access import access_of
from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface
from hardwon.server.proxy.learner import Background, Learner
from hardwon.server.proxy.relay import Relay
from hardwon.server.proxy.requests import read_chat
from hardwon.server.proxy.upstream import Upstream, passed_on, read_whole

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ANTHROPICS_ERROR_TYPES = _ERROR_TYPES | {404: "not_found_error", 413: "request_too_large"}


def surface(settings: Settings) -> Surface:
    # Their makers describe these routes, and they take any field, so they stay out of our OpenAPI file.
    router = APIRouter(include_in_schema=False)
    upstream, background = Upstream(settings.upstream, settings.upstream_key), Background()

    def relaying(api: Api) -> Callable[[Request], Awaitable[Response]]:
        async def relay(request: Request) -> Response:
            chat = read_chat(api, access_of(request), request.headers, await request.body())
            upstream.require()
            return Relay(chat, upstream, Learner(chat, background))

        return relay

    for api in (COMPLETIONS, RESPONSES, MESSAGES):
        router.post(f"/v1/{api.path}")(relaying(api))

    @router.get("/v1/models")
    async def list_models(request: Request) -> Response:
        """Chat programs ask for this before their first message."""
        answer = await upstream.send("GET", "models", request.headers)
        return passed_on(answer, await read_whole(answer))

    @router.post("/v1/messages/count_tokens")
    async def count_tokens(request: Request) -> Response:
        access_of(request).require("agent")
        answer = await upstream.send("POST", "messages/count_tokens", request.headers, await request.body())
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
        claims=lambda request: request.scope["path"].startswith(("/v1/chat/", "/v1/responses", "/v1/models")),
        error=_error,
        lifespan=lifespan,
    )


def anthropic_surface(settings: Settings) -> Surface:
    """The same routes, for the shape of their errors alone."""
    return Surface(
        router=APIRouter(),
        claims=lambda request: request.scope["path"].startswith("/v1/messages"),
        error=_anthropics_error,
    )


def _anthropics_error(refusal: Refusal) -> tuple[int, object]:
    status = 400 if refusal.status == 422 else refusal.status
    kind = _ANTHROPICS_ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
    return status, {"type": "error", "error": {"type": kind, "message": refusal.message}}


def _error(refusal: Refusal) -> tuple[int, object]:
    status = 400 if refusal.status == 422 else refusal.status
    kind = _ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return status, {"error": {"message": refusal.message, "type": kind, "param": None, "code": refusal.code}}
