"""Papr's envelope, and whose records a request is about."""

from collections.abc import Mapping
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError, model_validator

from hardwon.api.internal.access import Access
from hardwon.api.internal.papr.users import Users
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.papr import USER_FIELDS
from hardwon.server.vendors.shared import Body

Json = dict[str, Any]
B = TypeVar("B", bound=Body)

OWN_USER = "usr_own"
"""The `user_id` of the key's own user: the one it is limited to or, failing that, the agent as a whole."""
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


def named_user(access: Access, body: ForUser, metadata: Mapping[str, Any] | None = None) -> str | None:
    """The user that a request names, if it names one."""
    sent = body.model_dump(include=set(USER_FIELDS), exclude_none=True)
    given = {field: inputs.optional_name(sent.get(field, (metadata or {}).get(field)), field) for field in USER_FIELDS}
    if (user_id := given["user_id"]) is not None:
        return None if user_id == OWN_USER else Users(access).get(user_id).user
    return given["external_user_id"] and access.user(given["external_user_id"])
