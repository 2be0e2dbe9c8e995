"""Dakera's API, for its unmodified SDKs."""

from functools import cache

from fastapi import APIRouter

from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface
from hardwon.server.vendors.dakera import feedback, memories, recall, sessions
from hardwon.server.vendors.dakera.wire import Missing
from hardwon.server.vendors.shared import dialect_of

_BY_CAUSE = {
    "MissingKey": "AUTHENTICATION_REQUIRED",
    "UnknownRoute": "ROUTE_NOT_FOUND",
}
_BY_STATUS = {
    400: "INVALID_REQUEST",
    401: "INVALID_API_KEY",
    403: "INSUFFICIENT_SCOPE",
    404: "VECTOR_NOT_FOUND",
    405: "METHOD_NOT_ALLOWED",
    409: "CONFLICT",
    413: "PAYLOAD_TOO_LARGE",
    429: "RATE_LIMIT_EXCEEDED",
    501: "NOT_IMPLEMENTED",
    503: "SERVICE_UNAVAILABLE",
}


@cache
def _router() -> APIRouter:
    router = APIRouter(prefix="/v1", include_in_schema=False)
    for module in (memories, recall, feedback, sessions):
        router.include_router(module.router)
    return router


def surface(settings: Settings) -> Surface:
    return Surface(router=_router(), claims=lambda request: dialect_of(request) == "dakera", error=_error)


def _error(refusal: Refusal) -> tuple[int, object]:
    # The SDK has no exception for 422.
    status = 400 if refusal.status == 422 else refusal.status
    body = {"error": refusal.message, "code": _BY_CAUSE.get(refusal.code) or _BY_STATUS.get(status, "INTERNAL_ERROR")}
    if body["code"] == "VECTOR_NOT_FOUND":
        body["resource"] = refusal.resource if isinstance(refusal, Missing) else "memory"
    return status, body
