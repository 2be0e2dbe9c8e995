import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags, use_span

from hardwon import Hardwon
from tests.replay.tracing import REPLY, TASK, as_otlp, run_traced, sdk_spans
from tests.server.serving import serving

JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Hardwon(tmp_path_factory.mktemp("otlp") / "db", embedder=None) as hardwon, serving(hardwon) as running:
        yield running


def episodes(server, agent):
    return list(server.hardwon.agent(agent).episodes.list(all_users=True))


def test_one_variable_is_enough_for_an_instrumented_agent_to_be_recorded_and_heard(server, monkeypatch):
    key, said = server.key("agent", agent="live"), "Refund it, and from now on never use emoji in your replies."
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url.replace("//", f"//hardwon:{key}@"))
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))

    run_traced(provider, said, **{"user.id": "una"})
    provider.shutdown()

    (episode,) = episodes(server, "live")
    assert (episode.task, episode.reply, episode.user, len(episode.steps)) == (said, REPLY, "una", 2)
    # Only the root names the user, and it comes last.
    assert [it.user for it in server.hardwon.agent("live").lessons.list(all_users=True, status="all")] == ["una"]


def test_someone_unknown_is_heard_though_the_root_is_in_another_service(server):
    provider, headers = TracerProvider(), {"x-api-key": server.key("agent", agent="behind")}
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces", headers=headers)))
    caller = SpanContext(1, 2, is_remote=True, trace_flags=TraceFlags(TraceFlags.SAMPLED))

    with use_span(NonRecordingSpan(caller)):
        run_traced(provider, "From now on never use emoji in your replies.")
    provider.shutdown()

    assert server.hardwon.agent("behind").lessons.list(all_users=True, status="pending")


def test_spans_that_come_at_once_and_twice_make_one_episode(db):
    with Hardwon(db, embedder=None) as hardwon, serving(hardwon) as server, ThreadPoolExecutor(4) as pool:
        http, packed = server.http("agent"), JSON | {"content-encoding": "gzip"}
        bodies = [gzip.compress(as_otlp([span]).encode()) for span in sdk_spans()] * 2

        answers = list(pool.map(lambda body: http.post("/v1/traces", content=body, headers=packed), bodies))

        assert {(it.status_code, it.text) for it in answers} == {(200, "{}")}
        assert [(it.task, len(it.steps), it.user) for it in episodes(server, "default")] == [(TASK, 2, "una")]


def test_a_users_key_records_only_for_that_user_and_cannot_reach_anothers_trace(server):
    server.http("agent", agent="bound").post("/v1/traces", content=as_otlp(sdk_spans()), headers=JSON)

    server.http("agent", agent="bound", user="ivo").post("/v1/traces", content=as_otlp(sdk_spans()[-1:]), headers=JSON)

    assert [it.user for it in episodes(server, "bound")] == ["una"]


@pytest.mark.parametrize(
    ("role", "body", "headers", "status", "message"),
    [
        (None, b"{}", JSON, 401, "Send a key"),
        ("agent", b"{}", {"content-type": "text/plain"}, 415, "application/x-protobuf"),
        ("agent", b'{"resourceSpans": [', JSON, 400, "not valid JSON"),
        ("agent", b"[" * 500, JSON, 400, "nested"),
        ("agent", b"\xff\xff", {"content-type": "application/x-protobuf"}, 400, "not an OTLP request"),
        ("agent", gzip.compress(b" " * 2**25 + b"{}", 1), JSON | {"content-encoding": "gzip"}, 413, "Unpacked"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_refused_with_its_cause(server, role, body, headers, status, message):
    answer = server.http(role).post("/v1/traces", content=body, headers=headers)

    assert answer.status_code == status
    assert message in answer.json()["message"]
