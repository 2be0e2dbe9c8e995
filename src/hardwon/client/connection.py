"""Send a call to a server, and turn its answer back into the library's records and errors."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from hardwon.records import errors, inputs

T = TypeVar("T")
_PAGE = 500
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_ERRORS: dict[str, type[errors.HardwonError]] = {
    "MissingKey": errors.NotAllowedError,
    "InvalidKey": errors.NotAllowedError,
    "TooLarge": errors.InputError,
    **{
        kind.__name__: kind
        for kind in (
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

    def within(self, **scope: Any) -> "Connection":
        return replace(self, scope={**self.scope, **scope})

    def get(self, path: str, result: type[T], **parameters: Any) -> T:
        return self.within(**parameters).send("GET", path, result, None)

    def ask(self, path: str, result: type[T], body: Mapping[str, Any]) -> T:
        """A POST that changes nothing."""
        return self.send("POST", path, result, body)

    def change(self, method: str, path: str, result: type[T], body: Mapping[str, Any] | None = None) -> T:
        return self.send(method, path, result, body, {"Idempotency-Key": secrets.token_hex(16)})

    def pages(self, path: str, item: type[T], **parameters: Any) -> Iterator[T]:
        while True:
            page = self.get(path, dict[str, Any], **parameters, limit=_PAGE)
            yield from map(_adapter(item).validate_python, page["items"])
            if page["next"] is None:
                return
            parameters["after"] = page["next"]

    def send(
        self, method: str, path: str, result: type[T], body: object, headers: Mapping[str, str] | None = None
    ) -> T:
        if self.http.is_closed:
            raise errors.StoreError("This client has been closed. Open it again with Hardwon(...).")
        try:
            parameters = to_jsonable_python({name: value for name, value in self.scope.items() if value is not None})
            content = None if body is None else to_json(body)
        except (PydanticSerializationError, ValueError) as error:
            raise errors.InputError(f"An argument cannot be sent as JSON: {error}.") from error
        request = self.http.build_request(method, f"api/v1{path}", params=parameters, content=content, headers=headers)
        try:
            try:
                response = self.http.send(request)
            except _BROKEN:
                response = self.http.send(request)
        except httpx2.HTTPError as error:
            raise errors.StoreError(
                f"The server at {self._server} gave no answer: {error or type(error).__name__}."
            ) from error
        return self._read(response, result)

    def _read(self, response: httpx2.Response, result: type[T]) -> T:
        try:
            if response.is_success:
                found: T = _adapter(result).validate_json(response.content or b"null")
                return found
            problem = _adapter(_Problem).validate_json(response.content)
        except ValidationError as error:
            message = f"{self._server} answered with status {response.status_code}, but not as a hardwon server does."
            raise errors.StoreError(message) from error
        raise _ERRORS.get(problem.code, errors.StoreError)(problem.message)

    @property
    def _server(self) -> str:
        return self.http.base_url.netloc.decode()


@dataclass
class _Problem:
    code: str
    message: str


def connect(url: str, api_key: str | None, timeout: float) -> Connection:
    if not api_key or not (api_key.isascii() and api_key.isprintable()):
        raise errors.InputError("A server needs a key: pass api_key or set HARDWON_API_KEY. See `hardwon keys create`.")
    headers = {"Authorization": f"Bearer {api_key.strip()}", "Content-Type": "application/json"}
    try:
        return Connection(httpx2.Client(base_url=url, headers=headers, timeout=timeout), {})
    except httpx2.InvalidURL as error:
        raise errors.InputError(f"The server's address is not a valid URL: {error}.") from error


def segment(id: object) -> str:
    """An id as one part of a path, which cannot lead to another route."""
    if "/" in (name := inputs.name(id, "id")) or not name.strip("."):
        raise errors.NotFoundError(f"There is no record {name!r} for this agent and user.")
    return quote(name, safe="")
