"""MCP over HTTP. There are no sessions: each call's scope and role come from its own key and address."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response
from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.types import INTERNAL_ERROR, INVALID_REQUEST
from starlette.types import Receive, Scope, Send

from hardwon.api.internal.agents import untrusted
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotAllowedError
from hardwon.server.http.access import access_of
from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface
from hardwon.server.mcp.protocol import mcp_server
from hardwon.server.mcp.tools import Caller

_PATH = "/mcp"
_LOOPBACK = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


def surface(settings: Settings) -> Surface:
    manager = StreamableHTTPSessionManager(
        mcp_server(_caller_of), json_response=True, stateless=True, max_request_body_size=settings.max_body_bytes
    )
    router = APIRouter(include_in_schema=False)

    class Managed(Response):
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            await manager.handle_request(scope, receive, send)

    @router.post(_PATH)
    async def mcp(request: Request) -> Response:
        _require_own_origin(request)
        # A misspelt `user` would otherwise make private memories agent-wide.
        if unknown := sorted(request.query_params.keys() - {"agent", "user"}):
            raise InputError(f"{unknown[0]!r:.60} is not a parameter of {_PATH}. It takes: agent, user.")
        access, named = access_of(request), request.query_params
        user = access.user(inputs.optional_name(named.get("user"), "user"))
        # Whatever the key's role, it is a model that relays the words, so a rule for everyone waits for a person.
        agent = untrusted(access.agent(named.get("agent"), "read"))
        request.state.caller = Caller(agent, user, may_write=access.has("agent"))
        return Managed()

    return Surface(
        router=router,
        claims=lambda request: request.scope["path"].rstrip("/") == _PATH,
        error=_error,
        lifespan=manager.run,
    )


def _require_own_origin(request: Request) -> None:
    """A page can point its own name at this address, but cannot then show a certificate for it."""
    origin = request.headers.get("origin")
    if origin not in (None, f"https://{request.headers.get('host')}") and not _LOOPBACK.fullmatch(origin or ""):
        raise NotAllowedError("MCP does not answer a web page of another origin.")


def _caller_of(context: ServerRequestContext[Any, Any]) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.state.caller
    return caller


def _error(refusal: Refusal) -> tuple[int, object]:
    code = INVALID_REQUEST if refusal.status < 500 else INTERNAL_ERROR
    error = {"code": code, "message": refusal.message, "data": {"code": refusal.code}}
    return refusal.status, {"jsonrpc": "2.0", "id": None, "error": error}
