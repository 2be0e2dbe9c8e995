"""Answer a repeated `Idempotency-Key` with the first answer, instead of acting again."""

import hashlib

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Send

from hardwon.records import inputs
from hardwon.server.access import Access
from hardwon.server.refusals import Refusal
from hardwon.store import answers


async def run_once(app: ASGIApp, request: Request, body: bytes, access: Access, receive: Receive, send: Send) -> None:
    database, tenant = access.hardwon._database, access.key.tenant
    id = _digest(access.key.id.encode(), inputs.name(request.headers["idempotency-key"], "Idempotency-Key").encode())
    asked = _digest(request.method.encode(), request.scope["raw_path"], request.scope["query_string"], body)

    def claim() -> answers.Answer | None:
        with database.write() as connection:
            return answers.claim(connection, tenant, id, asked)

    def settle(status: int, answer: bytes) -> None:
        with database.write() as connection:
            if status < 400:
                answers.settle(connection, tenant, id, status, answer)
            else:
                answers.release(connection, tenant, id)

    if earlier := await to_thread.run_sync(claim):
        await _replay(earlier, asked)(request.scope, receive, send)
        return
    sent: list[Message] = []

    async def hold(message: Message) -> None:
        sent.append(message)

    # A crash leaves the claim: the write may have happened, and must not happen twice.
    await app(request.scope, receive, hold)
    await to_thread.run_sync(settle, sent[0]["status"], b"".join(message.get("body", b"") for message in sent[1:]))
    for message in sent:
        await send(message)


def _replay(earlier: answers.Answer, asked: str) -> Response:
    if earlier.request != asked:
        raise Refusal(422, "InputError", "Idempotency-Key: it was already used for a different request.")
    if earlier.status is None:
        message = "The request with this Idempotency-Key is still running, or was cut short with an unknown result."
        raise Refusal(409, "ConflictError", message, {"Retry-After": "1"})
    if earlier.body is None:
        raise Refusal(409, "ConflictError", "That request succeeded, but its answer has since been erased.")
    return Response(earlier.body, earlier.status, {"Idempotent-Replayed": "true"}, "application/json")


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
