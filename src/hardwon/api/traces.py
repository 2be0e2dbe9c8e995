"""Traces that an instrumented agent sends while it runs."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b
from io import BytesIO

from hardwon.api.agent import Agent
from hardwon.files.traces.reading import read_stream
from hardwon.files.traces.spans import Span, unpacked
from hardwon.replay.traces import learn_trace


def receive_traces(agent: Agent, otlp_json: bytes, *, user: str | None) -> int:
    """Record a batch of spans, all as those of `user` if one is given. Returns how many could not be read."""
    export = read_stream(BytesIO(otlp_json), "The body")
    for data in export.traces if export else ():
        spans = unpacked(data)
        learn_trace(agent._env, spans if user is None else list(_apart(spans, user)), user=user, live=True)
    return export.passed_over if export else 0


def _apart(spans: list[Span], user: str) -> Iterator[Span]:
    """Or one user could reach another's trace by sending its id."""
    trace = f"{spans[0].trace[:200]}:{blake2b(user.encode(), digest_size=8).hexdigest()}"
    return (replace(span, trace=trace) for span in spans)
