"""Answer a repeated `Idempotency-Key` with the first answer, instead of acting again."""

import hashlib

import anyio
from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Send

from hardwon.api.internal.access import Access
from hardwon.api.internal.idempotency import Claim, watching_commits
from hardwon.records import inputs
from hardwon.records.errors import StoreError
from hardwon.records.keys import KeptAnswer
from hardwon.server.http.failures import log_failure
from hardwon.server.http.refusals import Refusal

_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, *[1.0] * 9)
"""How a repeat waits for a first request that is still running."""
_FAILED, _STORE_FAILED = 500, 503


async def run_once(app: ASGIApp, request: Request, body: bytes, access: Access, receive: Receive, send: Send) -> None:
    id = _digest(access.key.id.encode(), inputs.name(request.headers["idempotency-key"], "Idempotency-Key").encode())
    claim = Claim(access.hardwon, id)
    asked = _digest(request.method.encode(), request.scope["raw_path"], request.scope["query_string"], body)
    pauses = iter(_PAUSES)
    while earlier := await to_thread.run_sync(claim.take, asked):
        if earlier.status is not None or earlier.request != asked or not (pause := next(pauses, None)):
            await _replay(earlier, asked)(request.scope, receive, send)
            return
        await anyio.sleep(pause)
    sent: list[Message] = []

    async def hold(message: Message) -> None:
        sent.append(message)

    try:
        with watching_commits() as may_have_written:
            await app(request.scope, receive, hold)
    except Exception:
        # The write may have happened, and must not happen twice.
        await to_thread.run_sync(_settle, claim, _FAILED, None)
        raise
    # The database may have gone away during a commit, or just after one.
    status = _FAILED if sent[0]["status"] == _STORE_FAILED and may_have_written.is_set() else sent[0]["status"]
    secret = (b"cache-control", b"no-store") in sent[0]["headers"]
    answer = None if secret else b"".join(message.get("body", b"") for message in sent[1:])
    await to_thread.run_sync(_settle, claim, status, answer)
    for message in sent:
        await send(message)


def _settle(claim: Claim, status: int, answer: bytes | None) -> None:
    try:
        if status < 400 or status == _FAILED:
            claim.settle(status, answer)
        else:
            claim.release()
    except StoreError as error:
        # The caller is still owed the answer. The claim stays, so a repeat is told that the result is unknown.
        log_failure("The answer to an Idempotency-Key was not kept", error)


def _replay(earlier: KeptAnswer, asked: str) -> Response:
    if earlier.request != asked:
        raise Refusal(422, "InputError", "Idempotency-Key: it was already used for a different request.")
    if earlier.status is None:
        message = "The request with this Idempotency-Key is still running, or was cut short with an unknown result."
        raise Refusal(409, "ConflictError", message, {"Retry-After": "1"})
    if earlier.status == _FAILED:
        raise Refusal(409, "ConflictError", "That request failed, with an unknown result. Look, then use a new key.")
    if earlier.body is None:
        raise Refusal(409, "ConflictError", "That request succeeded, but its answer was secret or has been erased.")
    return Response(earlier.body, earlier.status, {"Idempotent-Replayed": "true"}, "application/json")


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
