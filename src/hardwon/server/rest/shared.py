"""What REST routes share: the caller's scope, request bodies and pages."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Generic, Protocol, TypeVar

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict

from hardwon.api.agent import Agent
from hardwon.records.errors import InputError
from hardwon.records.keys import Role
from hardwon.server.access import Access, access_of
from hardwon.server.limits import MAX_BATCH

PREFIX = "/api/v1"


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T")
R = TypeVar("R", bound=_Identified)


class Problem(BaseModel):
    code: str
    message: str


class Body(BaseModel):
    """An unknown field is refused, never ignored."""

    model_config = ConfigDict(extra="forbid")

    def given(self) -> dict[str, Any]:
        """The fields that were sent, as arguments for the library, which has the defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Why(Body):
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Caller:
    access: Access
    agent: Agent
    user: str | None

    def view(self, all_users: bool) -> dict[str, Any]:
        """The scope arguments of a read."""
        if all_users:
            self.access.require_all_users()
        return {"user": self.user, "all_users": all_users}


def _caller(role: Role) -> Any:
    async def caller(
        request: Request,
        agent: Annotated[str | None, Query(description="By default the key's agent, or else `default`.")] = None,
        user: Annotated[str | None, Query(description="By default the key's user, or else agent-wide.")] = None,
    ) -> Caller:
        access = access_of(request)
        found = Caller(access, access.agent(agent, role), access.user(user))
        _refuse_unknown_parameters(request)
        return found

    return Depends(caller)


def _refuse_unknown_parameters(request: Request) -> None:
    """A misspelt `user` would otherwise make a private write agent-wide."""
    known = {"agent", "user", *(field.alias for field in request.scope["route"].dependant.query_params)}
    if unknown := sorted(request.query_params.keys() - known):
        raise InputError(f"{unknown[0]!r:.60} is not a parameter of this route. It takes: {', '.join(sorted(known))}.")


AsReader = Annotated[Caller, _caller("read")]
AsAgent = Annotated[Caller, _caller("agent")]
AsOperator = Annotated[Caller, _caller("operator")]
AllUsers = Annotated[bool, Query(description="Read across users. Needs an operator's key.")]
After = Annotated[str | None, Query(description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_BATCH)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None
    """Pass it as `after` for the following page; null on the last."""


def page_in(records: Iterable[R], after: str | None, limit: int, *, newest_first: bool = False) -> dict[str, Any]:
    """Take all the records, in the order of their ids."""
    return page_of((it for it in records if after is None or (it.id < after if newest_first else it.id > after)), limit)


def page_of(records: Iterable[R], limit: int) -> dict[str, Any]:
    """Take records that already start after the cursor."""
    items = list(islice(records, limit + 1))
    return {"items": items[:limit], "next": items[limit - 1].id if len(items) > limit else None}
