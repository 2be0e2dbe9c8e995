"""One request to a page: who is looking, at which agent and user, and what they typed."""

import hmac
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request
from starlette.datastructures import FormData

from hardwon.api.agent import Agent
from hardwon.api.internal.access import Access
from hardwon.api.internal.listings import Listings
from hardwon.api.internal.staleness import provided_unchanged
from hardwon.records import inputs
from hardwon.records.keys import Role
from hardwon.server.http import browsers
from hardwon.server.http.access import access_of

_LONGEST_VALUE = 2_000
_BLANKS = " \t\r\n\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
_PAGING = ("after", "found")


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    access: Access
    agent: Agent
    agents: list[str]
    """Those that the key reaches and that hold anything."""
    user: str | None
    """The user whom the key or the address names."""
    form: FormData

    @property
    def all_users(self) -> bool:
        return self.access.sees_all_users and self.user is None

    @property
    def view(self) -> dict[str, Any]:
        """The scope arguments of a read."""
        return {"user": self.user, "all_users": self.all_users}

    @property
    def listings(self) -> Listings:
        return Listings(self.agent, **self.view)

    def acting_for(self, owner: str | None) -> str | None:
        """The user as whom to change a record of this owner's."""
        return self.access.key.user or owner

    def may_change(self, owner: str | None) -> bool:
        return self.access.has("operator") and self.acting_for(owner) == owner

    def asked(self, name: str) -> str | None:
        """A value in the address; None if it is missing or blank."""
        value = self.request.query_params.get(name, "")
        return inputs.text(value, name, limit=_LONGEST_VALUE) if value.strip() else None

    def here(self, path: str | None = None, /, **changes: Any) -> str:
        """This address with some values changed, or the same values on another path."""
        query = self.request.query_params
        kept = {name: [it for it in query.getlist(name) if it] for name in query if name not in _PAGING}
        path = self.request.scope["path"].removeprefix(browsers.PREFIX) if path is None else path
        return self.url(path, **kept | changes)

    def typed(self, name: str) -> str:
        """A field of the form that was sent; empty if it was not."""
        value = self.form.get(name)
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def all_typed(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(it for it in self.form.getlist(name) if isinstance(it, str)))

    def named(self, field: str) -> str | None:
        """A name that was typed into the form."""
        return tidy_name(self.typed(field))

    def user_meant(self, typed: str) -> str:
        """In a search. A program may have given a user a name with a blank at its end, and links name them exactly."""
        name = tidy_name(typed) or typed
        return typed if name != typed and self.listings.holdings(typed).total else name

    def unchanged(self, user: str | None = None) -> Agent:
        """The agent, for one action that is refused if a record that the form's page showed has changed since."""
        everyone = self.access.sees_all_users
        whose = None if everyone else user or self.user
        return provided_unchanged(self.agent, self.all_typed("seen"), whose, all_users=everyone)

    def url(self, path: str = "", /, **query: Any) -> str:
        """A page's address, for the same agent and user. None and False are left out, and a list repeats its name."""
        pairs = [
            (name, one.isoformat() if isinstance(one, datetime) else 1 if one is True else one)
            for name, value in ({"agent": self.agent.name, "user": self.user} | query).items()
            for one in (value if isinstance(value, list | tuple) else [value])
            if one is not None and one is not False
        ]
        return f"{browsers.PREFIX}{path}?{urlencode(pairs)}".removesuffix("?")


def tidy_name(typed: str | None) -> str | None:
    """Without the blanks and unseen characters that come along when a name is typed or pasted."""
    return (typed or "").strip(_BLANKS) or None


async def _form(request: Request) -> AsyncIterator[FormData]:
    """Closing it deletes the temporary file of an upload."""
    async with request.form() as form:
        yield form


_Form = Annotated[FormData, Depends(_form)]


async def require_form_token(request: Request, form: _Form) -> None:
    """A key in a header needs none: a browser never adds that by itself."""
    if request.method not in ("GET", "HEAD") and request.state.by_cookie:
        sent = request.headers.get("x-form-token") or str(form.get("token"))
        if not hmac.compare_digest(sent.encode(errors="replace"), browsers.form_token(request).encode()):
            raise browsers.forged()


def _visit(role: Role, *, of_all_users: bool = False) -> Any:
    def visit(request: Request, form: _Form, agent: str | None = None, user: str | None = None) -> Visit:
        access = access_of(request)
        agents = access.agents()
        name = agent or (agents[0] if agents and "default" not in agents else None)
        whose = inputs.optional_name(access.user(user or None), "user")
        # Kept before the role is checked, so that a refusal is shown with the navigation.
        request.state.visit = found = Visit(request, access, access.agent(name, "read"), agents, whose, form)
        access.require(role)
        if of_all_users:
            access.require_all_users()
        return found

    return Depends(visit)


AsReader = Annotated[Visit, _visit("read")]
AsAgent = Annotated[Visit, _visit("agent")]
AsOperator = Annotated[Visit, _visit("operator")]
AsOverseer = Annotated[Visit, _visit("operator", of_all_users=True)]
"""An operator whose key is not limited to one user."""
