"""What the next page says about a form that worked.

A cookie carries it there. An erasure cannot reach a browser, so the cookie names records and never holds their words.
"""

import re
from typing import Literal
from urllib.parse import parse_qsl, urlencode

from fastapi import Request, Response

from hardwon.server.dashboard.formats import clipped
from hardwon.server.dashboard.visits import Visit
from hardwon.server.http import browsers

Tone = Literal["good", "warn", "bad"]
_COOKIE = "hardwon_notice"
_SECONDS = 60
_LONGEST = 600
_QUOTE = re.compile(r"\{(\w{1,40})\}", re.ASCII)


def quote(id: str) -> str:
    """Stands in a notice for a lesson's text, an episode's reply or a call's error."""
    return f"{{{id}}}"


def leave(request: Request, response: Response, text: str, **about: str | None) -> None:
    said = urlencode({"text": clipped(text, _LONGEST)} | {name: value or "" for name, value in about.items()})
    browsers.set_cookie(request, response, _COOKIE, said, _SECONDS)


def left(request: Request) -> dict[str, str]:
    """What was left, if this request is for a whole page."""
    return {} if "hx-request" in request.headers else dict(parse_qsl(request.cookies.get(_COOKIE, "")))


def with_quotes(visit: Visit) -> dict[str, str]:
    notice = left(visit.request)
    if not (ids := _QUOTE.findall(notice.get("text", ""))):
        return notice
    said = {it.id: it.text for it in visit.listings.lessons_named(ids)}
    said |= {it.id: it.reply or "" for it in visit.listings.episodes_named(ids)}
    said |= {it.id: it.error or "" for it in visit.listings.approvals_named(ids)}
    return notice | {"text": _QUOTE.sub(lambda it: f"“{clipped(said.get(it[1]) or '…', 300)}”", notice["text"])}


def clear(response: Response) -> None:
    response.delete_cookie(_COOKIE, browsers.PREFIX)
