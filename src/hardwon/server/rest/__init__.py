"""The REST API: the library's calls, one route each."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from hardwon.server.refusals import Refusal
from hardwon.server.rest import database, episodes, lessons, memories, workflows
from hardwon.server.rest.shared import Problem
from hardwon.server.surfaces import Settings, Surface


def surface(settings: Settings) -> Surface:
    router = APIRouter(
        # The gate checks the key. This only tells the OpenAPI file about it.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
    )
    for module in (memories, episodes, lessons, workflows, database):
        router.include_router(module.router)
    return Surface(router=router, claims=lambda request: True, error=_error)


def _error(refusal: Refusal) -> tuple[int, object]:
    return refusal.status, {"code": refusal.code, "message": refusal.message}
