"""Health and metrics."""

from importlib.metadata import version

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from hardwon.api.hardwon import Hardwon
from hardwon.server.http import browsers
from hardwon.server.http.metrics import Metrics


class Health(BaseModel):
    status: str
    version: str


def router(hardwon: Hardwon, metrics: Metrics) -> APIRouter:
    routes = APIRouter(tags=["health"])
    healthy = Health(status="healthy", version=version("hardwon"))

    @routes.get("/", include_in_schema=False)
    async def home(request: Request) -> Response:
        vary = {"Vary": "Accept"}
        if browsers.wants_page(request):
            return RedirectResponse(browsers.PREFIX, 303, vary)
        return JSONResponse({"name": "hardwon", "version": healthy.version, "openapi": "/openapi.json"}, headers=vary)

    @routes.get("/health/live")
    async def live() -> Health:
        """The process answers."""
        return healthy

    @routes.get("/health", operation_id="health")
    @routes.get("/health/ready")
    def ready() -> Health:
        """The database answers too."""
        hardwon.agents()
        return healthy

    @routes.get("/metrics", include_in_schema=False)
    async def prometheus() -> Response:
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    return routes
