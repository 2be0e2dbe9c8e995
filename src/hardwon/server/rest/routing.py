"""What is done for every REST route, so that no route can forget it."""

from collections.abc import Callable, Coroutine, Iterator
from functools import wraps
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel

from hardwon.records.errors import InputError

PREFIX = "/api/v1"


class Problem(BaseModel):
    code: str
    message: str


class Route(APIRoute):
    """Its endpoint is a blocking function with a parameter `caller`."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # Given a blocking function, FastAPI would go to a thread a second time, to check the answer.
        @wraps(endpoint, assigned=("__name__", "__doc__", "__annotations__"))
        async def answer(**arguments: Any) -> Any:
            return await to_thread.run_sync(lambda: arguments["caller"].access.shown(endpoint(**arguments)))

        super().__init__(path, answer, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, known = super().get_route_handler(), {"agent", "user", *_parameters(self.dependant)}

        async def checked(request: Request) -> Response:
            # A misspelt `user` would otherwise make a private write agent-wide.
            if unknown := sorted(request.query_params.keys() - known):
                takes = ", ".join(sorted(known))
                raise InputError(f"{unknown[0]!r:.60} is not a parameter of this route. It takes: {takes}.")
            return await handle(request)

        return checked


def routes(tag: str, prefix: str = "") -> APIRouter:
    problems: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}, "5XX": {"model": Problem}}
    return APIRouter(
        prefix=PREFIX + prefix,
        tags=[tag],
        route_class=Route,
        responses=problems,
        generate_unique_id_function=lambda route: route.name,
    )


def _parameters(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _parameters(inner)
