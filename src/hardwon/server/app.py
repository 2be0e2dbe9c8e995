"""Put the surfaces together behind the gate."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from hardwon.api.hardwon import Hardwon
from hardwon.records.errors import HardwonError
from hardwon.server import dashboard, graphql, mcp, otlp, proxy, rest
from hardwon.server.http import health
from hardwon.server.http.gate import PUBLIC, Gate, refuse
from hardwon.server.http.metrics import Metrics
from hardwon.server.http.surfaces import Settings
from hardwon.server.vendors import dakera, papr

# In the order in which they claim a request. REST claims whatever is left.
_SURFACES = (
    graphql.surface,
    mcp.surface,
    proxy.surface,
    proxy.anthropic_surface,
    otlp.surface,
    dakera.surface,
    papr.surface,
    rest.surface,
)


def create_app(hardwon: Hardwon, settings: Settings | None = None) -> FastAPI:
    """Serves every tenant of the database: each key names its own."""
    settings = settings or Settings()
    surfaces, metrics = [dashboard.surface(hardwon), *(make(settings) for make in _SURFACES)], Metrics()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as running:
            for start in (surface.lifespan for surface in surfaces if surface.lifespan):
                await running.enter_async_context(start())
            yield

    async def handle(request: Request, error: Exception) -> Response:
        return refuse(surfaces, request, error)

    app = FastAPI(
        title="hardwon",
        version=version("hardwon"),
        lifespan=lifespan,
        # Both pages load scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
        # Its spans and logs would hold addresses and messages, which name users.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys((HardwonError, RequestValidationError, HTTPException), handle),
        generate_unique_id_function=lambda route: route.name,
    )
    # REST's paths are its own, so they can be tried first. Including a router would analyse its routes again.
    for router in (surfaces[-1].router, health.router(hardwon, metrics), *(it.router for it in surfaces[:-1])):
        app.router.routes += router.routes
    _declare_key(app)
    app.add_middleware(Gate, hardwon=hardwon, settings=settings, surfaces=surfaces, metrics=metrics)
    return app


def _declare_key(app: FastAPI) -> None:
    """The gate checks keys. This tells the OpenAPI file, at no cost to requests."""
    undeclared = app.openapi

    def openapi() -> dict[str, Any]:
        document = undeclared()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in PUBLIC else [{"key": []}]
        return document

    app.openapi = openapi  # type: ignore[method-assign]
