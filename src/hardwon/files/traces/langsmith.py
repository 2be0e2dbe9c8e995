"""Read LangSmith's runs and feedback."""

from collections.abc import Iterator, Mapping
from typing import Any

from hardwon.files.dialects import first_of
from hardwon.files.traces.conventions import span_of
from hardwon.files.traces.scores import score_span
from hardwon.files.traces.spans import Span
from hardwon.files.traces.values import as_mapping, as_seconds


def is_langsmith(record: Mapping[str, Any]) -> bool:
    is_feedback = "run_id" in record and "key" in record and ("score" in record or "value" in record)
    return is_feedback or ("run_type" in record and "id" in record)


def langsmith_spans(record: Mapping[str, Any]) -> Iterator[Span]:
    if "run_type" not in record:
        trace = first_of(record, "trace_id", "run_id")
        yield from score_span(trace, record.get("id"), record["key"], first_of(record, "score", "value"))
        return
    # With no trace named, a child's is found later, from its parent.
    trace = record.get("trace_id") or (None if record.get("parent_run_id") else record["id"])
    usage = as_mapping(as_mapping(record.get("outputs")).get("usage_metadata"))
    yield span_of(
        trace=trace,
        id=record["id"],
        parent=record.get("parent_run_id"),
        name=record.get("name"),
        start=as_seconds(record.get("start_time")),
        end=as_seconds(record.get("end_time")),
        attributes={
            "span.type": record["run_type"],
            "input.value": record.get("inputs"),
            "output.value": record.get("outputs"),
            # The run's own `session_id` is its project's.
            "metadata": as_mapping(record.get("extra")).get("metadata") or record.get("metadata"),
            "llm.token_count.total": record.get("total_tokens") or usage.get("total_tokens"),
            "llm.cost.total": record.get("total_cost"),
        },
        error=record.get("error") or None,
    )
    for name, stats in as_mapping(record.get("feedback_stats")).items():
        value = as_mapping(stats).get("avg")
        labels = list(as_mapping(as_mapping(stats).get("values")))
        yield from score_span(trace or record["id"], (record["id"], name), name, labels if value is None else value)
