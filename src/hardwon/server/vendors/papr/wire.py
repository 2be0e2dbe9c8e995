"""Papr's envelope, and whose records a request is about."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError, model_validator

from hardwon.agent_env import AgentEnv
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.identity import Scope
from hardwon.server.http.access import Access
from hardwon.server.vendors.shared import Body
from hardwon.store.tables import papr

Json = dict[str, Any]
B = TypeVar("B", bound=Body)

OWN_USER = "usr_own"
"""The `user_id` of the key's own user: the one it is limited to or, failing that, the agent as a whole."""
USER_FIELDS = ("user_id", "external_user_id")
_NARROWING = ("namespace_id", "organization_id", "search_acl")


def success(**fields: Any) -> Json:
    return {"code": 200, "status": "success", **fields}


def refuse_narrowing(sent: Mapping[str, Any]) -> None:
    """To ignore these would reach more than the caller means to."""
    for field in _NARROWING:
        if sent.get(field) is not None:
            raise InputError(f"{field} is not supported. Use a key that is limited to an agent or a user instead.")


class PaprBody(Body):
    @model_validator(mode="before")
    @classmethod
    def _not_narrowed(cls, sent: object) -> object:
        if isinstance(sent, dict):
            refuse_narrowing(sent)
        return sent


class ForUser(PaprBody):
    user_id: str | None = None
    external_user_id: str | None = None


def item_of(kind: type[B], sent: object) -> B:
    """One item of a batch, which fails alone."""
    try:
        return kind.model_validate(sent)
    except ValidationError as error:
        raise RequestValidationError([fault | {"loc": ("item", *fault["loc"])} for fault in error.errors()]) from None


@dataclass(frozen=True, slots=True)
class Account:
    """Papr has no agents: a client uses the one that its key is limited to, or else the default one."""

    access: Access
    env: AgentEnv

    @classmethod
    def of(cls, access: Access) -> "Account":
        return cls(access, access.agent(None, "read")._env)

    @property
    def reach(self) -> Scope:
        """For a call by id, which names no user."""
        user = self.access.user(None)
        return self.env.scope(user, all_users=user is None)

    def named(self, body: ForUser, metadata: Mapping[str, Any] | None = None) -> str | None:
        """The user that a request names, if it names one."""
        sent = body.model_dump(include=set(USER_FIELDS), exclude_none=True)
        given = {
            field: inputs.optional_name(sent.get(field, (metadata or {}).get(field)), field) for field in USER_FIELDS
        }
        if (user_id := given["user_id"]) is not None:
            return None if user_id == OWN_USER else self.user_with(user_id).user
        return given["external_user_id"] and self.access.user(given["external_user_id"])

    def user(self, body: ForUser, metadata: Mapping[str, Any] | None = None) -> str | None:
        """The user that a request acts for."""
        return self.access.user(self.named(body, metadata))

    def user_with(self, user_id: str) -> papr.User:
        with self.env.database.read() as connection:
            for user in papr.find_users(connection, self.reach, id=inputs.name(user_id, "user_id")):
                return user
        raise NotFoundError(f"There is no user {user_id!r}.")
