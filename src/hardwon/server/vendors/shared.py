"""What Dakera's and Papr's surfaces share: whose a request is, and the manner of their bodies."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict, model_validator
from starlette.requests import HTTPConnection

from hardwon.api.internal.access import Access
from hardwon.records.errors import InputError
from hardwon.server.http.access import access_of
from hardwon.server.http.refusals import Refusal

_OURS = "hardwon."
_PROXY = re.compile(r"/v1/(chat|models)(/|$)")
_DAKERA = re.compile(
    r"/v1/(memories|agents|sessions|feedback/health|memory/(store|recall|forget|feedback|importance|get|update))(/|$)"
)
_PAPR = re.compile(r"/v1/(user|feedback|graphql|memory(?!/search$))(/|$)")


def dialect_of(request: HTTPConnection) -> Literal["dakera", "papr"] | None:
    """By the path where only one of them has it, and otherwise by the header that carries the key."""
    path = request.scope["path"]
    if not path.startswith("/v1/") or _PROXY.match(path):
        return None
    if _DAKERA.match(path):
        return "dakera"
    return "papr" if _PAPR.match(path) or "x-api-key" in request.headers else "dakera"


async def _access(request: Request) -> Access:
    return access_of(request)


async def _writing(request: Request) -> Access:
    access = access_of(request)
    access.require("agent")
    return access


Reading = Annotated[Access, Depends(_access)]
Writing = Annotated[Access, Depends(_writing)]
"""Refuses a read key before the body is looked at."""


class Body(BaseModel):
    """Unknown fields are ignored, and null stands for a field that was left out."""

    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, sent: object) -> object:
        return {key: value for key, value in sent.items() if value is not None} if isinstance(sent, dict) else sent


def require_size(content: str, limit: int) -> str:
    if (size := len(content.encode(errors="replace"))) > limit:
        raise Refusal(413, "TooLarge", f"content has {size:,} bytes; the limit is {limit:,}.")
    return content


def require_theirs(metadata: Mapping[str, Any]) -> dict[str, Any]:
    if any(key.startswith(_OURS) for key in metadata):
        raise InputError(f"metadata: keys that start with {_OURS!r} are reserved. Rename them.")
    return dict(metadata)


def theirs(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """A memory's metadata without the keys that we keep in it."""
    return {key: value for key, value in metadata.items() if not key.startswith(_OURS)}


def ours(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key.startswith(_OURS)}
