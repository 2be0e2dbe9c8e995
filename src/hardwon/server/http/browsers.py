"""What the gate asks of a browser: its cookie, where a form came from, and the headers that confine a page."""

import hmac

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import Message, Send

from hardwon.server.http.refusals import Refusal

PREFIX = "/dashboard"
SIGN_IN, STATIC = f"{PREFIX}/sign-in", f"{PREFIX}/static/"
COOKIE = "hardwon_sign_in"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


def is_dashboard(request: HTTPConnection) -> bool:
    """Only there does the cookie count."""
    return f"{request.scope['path']}/".startswith(f"{PREFIX}/")


def is_open(method: str, path: str) -> bool:
    """All that a browser gets before it has signed in."""
    return (path == SIGN_IN and method in ("GET", "POST")) or (path.startswith(STATIC) and method == "GET")


def wants_page(request: HTTPConnection) -> bool:
    return "text/html" in request.headers.get("accept", "") and "hx-request" not in request.headers


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    """For the dashboard alone, out of scripts' reach, and over TLS only if the request came that way."""
    response.set_cookie(name, value, seconds, path=PREFIX, secure=request.url.scheme == "https", httponly=True)


def forged() -> Refusal:
    return Refusal(403, "ForgedForm", "That form was out of date, or came from another site. Nothing was changed.")


def require_same_site(request: Request) -> None:
    """A browser says where a form came from, and a page cannot make it lie."""
    if request.method in ("GET", "HEAD"):
        return
    if site := request.headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("origin")
        ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not ours:
        raise forged()


def form_token(request: HTTPConnection) -> str:
    """Every server works out the same one, and no other site can."""
    return hmac.new(request.cookies.get(COOKIE, "").encode(errors="replace"), b"form", "sha256").hexdigest()


def confined(send: Send) -> Send:
    async def with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            given = dict(message["headers"])
            message["headers"] = [*message["headers"], *(it for it in _HEADERS.items() if it[0] not in given)]
        await send(message)

    return with_headers
