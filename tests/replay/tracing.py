"""Traces of a small shop's agent, made by the real frameworks and written in each format."""

import json
from functools import cache

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings

from hardwon.testing import ScriptedModel, call

TASK, REPLY, REFUSAL = "Refund order 7, please", "I refunded 40 euros.", "90 is more than the order cost"
STEPS = [("refund", {"amount": 90}, True), ("refund", {"amount": 40}, False)]
"""Each tool, its arguments, and whether it failed."""


def refund(amount: int) -> str:
    """Pay money back."""
    if amount > 40:
        raise ModelRetry(f"{amount} is more than the order cost")
    return "done"


def run_traced(provider, task=TASK, **attributes):
    model = ScriptedModel([call("refund", amount=90), call("refund", amount=40), REPLY])
    traced = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    with provider.get_tracer("shop").start_as_current_span("POST /chat", attributes=attributes):
        Agent(model, tools=[refund], instructions="Be kind.", capabilities=[traced]).run_sync(task)


@cache
def sdk_spans():
    """In the order in which they end, so the root is last."""
    provider, kept = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(kept))
    run_traced(provider, **{"user.id": "una", "session.id": "s1"})
    return kept.get_finished_spans()


def as_otlp(spans):
    return json.dumps(MessageToDict(encode_spans(spans)))


def as_tempo(spans):
    return as_otlp(spans).replace("resourceSpans", "batches").replace("scopeSpans", "instrumentationLibrarySpans")


def as_console(spans):
    return "\n".join(span.to_json() for span in spans)


def as_jaeger(spans):
    def one(span):
        tags = {**span.attributes, "error": not span.status.is_ok, "otel.status_description": span.status.description}
        return {
            "traceID": f"{span.context.trace_id:032x}",
            "spanID": f"{span.context.span_id:016x}",
            "operationName": span.name,
            "references": [{"refType": "CHILD_OF", "spanID": f"{span.parent.span_id:016x}"}] if span.parent else [],
            "startTime": span.start_time // 1000,
            "duration": (span.end_time - span.start_time) // 1000,
            "tags": [{"key": key, "value": value} for key, value in tags.items()],
        }

    return json.dumps({"data": [{"spans": [one(span) for span in spans], "processes": {}}]})


def langfuse_trace(id, task, reply, *scores, at="2026-01-05T10:00:00Z", **more):
    scored = [{"id": f"{id}{name}", "traceId": id, "name": name, "value": value} for name, value in scores]
    return {"id": id, "projectId": "p", "timestamp": at, "input": task, "output": reply, "scores": scored, **more}
