from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from hardwon import Agent, Hardwon
from hardwon.server.http import limits
from tests.server.serving import serving
from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

API = "/api/v1"
ONCE = {"Idempotency-Key": "k"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@both_databases
def test_size_nesting_and_batches_have_limits(hw):
    with serving(hw, max_body_bytes=100_000) as server:
        http = server.http()

        def post(path, content):
            return http.post(f"{API}/{path}", content=content, headers=JSON)

        assert post("memories", b" " * 100_001).status_code == 413
        assert post("memories", iter([b" " * 60_000] * 2)).status_code == 413
        assert "nested" in post("memories", b"[" * 90_000).json()["message"]
        assert post("memories", b'{"text": "\\"%b"}' % (b"[" * 500)).status_code == 200
        assert "1000" in http.post(f"{API}/memories/batch", json={"items": [{"text": "a"}] * 1_001}).json()["message"]


def test_a_key_past_its_rate_is_refused_and_others_are_not(hw):
    with serving(hw, requests_per_second=1) as server:
        hasty, other = server.http(), server.http()
        answers = [hasty.get(f"{API}/agents") for _ in range(20)]

        assert answers[0].status_code == other.get(f"{API}/agents").status_code == 200
        assert (429, "1") in [(it.status_code, it.headers.get("retry-after")) for it in answers]


def test_long_jobs_leave_room_for_other_requests(server):
    http = server.http()
    with ExitStack() as running:
        for _ in range(limits.MAX_JOBS):
            running.enter_context(limits.long_job())
        assert (http.post(f"{API}/reports").status_code, http.get(f"{API}/agents").status_code) == (429, 200)
    assert http.post(f"{API}/reports").status_code == 200


@both_databases
def test_requests_that_race_with_one_idempotency_key_act_once(server, hw):
    http = server.http()

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: http.post(f"{API}/episodes", json={"task": "Hi"}, headers=ONCE), range(8)))

    assert {it.json()["episode"]["id"] for it in answers} == {it.id for it in hw.agent().episodes.list()}
    assert sum("idempotent-replayed" in it.headers for it in answers) == 7
    assert http.post(f"{API}/episodes", json={"task": "Other"}, headers=ONCE).status_code == 422


def test_a_refused_request_may_be_mended_but_a_failed_one_is_not_run_again(server, monkeypatch):
    http = server.http()
    assert http.post(f"{API}/episodes", json={"task": ""}, headers=ONCE).status_code == 422

    monkeypatch.setattr(Agent, "begin", lambda *arguments, **options: 1 / 0)

    statuses = [http.post(f"{API}/episodes", json={"task": "Hi"}, headers=ONCE).status_code for _ in range(2)]
    assert statuses == [500, 409]


@both_databases
def test_an_erasure_takes_kept_answers_with_it_even_one_on_its_way(server, hw, db, monkeypatch):
    http, begin = server.http(), Agent.begin

    def begin_and_be_erased(*arguments, **options):
        episode = begin(*arguments, **options)
        hw.erase(user="ivo")
        return episode

    monkeypatch.setattr(Agent, "begin", begin_and_be_erased)
    statuses = [
        http.post(f"{API}/episodes?user=ivo", json={"task": "quokka"}, headers=ONCE).status_code for _ in range(2)
    ]

    assert statuses == [200, 409]
    assert b"quokka" not in stored_bytes(db)


def test_metrics_count_by_route_and_name_nobody(server):
    http = server.http()
    http.get(f"{API}/memories/quokka?user=ivo")

    text = http.get("/metrics").text

    assert 'hardwon_requests_total{method="GET",route="/api/v1/memories/{id}",status="404"} 1.0' in text
    assert "quokka" not in text
    assert server.http(None).get("/health").json()["status"] == "healthy"
