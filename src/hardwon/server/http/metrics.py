"""Prometheus metrics. Their labels are route patterns, never ids or users' text."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from starlette.types import Scope

_METHODS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE"})


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._requests = Counter(
            "hardwon_requests", "Requests answered.", ["method", "route", "status"], registry=self._registry
        )
        self._seconds = Histogram(
            "hardwon_request_seconds", "Time to answer.", ["method", "route"], registry=self._registry
        )

    def observe(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._requests.labels(method, route_of(scope), status).inc()
        self._seconds.labels(method, route_of(scope)).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)


def route_of(scope: Scope) -> str:
    return getattr(scope.get("route"), "path", "unrouted")
