"""Sign in with a key or a link, and sign out."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from hardwon.api.hardwon import Hardwon
from hardwon.records.keys import Key
from hardwon.server.dashboard import notices
from hardwon.server.dashboard.rendering import done, render
from hardwon.server.http import browsers
from hardwon.server.http.access import access_of
from hardwon.store.tables import keys, sign_ins

router = APIRouter()
SIGN_IN_LASTS = timedelta(days=7)
LINK_LASTS = timedelta(minutes=15)
_Field = Annotated[str, Form()]


def sign_in_link(hardwon: Hardwon, key: Key, url: str, *, lasts: timedelta = LINK_LASTS) -> str:
    """A link that signs one browser in as this key, once. `url` is the server's."""
    with hardwon._database.write() as connection:
        code = sign_ins.begin(connection, key, "link", lasts)
    # A browser sends what follows the # to no server, so it reaches no log.
    return f"{url.rstrip('/')}{browsers.SIGN_IN}#{code}"


def door(hardwon: Hardwon) -> APIRouter:
    """The routes that need no key."""
    routes, database = APIRouter(), hardwon._database

    def form(request: Request, next: str, problem: str | None = None) -> Response:
        with database.read() as connection:
            has_keys = keys.any_valid(connection)
        values = {"next": next, "problem": problem, "has_keys": has_keys, "notice": notices.left(request)}
        return render(request, "sign_in.html", 401 if problem else 200, **values)

    def admit(secret: str, code: str) -> str | None:
        with database.read() as connection:
            key = sign_ins.find_valid(connection, code, "link") if code else keys.find_valid(connection, secret)
        if key is None:
            return None
        with database.within(key.tenant).write() as connection:
            if code and not sign_ins.end(connection, code):
                return None
            return sign_ins.begin(connection, key, "cookie", SIGN_IN_LASTS)

    @routes.get("/sign-in")
    def sign_in_page(request: Request, next: str = "") -> Response:
        return form(request, next)

    @routes.post("/sign-in")
    def sign_in(request: Request, key: _Field = "", code: _Field = "", next: _Field = "") -> Response:
        if not (cookie := admit(key.strip(), code)):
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
    with access_of(request).hardwon._database.write() as connection:
        sign_ins.end(connection, request.cookies.get(browsers.COOKIE, ""))
    response = done(request, browsers.SIGN_IN, "You have signed out.")
    response.delete_cookie(browsers.COOKIE, browsers.PREFIX)
    return response
