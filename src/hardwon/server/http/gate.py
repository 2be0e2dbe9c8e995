"""What every request passes first: its key and the limits. So a route added later is closed by default."""

import json
import time
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from anyio import to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hardwon.api.hardwon import Hardwon
from hardwon.api.internal.access import Access
from hardwon.api.internal.sign_ins import SignIns
from hardwon.records.errors import HardwonError
from hardwon.server.http import browsers, idempotency, limits
from hardwon.server.http.failures import log_failure
from hardwon.server.http.metrics import Metrics, route_of
from hardwon.server.http.refusals import Refusal, refusal_of
from hardwon.server.http.surfaces import Settings, Surface

PUBLIC = frozenset({"/", "/health", "/health/live", "/health/ready", "/openapi.json"})
OTLP = "/v1/traces"
_SMALL_BODY = 2**16


def refuse(surfaces: Sequence[Surface], request: Request, error: Exception) -> Response:
    """In the error shape of the first surface that claims the request."""
    refusal = refusal_of(error)
    if refusal.status >= 500 and refusal.status != HTTPStatus.NOT_IMPLEMENTED:
        log_failure(f"{request.method} {route_of(request.scope)} failed", error)
    surface = next(surface for surface in surfaces if surface.claims(request))
    if surface.error_page:
        return surface.error_page(request, refusal)
    status, body = surface.error(refusal)
    return Response(json.dumps(body), status, refusal.headers, "application/json")


def _replaying(request: Request, body: bytes) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


async def _refuse_deep_nesting(body: bytes) -> None:
    if len(body) < _SMALL_BODY:
        limits.refuse_deep_nesting(body)
    else:
        await to_thread.run_sync(limits.refuse_deep_nesting, body)


class Gate:
    def __init__(
        self, app: ASGIApp, hardwon: Hardwon, settings: Settings, surfaces: Sequence[Surface], metrics: Metrics
    ) -> None:
        self._app, self._sign_ins, self._settings = app, SignIns(hardwon), settings
        self._surfaces, self._metrics = surfaces, metrics
        self._rate = limits.RateLimit(settings.requests_per_second)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            await self._pass_socket(scope, receive, send)
        if scope["type"] != "http":
            return
        request, started, status = Request(scope, receive), time.perf_counter(), 0
        if browsers.is_dashboard(request):
            send = browsers.confined(send)

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._pass(request, watch)
        except ClientDisconnect:
            return
        except Exception as error:  # noqa: BLE001  (whatever fails, the caller gets an answer in its own shape)
            if status:
                log_failure(f"The answer to {route_of(scope)} broke off", error)
            else:
                await refuse(self._surfaces, request, error)(scope, receive, watch)
        self._metrics.observe(scope, status, time.perf_counter() - started)

    async def _pass(self, request: Request, send: Send) -> None:
        path = request.scope["path"]
        if path in PUBLIC and request.method in ("GET", "HEAD"):
            await self._app(request.scope, request.receive, send)
            return
        from_browser = browsers.is_dashboard(request)
        if from_browser:
            browsers.require_same_site(request)
        if browsers.is_open(request.method, path):
            body = await limits.read_body(request, _SMALL_BODY)
            await self._app(request.scope, _replaying(request, body), send)
            return
        access = request.state.access = await self._access(request)
        self._rate.take(access.key.id)
        body = await limits.read_body(request, self._settings.max_body_bytes)
        receive = _replaying(request, body)
        # Traces may be binary, and their reader has its own limit on nesting.
        if from_browser or path == OTLP:
            await self._app(request.scope, receive, send)
            return
        await _refuse_deep_nesting(body)
        if "idempotency-key" in request.headers and request.method != "GET" and path.startswith("/api/"):
            await idempotency.run_once(self._app, request, body, access, receive, send)
        else:
            await self._app(request.scope, receive, send)

    async def _pass_socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A socket may stay open for hours, so the key is looked up again for each message."""
        request = Request({**scope, "type": "http", "method": "GET"})

        async def checked() -> Message:
            if (message := await receive())["type"] == "websocket.receive":
                await self._access(request)
                await _refuse_deep_nesting((message.get("text") or "").encode())
            return message

        try:
            access = await self._access(request)
            self._rate.take(access.key.id)
            if not scope["path"].startswith("/api/"):
                raise Refusal(405, "UnknownMethod", "This route takes no WebSocket.")
        except HardwonError as error:
            await refuse(self._surfaces, request, error)(scope, receive, send)
        else:
            await self._app({**scope, "state": {"access": access}}, checked, send)

    async def _access(self, request: Request) -> Access:
        if self._sign_ins.may_block:
            return await to_thread.run_sync(self._authenticate, request)
        return self._authenticate(request)

    def _authenticate(self, request: Request) -> Access:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        secret = request.headers.get("x-api-key") or (bearer.strip() if scheme.lower() == "bearer" else "")
        if scheme.lower() == "basic" and request.scope["path"] == OTLP:
            # An exporter sends what its URL holds in this way, so one variable can give both address and key.
            with suppress(ValueError):
                secret = b64decode(bearer).decode().rpartition(":")[2]
        challenge = {"WWW-Authenticate": "Bearer"}
        request.state.by_cookie = not secret and browsers.is_dashboard(request)
        if request.state.by_cookie:
            if access := self._sign_ins.by_cookie(request.cookies.get(browsers.COOKIE, "")):
                return access
            raise Refusal(401, "MissingKey", "You are not signed in, or no longer.", challenge)
        if not secret:
            message = "Send a key as `Authorization: Bearer KEY`. `hardwon keys create NAME` makes one."
            raise Refusal(401, "MissingKey", message, challenge)
        if access := self._sign_ins.by_key(secret):
            return access
        raise Refusal(401, "InvalidKey", "The key is unknown, or has been revoked.", challenge)
