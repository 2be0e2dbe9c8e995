"""OTLP over HTTP: the traces of an instrumented agent become its episodes."""

import json
import zlib

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from hardwon.api.traces import receive_traces
from hardwon.records.errors import InputError
from hardwon.server.http.access import access_of
from hardwon.server.http.gate import OTLP
from hardwon.server.http.refusals import Refusal
from hardwon.server.http.surfaces import Settings, Surface

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_MOST_INFLATED = 4
"""Times the limit on a body."""


def surface(settings: Settings) -> Surface:
    # OpenTelemetry describes this route, so it stays out of our OpenAPI file.
    router = APIRouter(include_in_schema=False)

    @router.post(OTLP)
    async def export_traces(request: Request) -> Response:
        access, headers, body = access_of(request), request.headers, await request.body()
        agent = access.agent(headers.get("x-hardwon-agent"), "agent")
        media = headers.get("content-type", "").partition(";")[0].strip().lower()
        if media not in (_PROTOBUF, _JSON):
            raise Refusal(415, "UnsupportedMediaType", f"Send OTLP as {_PROTOBUF} or {_JSON}.")

        def receive() -> int:
            plain = _inflated(body, headers.get("content-encoding"), _MOST_INFLATED * settings.max_body_bytes)
            return receive_traces(agent, _as_json(plain) if media == _PROTOBUF else plain, user=access.key.user)

        answer = ExportTraceServiceResponse()
        if rejected := await to_thread.run_sync(receive):
            why = "A span needs a trace id and a span id."
            answer.partial_success.CopyFrom(ExportTracePartialSuccess(rejected_spans=rejected, error_message=why))
        content = answer.SerializeToString() if media == _PROTOBUF else json.dumps(MessageToDict(answer))
        return Response(content, media_type=media)

    return Surface(
        router=router,
        claims=lambda request: request.scope["path"] in (OTLP, "/v1/metrics", "/v1/logs"),
        error=lambda refusal: (400 if refusal.status == 422 else refusal.status, {"message": refusal.message}),
    )


def _inflated(body: bytes, encoding: str | None, limit: int) -> bytes:
    if encoding in (None, "identity"):
        return body
    # These window bits take gzip and deflate alike.
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        plain = inflater.decompress(body, limit + 1)
    except zlib.error as error:
        raise InputError("The body is not gzip or deflate.") from error
    if len(plain) > limit:
        raise Refusal(413, "TooLarge", f"Unpacked, the body is over the limit of {limit:,} bytes.")
    if not inflater.eof:
        raise InputError("The packed body is cut off.")
    return plain


def _as_json(body: bytes) -> bytes:
    try:
        return json.dumps(MessageToDict(ExportTraceServiceRequest.FromString(body))).encode()
    except DecodeError as error:
        raise InputError("The body is not an OTLP request of traces.") from error
