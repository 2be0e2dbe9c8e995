"""Read OpenTelemetry spans as OTLP, Tempo, Jaeger, Phoenix and the console exporter write them."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hardwon.files.dialects import first_of
from hardwon.files.traces.conventions import span_of
from hardwon.files.traces.spans import Span
from hardwon.files.traces.values import as_mapping, as_number, as_seconds, objects_in

_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_FAILED = (2, "2", "STATUS_CODE_ERROR", "ERROR")
_REMOTE_PARENT = 0x200


def is_otlp(record: Mapping[str, Any]) -> bool:
    return ("spanId" in record and "traceId" in record) or {"span_id", "start_time_unix_nano"} <= record.keys()


def is_jaeger(record: Mapping[str, Any]) -> bool:
    return "spanID" in record and "operationName" in record


def is_sdk_span(record: Mapping[str, Any]) -> bool:
    return "context.span_id" in record or ("attributes" in record and "span_id" in as_mapping(record.get("context")))


def otlp_spans(record: Mapping[str, Any]) -> Iterator[Span]:
    status = as_mapping(record.get("status"))
    span = span_of(
        trace=_id(first_of(record, "traceId", "trace_id")),
        id=_id(first_of(record, "spanId", "span_id")),
        parent=_id(first_of(record, "parentSpanId", "parent_span_id")),
        name=record.get("name"),
        start=as_seconds(first_of(record, "startTimeUnixNano", "start_time_unix_nano")),
        end=as_seconds(first_of(record, "endTimeUnixNano", "end_time_unix_nano")),
        attributes=_attributes(record.get("attributes")),
        events=_events(record),
        error=status.get("message") or "" if status.get("code") in _FAILED else None,
    )
    yield replace(span, has_remote_parent=True) if int(as_number(record.get("flags")) or 0) & _REMOTE_PARENT else span


def jaeger_spans(record: Mapping[str, Any]) -> Iterator[Span]:
    tags, start = _tags(record.get("tags")), as_seconds(record.get("startTime"))
    logs = [_tags(log.get("fields")) for log in objects_in(record.get("logs"))]
    parents = [it.get("spanID") for it in objects_in(record.get("references")) if it.get("refType") != "FOLLOWS_FROM"]
    failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
    yield span_of(
        trace=_id(record.get("traceID")),
        id=_id(record["spanID"]),
        parent=_id(parents[0] if parents else record.get("parentSpanID")),
        name=record["operationName"],
        start=start,
        end=start + (as_number(record.get("duration")) or 0) / 1e6,
        attributes=tags,
        events=[(str(log.get("event")), log) for log in logs],
        error=tags.get("otel.status_description") or "" if failed else None,
    )


def sdk_spans(record: Mapping[str, Any]) -> Iterator[Span]:
    flat = dict(_flattened({key: value for key, value in record.items() if key != "events"}))
    failed = first_of(flat, "status.status_code", "status_code") in _FAILED
    yield span_of(
        trace=_id(flat.get("context.trace_id")),
        id=_id(flat.get("context.span_id")),
        parent=_id(flat.get("parent_id")),
        name=flat.get("name"),
        start=as_seconds(flat.get("start_time")),
        end=as_seconds(flat.get("end_time")),
        attributes={key.removeprefix("attributes."): it for key, it in flat.items() if key.startswith("attributes.")},
        events=_events(record),
        error=first_of(flat, "status.description", "status_message") or "" if failed else None,
    )


def _flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With dotted keys. A list of objects is numbered, as OpenInference has it."""
    for key, value in tree.items():
        if isinstance(value, list) and key.endswith(("_messages", "tool_calls", "contents")) and objects_in(value):
            value = {str(at): item for at, item in enumerate(value)}
        if isinstance(value, Mapping) and not key.endswith("value"):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _id(value: object) -> str | None:
    """In hexadecimal, so that one span is the same in every format. All zeros is none."""
    if not isinstance(value, str):
        return None
    id = b64decode(value).hex() if _BASE64_ID.fullmatch(value) else value.lower().removeprefix("0x")
    return id if id.strip("0") else None


def _events(record: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    return [(str(it.get("name")), _attributes(it.get("attributes"))) for it in objects_in(record.get("events"))]


def _tags(tags: object) -> dict[str, Any]:
    return {str(tag.get("key")): tag.get("value") for tag in objects_in(tags)}


def _attributes(pairs: object) -> dict[str, Any]:
    return dict(pairs) if isinstance(pairs, Mapping) else {key: _value(it) for key, it in _tags(pairs).items()}


def _value(typed: object) -> Any:
    match typed:
        case {"arrayValue": inner} | {"array_value": inner}:
            return [_value(it) for it in objects_in(as_mapping(inner).get("values"))]
        case {"kvlistValue": inner} | {"kvlist_value": inner}:
            return _attributes(as_mapping(inner).get("values"))
        case dict():
            return next(iter(typed.values()), None)
    return typed
