"""Call the operator's upstream. No part of its address or its key comes from a request."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import httpx2
from starlette.responses import Response

from hardwon.records.errors import InputError
from hardwon.server.http.refusals import Refusal

_TIMEOUT = httpx2.Timeout(600, connect=10)
# A list of what may go, so that no key or cookie of the client's does, nor its choice of whom to bill.
_SENT = (
    "accept",
    "user-agent",
    "openai-beta",
    "anthropic-beta",
    "anthropic-version",
    "x-request-id",
    "x-client-request-id",
    "traceparent",
)
# These are about the upstream's own connection, encoding or site.
_NOT_RETURNED = frozenset(
    b"connection keep-alive transfer-encoding trailer upgrade proxy-authenticate content-length content-encoding "
    b"date server set-cookie alt-svc strict-transport-security".split()
)


class Upstream:
    def __init__(self, url: str | None, key: str | None) -> None:
        self._url = _checked(url) if url else None
        self._headers = {"content-type": "application/json", "accept-encoding": "identity"}
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("HARDWON_UPSTREAM_KEY holds a character that a header cannot. Copy the key again.")
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30)
        self._client = httpx2.AsyncClient(timeout=_TIMEOUT, limits=limits, follow_redirects=False) if url else None

    def require(self) -> tuple[httpx2.AsyncClient, httpx2.URL]:
        if self._client is None or self._url is None:
            message = "This server has no upstream. Start it with `hardwon serve --upstream URL`."
            raise Refusal(501, "NoUpstream", message, {"x-should-retry": "false"})
        return self._client, self._url

    async def send(self, method: str, path: str, headers: Mapping[str, str], body: bytes = b"") -> httpx2.Response:
        """The answer's status and headers. The caller reads its body and closes it."""
        client, url = self.require()
        sent = {name: headers[name] for name in _SENT if name in headers and headers[name].isascii()} | self._headers
        if path.startswith("messages") or (path == "models" and "anthropic-version" in sent):
            sent = {"anthropic-version": "2023-06-01"} | sent | ({"x-api-key": self._key} if self._key else {})
        elif self._key:
            sent["authorization"] = f"Bearer {self._key}"
        # Not built by the client, which would add the cookies of one caller's answer to the next caller's request.
        request = httpx2.Request(
            method, url.copy_with(path=f"{url.path.rstrip('/')}/{path}"), headers=sent, content=body
        )
        with _as_refusal():
            answer = await client.send(request, stream=True)
        if answer.is_redirect:
            await answer.aclose()
            message = "The upstream answered with a redirect, which is never followed. Give --upstream its final URL."
            raise Refusal(502, "UpstreamRedirect", message, {"x-should-retry": "false"})
        return answer

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()


async def read_whole(answer: httpx2.Response) -> bytes:
    with _as_refusal():
        return await answer.aread()


def returned_headers(answer: httpx2.Response) -> list[tuple[bytes, bytes]]:
    lowered = ((name.lower(), value) for name, value in answer.headers.raw)
    return [(name, value) for name, value in lowered if name not in _NOT_RETURNED and not name.startswith(b"x-hardwon")]


def passed_on(answer: httpx2.Response, body: bytes, more: Mapping[str, str] | None = None) -> Response:
    response = Response(body, answer.status_code, more)
    response.raw_headers += returned_headers(answer)
    return response


@contextmanager
def _as_refusal() -> Iterator[None]:
    """The error's own message is left out, since it may hold the upstream's address."""
    try:
        yield
    except httpx2.TimeoutException as error:
        raise Refusal(504, "UpstreamTimeout", "The upstream did not answer in time. Try again.") from error
    except httpx2.HTTPError as error:
        message = f"The upstream gave no whole answer ({type(error).__name__}). Check that it runs at --upstream."
        raise Refusal(502, "UpstreamUnreachable", message) from error


def _checked(url: str) -> httpx2.URL:
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InputError("--upstream must be an http:// or https:// URL, such as https://api.openai.com/v1.")
    return parsed
