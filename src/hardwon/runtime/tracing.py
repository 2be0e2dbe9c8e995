"""OpenTelemetry spans, which go nowhere unless the program has set up a tracer. They hold no user's words."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import trace


@contextmanager
def span(name: str, attributes: Mapping[str, str]) -> Iterator[trace.Span]:
    tracer = trace.get_tracer("hardwon")
    with tracer.start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except BaseException as error:
            fail(current, getattr(error, "ending", type(error).__name__))
            raise


def fail(current: trace.Span, kind: str) -> None:
    current.set_attribute("error.type", kind)
    current.set_status(trace.StatusCode.ERROR)
