"""Read Langfuse's traces, observations and scores, from its downloads, its batch exports and its API."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from hardwon.files.dialects import first_of
from hardwon.files.traces.conventions import span_of
from hardwon.files.traces.payloads import messages_in
from hardwon.files.traces.scores import score_span
from hardwon.files.traces.spans import Span
from hardwon.files.traces.values import as_mapping, as_name, as_seconds, as_text, decoded, objects_in

_OWN = {"projectId", "htmlPath", "bookmarked", "observations", "scores"}
_NO_SCORES = {"observations", "tags", "comments", "corrections", "scores", "input", "output", "metadata", "toolcalls"}
_TYPES = {"SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"}


def is_langfuse(record: Mapping[str, Any]) -> bool:
    return _is_observation(record) or _is_score(record) or _is_trace(record)


def langfuse_spans(record: Mapping[str, Any]) -> Iterator[Span]:
    # Exports to a bucket spell `trace_id` where the others spell `traceId`.
    fields = {key.replace("_", "").lower(): value for key, value in record.items()}
    if _is_score(record):
        yield from _score(fields, fields["traceid"])
        return
    if _is_observation(record):
        yield _span(fields, trace := fields["traceid"], fields.get("id"))
    else:
        trace = fields.get("id") or blake2b(json.dumps(record).encode(), digest_size=16).hexdigest()
        yield replace(_span(fields, trace, "trace"), kind="trace")
    for observation in objects_in(fields.get("observations")):
        yield from langfuse_spans({"type": "SPAN", "startTime": None, **observation, "traceId": trace})
    for score in (*objects_in(fields.get("scores")), *objects_in(fields.get("corrections"))):
        yield from _score({key.replace("_", "").lower(): value for key, value in score.items()}, trace)
    # A table's export has a column for each score, which lists its values.
    columns = {key: it for key, it in record.items() if key.lower() not in _NO_SCORES and isinstance(decoded(it), list)}
    for name, values in {**columns, **as_mapping(fields.get("scores"))}.items():
        yield from score_span(trace, None, name, values)


def _is_observation(record: Mapping[str, Any]) -> bool:
    return (
        _has_trace(record) and str(record.get("type")) in _TYPES and ("startTime" in record or "start_time" in record)
    )


def _is_score(record: Mapping[str, Any]) -> bool:
    has_value = not {"value", "stringValue", "string_value"}.isdisjoint(record)
    return _has_trace(record) and has_value and "name" in record and "input" not in record


def _is_trace(record: Mapping[str, Any]) -> bool:
    if "id" in record and "timestamp" in record and not _OWN.isdisjoint(record):
        return "messages" not in record
    has_own = "scores" in record or {"id", "userId", "sessionId"} <= record.keys()
    return has_own and "input" in record and "output" in record


def _has_trace(record: Mapping[str, Any]) -> bool:
    return bool(record.get("traceId") or record.get("trace_id"))


def _span(fields: Mapping[str, Any], trace: object, id: object) -> Span:
    usage = {**as_mapping(fields.get("usage")), **as_mapping(fields.get("usagedetails"))}
    costs = as_mapping(fields.get("costdetails"))
    own = {
        "span.type": fields.get("type"),
        "input.value": fields.get("input"),
        "output.value": fields.get("output"),
        "user.id": fields.get("userid"),
        "session.id": fields.get("sessionid"),
        "llm.token_count.total": usage.get("total") or first_of(fields, "totalusage", "totaltokens"),
        "llm.cost.total": costs.get("total") or first_of(fields, "totalcost", "calculatedtotalcost"),
    }
    # What came in by OpenTelemetry keeps its attributes.
    kept = as_mapping(as_mapping(fields.get("metadata")).get("attributes"))
    attributes = {**kept, **{key: it for key, it in own.items() if it not in (None, "")}}
    return span_of(
        trace=trace,
        id=id,
        parent=fields.get("parentobservationid"),
        name=fields.get("name"),
        start=as_seconds(first_of(fields, "starttime", "timestamp")),
        end=as_seconds(fields.get("endtime")),
        attributes={key: attributes[key] for key in own if key in attributes} if id == "trace" else attributes,
        error=fields.get("statusmessage") or "" if fields.get("level") == "ERROR" else None,
    )


def _score(fields: Mapping[str, Any], trace: object) -> Iterator[Span]:
    at, kind = as_seconds(first_of(fields, "updatedat", "timestamp")), fields.get("datatype")
    if kind != "CORRECTION":
        value = first_of(fields, *(("stringvalue", "value") if kind == "CATEGORICAL" else ("value", "stringvalue")))
        yield from score_span(trace, fields.get("id"), fields.get("name"), value, at)
    elif (text := first_of(fields, "longstringvalue", "stringvalue")) and not fields.get("observationid"):
        said = [it.text for it in messages_in(text, "assistant") if it.role == "assistant" and it.text]
        id = as_name(fields.get("id")) or "correction"
        yield Span(
            trace=as_name(trace) or "", id=id, kind="score", end=at, correction=as_text(said[-1] if said else text)
        )
