"""Why a request was refused, before it is put in a surface's own error shape."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from hardwon.records import errors

_STATUSES: dict[type[Exception], int] = {
    errors.InputError: 422,
    errors.NotFoundError: 404,
    errors.NotAllowedError: 403,
    errors.ConflictError: 409,
    errors.EmbedderChangedError: 409,
    errors.MissingExtraError: 501,
    errors.SandboxError: 501,
    errors.ModelError: 502,
}
_SEE_LOG = "The server failed. Its log has the details."
_STORE_IS_AWAY = "The database is busy or out of reach. Try again; the server's log has the details."


@dataclass(eq=False)
class Refusal(errors.HardwonError):
    status: int
    code: str
    """For programs: the name of the library's error, or one such as "MissingKey" that only a server has."""
    message: str
    headers: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.message


def refusal_of(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, errors.StoreError):
        # Its message names the database's host or file.
        return Refusal(503, "StoreError", _STORE_IS_AWAY, {"Retry-After": "1"})
    if isinstance(error, errors.HardwonError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        # The server's own faults may name its files.
        message = _SEE_LOG if status == 500 and os.sep in str(error) else str(error)
        return Refusal(status, type(error).__name__, message)
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return Refusal(422, "InputError", "body: send JSON, with the header `Content-Type: application/json`.")
        faults = [f"{_field(fault)}: {fault['msg']}" for fault in error.errors()[:5]]
        return Refusal(422, "InputError", "; ".join(faults) + ".")
    if isinstance(error, HTTPException):
        code = {404: "UnknownRoute", 405: "UnknownMethod"}.get(error.status_code, "InputError")
        return Refusal(error.status_code, code, f"{error.detail}.", error.headers or {})
    return Refusal(500, "ServerError", _SEE_LOG)


def _field(fault: Mapping[str, object]) -> str:
    place, *path = fault["loc"] if isinstance(fault["loc"], tuple | list) else ["body"]
    return str(place) if not path or fault["type"] == "json_invalid" else ".".join(map(str, path))[:200]
