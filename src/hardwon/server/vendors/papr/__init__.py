"""Papr's API, for its unmodified SDKs."""

from functools import cache

from fastapi import APIRouter, Depends, Request

from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface
from hardwon.server.vendors.papr import feedback, graphql, memories, users
from hardwon.server.vendors.papr.wire import refuse_narrowing
from hardwon.server.vendors.shared import dialect_of


@cache
def _router() -> APIRouter:
    router = APIRouter(prefix="/v1", include_in_schema=False, dependencies=[Depends(_check_query)])
    for module in (memories, users, feedback, graphql):
        router.include_router(module.router)
    return router


def surface(settings: Settings) -> Surface:
    return Surface(router=_router(), claims=lambda request: dialect_of(request) == "papr", error=_error)


async def _check_query(request: Request) -> None:
    refuse_narrowing(request.query_params)


def _error(refusal: Refusal) -> tuple[int, object]:
    return refusal.status, {"code": refusal.status, "status": "error", "error": refusal.message}
