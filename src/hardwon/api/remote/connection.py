"""Send a call to a server, and turn its answer back into the library's records and errors."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from hardwon.api.remote.arguments import plain
from hardwon.records import errors, inputs
from hardwon.records.pages import Page

T = TypeVar("T")
_PAGE = 500
_TRIES = 4
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_ERRORS: dict[str, type[errors.HardwonError]] = {
    "MissingKey": errors.NotAllowedError,
    "InvalidKey": errors.NotAllowedError,
    "TooLarge": errors.InputError,
    **{
        kind.__name__: kind
        for kind in (
            errors.HardwonError,
            errors.BudgetSpentError,
            errors.InputError,
            errors.NotFoundError,
            errors.NotAllowedError,
            errors.ConflictError,
            errors.EmbedderError,
            errors.EmbedderChangedError,
            errors.ModelError,
        )
    },
}
# A pooled connection that the server has just closed fails in one of these ways.
_BROKEN = (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError)


@dataclass(frozen=True, slots=True)
class Connection:
    http: httpx2.Client
    scope: Mapping[str, Any]
    """The parameters of every request: the agent, and perhaps a user."""
    prefix: str = ""
    """Of every path."""

    def within(self, **scope: Any) -> "Connection":
        return replace(self, scope={**self.scope, **plain(scope)})

    def get(self, path: str, result: type[T], **parameters: Any) -> T:
        return self.within(**parameters).send("GET", path, result, None)

    def ask(self, path: str, result: type[T], body: Mapping[str, Any]) -> T:
        """A POST that changes nothing."""
        return self.send("POST", path, result, plain(body))

    def change(self, method: str, path: str, result: type[T], body: Mapping[str, Any] | None = None) -> T:
        return self.send_once(method, path, result, None if body is None or method == "DELETE" else plain(body))

    def send_once(self, method: str, path: str, result: type[T], body: object) -> T:
        return self.send(method, path, result, body, {"Idempotency-Key": secrets.token_hex(16)})

    def pages(self, path: str, item: type[T], **parameters: Any) -> Iterator[T]:
        while True:
            page = self.get(path, Page[Any], **parameters, limit=_PAGE)
            yield from map(adapter(item).validate_python, page.items)
            if page.next is None:
                return
            parameters["after"] = page.next

    def send(
        self, method: str, path: str, result: type[T], body: object, headers: Mapping[str, str] | None = None
    ) -> T:
        content = body if body is None or isinstance(body, bytes) else to_json(body)
        with self.reaching(path) as (url, parameters):
            request = self.http.build_request(method, url, params=parameters, content=content, headers=headers)
            return self.read(self._exchange(request), result)

    @contextmanager
    def reaching(self, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Gives the URL and its parameters, and words any failure to get there."""
        if self.http.is_closed:
            raise errors.StoreError("This client has been closed. Open it again with Hardwon(...).")
        parameters = {name: value for name, value in self.scope.items() if value is not None}
        if "where" in parameters:
            parameters["where"] = to_json(parameters["where"]).decode()
        try:
            yield f"api/v1{self.prefix}{path}", parameters
        except httpx2.InvalidURL as error:
            raise errors.InputError(f"The filters are too long to send: {error}.") from error
        except httpx2.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise errors.StoreError(f"The server at {self.server} gave no answer: {cause}.") from error

    def _exchange(self, request: httpx2.Request) -> httpx2.Response:
        """Any request may be sent again: one that changes something carries an idempotency key."""
        for _ in range(_TRIES - 1):
            with suppress(*_BROKEN):
                response = self.http.send(request)
                if response.status_code != httpx2.codes.TOO_MANY_REQUESTS:
                    return response
                time.sleep(1)
        return self.http.send(request)

    def read(self, response: httpx2.Response, result: type[T]) -> T:
        try:
            if response.is_success:
                body: Any = response.content
                found: T = body if result is bytes else adapter(result).validate_json(body or b"null")
                return found
            problem = adapter(Problem).validate_json(response.content)
        except ValidationError as error:
            message = f"{self.server} answered with status {response.status_code}, but not as a hardwon server does."
            raise errors.StoreError(message) from error
        if problem.code == "UnknownRoute":
            raise errors.StoreError(
                f"{self.server} has no such route. Give its address without /api/v1, or upgrade it."
            )
        raise problem.as_error()

    @property
    def server(self) -> str:
        return self.http.base_url.netloc.decode()


@dataclass(frozen=True, slots=True)
class Problem:
    """An error, as it is sent."""

    code: str
    message: str

    def as_error(self) -> errors.HardwonError:
        return _ERRORS.get(self.code, errors.StoreError)(self.message)


def segment(id: object) -> str:
    """An id as one part of a path, which cannot lead to another route."""
    if "/" in (name := inputs.name(id, "id")) or not name.strip("."):
        raise errors.NotFoundError(f"There is no record {name!r} for this agent and user.")
    return quote(name, safe="")
