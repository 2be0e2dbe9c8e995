"""The dashboard: pages for the people who look after an agent."""

from fastapi import APIRouter, Depends

from hardwon.api.hardwon import Hardwon
from hardwon.server.dashboard import (
    assets,
    changes,
    episodes,
    findings,
    inbox,
    lessons,
    overview,
    playground,
    projects,
    signing_in,
    teaching,
    users,
    workflows,
)
from hardwon.server.dashboard.rendering import error_page
from hardwon.server.dashboard.signing_in import sign_in_link
from hardwon.server.dashboard.visits import require_form_token
from hardwon.server.http import browsers
from hardwon.server.http.surfaces import Surface

__all__ = ["sign_in_link", "surface"]
_PAGES = (overview, projects, inbox, episodes, findings, lessons, teaching, workflows, changes, playground, users)
_ROUTER = APIRouter(include_in_schema=False)
_ROUTER.include_router(assets.router, prefix=browsers.PREFIX)
for _module in (*_PAGES, signing_in):
    _ROUTER.include_router(_module.router, prefix=browsers.PREFIX, dependencies=[Depends(require_form_token)])


def surface(hardwon: Hardwon) -> Surface:
    router = APIRouter(include_in_schema=False, routes=list(_ROUTER.routes))
    router.include_router(signing_in.door(hardwon), prefix=browsers.PREFIX)
    return Surface(router=router, claims=browsers.is_dashboard, error_page=error_page)
