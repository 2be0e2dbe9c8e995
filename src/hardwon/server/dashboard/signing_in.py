"""Sign in with a key or a link, and sign out."""

from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response

from hardwon.api.hardwon import Hardwon
from hardwon.api.internal.sign_ins import SignIns
from hardwon.records.keys import Key
from hardwon.server.dashboard import notices
from hardwon.server.dashboard.rendering import done, render
from hardwon.server.http import browsers
from hardwon.server.http.access import access_of

router = APIRouter()
SIGN_IN_LASTS = timedelta(days=7)
LINK_LASTS = timedelta(minutes=15)
_Field = Annotated[str, Form()]


def sign_in_link(
    hardwon: Hardwon, key: Key, url: str, *, first: str | None = None, lasts: timedelta = LINK_LASTS
) -> str:
    """A link that signs one browser in as this key, once. `url` is the server's, and `first` the page to show."""
    code = SignIns(hardwon).new_code(key, lasts)
    query = f"?{urlencode({'next': first})}" if first else ""
    # A browser sends what follows the # to no server, so it reaches no log.
    return f"{url.rstrip('/')}{browsers.SIGN_IN}{query}#{code}"


def door(hardwon: Hardwon) -> APIRouter:
    """The routes that need no key."""
    routes, sign_ins = APIRouter(), SignIns(hardwon)

    def form(request: Request, next: str, problem: str | None = None) -> Response:
        values = {"next": next, "problem": problem, "has_keys": sign_ins.has_keys(), "notice": notices.left(request)}
        return render(request, "sign_in.html", 401 if problem else 200, **values)

    @routes.get("/sign-in")
    def sign_in_page(request: Request, next: str = "") -> Response:
        return form(request, next)

    @routes.post("/sign-in")
    def sign_in(request: Request, key: _Field = "", code: _Field = "", next: _Field = "") -> Response:
        if not (cookie := sign_ins.begin(key.strip(), code, SIGN_IN_LASTS)):
            stale = "That link has been used, or has lapsed. Sign in with a key."
            return form(request, next, stale if code else "That key is unknown, or has been revoked.")
        response = done(
            request, next if next.startswith((f"{browsers.PREFIX}/", f"{browsers.PREFIX}?")) else browsers.PREFIX
        )
        browsers.set_cookie(request, response, browsers.COOKIE, cookie, int(SIGN_IN_LASTS.total_seconds()))
        return response

    return routes


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    SignIns(access_of(request).hardwon).end(request.cookies.get(browsers.COOKIE, ""))
    response = done(request, browsers.SIGN_IN, "You have signed out.")
    response.delete_cookie(browsers.COOKIE, browsers.PREFIX)
    return response
