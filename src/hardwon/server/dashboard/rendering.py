"""Answer with a page, with the page again after a form's error, or with a refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from hardwon.api.internal.check_wording import check_in_words
from hardwon.api.internal.staleness import state_of
from hardwon.records.episodes import stopped_by
from hardwon.records.errors import ConflictError, InputError, ModelError, NotAllowedError
from hardwon.server.dashboard import notices
from hardwon.server.dashboard.assets import static
from hardwon.server.dashboard.formats import FILTERS, has_lapsed, is_project
from hardwon.server.dashboard.notices import Tone
from hardwon.server.dashboard.visits import Visit
from hardwon.server.http import browsers
from hardwon.server.http.refusals import Refusal, refusal_of

_HEADINGS = {
    401: "Please sign in",
    403: "That is not allowed",
    404: "There is nothing here",
    409: "Something has changed",
    429: "The server is busy",
}

templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= FILTERS | {"check_in_words": check_in_words, "state": state_of, "stopped_by": stopped_by}
templates.tests |= {"lapsed": has_lapsed, "project": is_project}
templates.globals["static"] = static


@dataclass(frozen=True, slots=True)
class Mistake:
    """Why the form that was just sent did nothing."""

    action: str
    """The form's path, which tells it from the others on its page."""
    message: str


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """A page, or a part of one for htmx."""
    shell: dict[str, Any] = {
        "visit": getattr(request.state, "visit", None),
        "mistake": getattr(request.state, "mistake", None),
        "token": browsers.form_token(request),
        "notice": {},
    }
    response = HTMLResponse(templates.get_template(template).render(shell | values), status)
    if values.get("notice"):
        notices.clear(response)
    return response


def page(visit: Visit, template: str, /, **values: Any) -> Response:
    """Records among the values lose what this key may not see."""
    return render(visit.request, template, notice=notices.with_quotes(visit), **visit.access.shown(values))


def done(
    request: Request,
    url: str,
    notice: str = "",
    *,
    undo: str | None = None,
    chat: str | None = None,
    tone: Tone = "good",
) -> Response:
    """Go on to a page, which says the notice once. `undo` is the id of a change to offer to take back.

    `chat` is the id of an episode whose chat in the playground to link to.
    Anything that a user may have written goes into the notice through `notices.quote`.
    """
    response = RedirectResponse(url, 303)
    if notice:
        notices.leave(request, response, notice, tone=tone, undo=undo, chat=chat)
    return response


def attempt(visit: Visit, act: Callable[[], Response], again: Callable[[], Response]) -> Response:
    """Act on a form. After an error that may pass or be mended, show its page again, with all that they typed."""
    try:
        return act()
    except (InputError, ConflictError, ModelError, NotAllowedError, Refusal) as error:
        refusal = refusal_of(error)
    visit.request.state.mistake = Mistake(visit.request.scope["path"], refusal.message)
    response = again()
    response.status_code = refusal.status
    return response


def error_page(request: Request, refusal: Refusal) -> Response:
    if refusal.status == 401 and request.method == "GET" and browsers.wants_page(request):
        here = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(
            browsers.SIGN_IN + ("" if here == browsers.PREFIX else f"?{urlencode({'next': here})}"), 303
        )
    heading = _HEADINGS.get(refusal.status, "That did not work")
    template = "error_part.html" if "hx-request" in request.headers else "error.html"
    response = render(request, template, refusal.status, heading=heading, refusal=refusal)
    response.headers.update(refusal.headers)
    return response
