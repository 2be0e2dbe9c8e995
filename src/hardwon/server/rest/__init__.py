"""The REST API: the library's calls, one route each."""

from fastapi import APIRouter

from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface
from hardwon.server.rest import (
    apps,
    calling_back,
    database,
    episodes,
    evidence,
    jobs,
    keys,
    lessons,
    memories,
    queues,
    replays,
    workflows,
)

_MODULES = (memories, episodes, lessons, workflows, evidence, replays, calling_back, apps, jobs, queues, keys, database)


def surface(settings: Settings) -> Surface:
    # One flat list: every level of included routers would be matched again on each request.
    router = APIRouter(routes=[route for module in _MODULES for route in module.router.routes])
    return Surface(router=router, claims=lambda request: True, error=_error)


def _error(refusal: Refusal) -> tuple[int, object]:
    return refusal.status, {"code": refusal.code, "message": refusal.message}
