"""What REST routes share: the caller's scope, request bodies and pages."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Protocol, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, BeforeValidator, ConfigDict
from starlette.requests import HTTPConnection

from hardwon.api.agent import Agent
from hardwon.api.internal.access import Access
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.keys import Role
from hardwon.records.pages import Page, page_of
from hardwon.server.http.access import access_of
from hardwon.server.http.limits import MAX_BATCH


class _Identified(Protocol):
    @property
    def id(self) -> str | None: ...


R = TypeVar("R", bound=_Identified)


def _moment(value: object) -> datetime:
    if not isinstance(value, str):
        raise ValueError("a time is text in ISO 8601, such as 2025-01-31T09:00:00Z")
    return datetime.fromisoformat(value)


Moment = Annotated[datetime, BeforeValidator(_moment)]


class Body(BaseModel):
    """An unknown field is refused, never ignored, and no value is converted from another type."""

    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, **instead: Any) -> dict[str, Any]:
        """The fields that were sent, as arguments for the library, which has the defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set} | instead


class Why(Body):
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Caller:
    access: Access
    agent: Agent
    user: str | None
    only_agent: str | None
    """The agent that the request or its key names, if either does."""

    def refuse_user(self, what: str) -> None:
        if self.user is not None:
            raise InputError(f"user: {what} concerns every user, so it takes none.")

    def view(self, all_users: bool) -> dict[str, Any]:
        """The scope arguments of a read."""
        if all_users:
            self.access.require_all_users()
        return {"user": self.user, "all_users": all_users}


def _caller(role: Role, *, of_all_users: bool = False) -> Any:
    async def caller(
        request: HTTPConnection,
        agent: Annotated[str | None, Query(description="By default the key's agent, or else `default`.")] = None,
        user: Annotated[str | None, Query(description="By default the key's user, or else agent-wide.")] = None,
    ) -> Caller:
        access = access_of(request)
        if of_all_users:
            access.require_all_users()
        whose = inputs.optional_name(access.user(user), "user")
        return Caller(access, access.agent(agent, role), whose, agent or access.key.agent)

    return Depends(caller)


AsReader = Annotated[Caller, _caller("read")]
AsAgent = Annotated[Caller, _caller("agent")]
AsOperator = Annotated[Caller, _caller("operator")]
AsOverseer = Annotated[Caller, _caller("operator", of_all_users=True)]
"""An operator whose key is not limited to one user."""
AllUsers = Annotated[bool, Query(description="Read across users. Needs an operator's key.")]
After = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_BATCH)]


def page_in(records: Iterable[R], after: str | None, limit: int, *, newest_first: bool = False) -> Page[R]:
    """Take all the records."""
    by_id = {it.id: it for it in records if it.id}
    later = (id for id in by_id if after is None or (id < after if newest_first else id > after))
    return first_page((by_id[id] for id in sorted(later, reverse=newest_first)), limit)


def first_page(records: Iterable[R], limit: int) -> Page[R]:
    """Take records that already start after the cursor."""
    return page_of(records, limit, lambda it: it.id)
