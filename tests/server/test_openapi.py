"""Requests drawn from the OpenAPI file, valid and not. HARDWON_FUZZ sets how many go to each route."""

import os
from itertools import cycle

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from hardwon import Hardwon
from tests.server.serving import serving
from tests.server.world import seed

EXAMPLES = int(os.environ.get("HARDWON_FUZZ", "0"))
MODES = list(schemathesis.GenerationMode) if EXAMPLES else [schemathesis.GenerationMode.POSITIVE]


def statuses(operation, mode, ids, key):
    real = cycle([id for word, some in ids.items() if word in operation.path for id in some] + [None])
    seen = []

    @settings(max_examples=EXAMPLES or 4, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def send(case):
        # A drawn id, agent or user would end at "not found".
        if "id" in (case.path_parameters or {}) and (id := next(real)):
            case.path_parameters["id"], case.query = id, {"user": "ivo"}
        if case.path_parameters and "app" in case.path_parameters and isinstance(case.body, dict):
            case.body["cases"] = case.body.get("cases") or [{"task": "Hello", "expected": "Hi"}]
        answer = case.call(headers={"Authorization": f"Bearer {key}"})
        assert answer.status_code < 500, case.as_curl_command()
        seen.append(answer.status_code)

    send()
    return seen


def test_no_drawn_request_is_a_server_error():
    with Hardwon(":memory:", embedder=None) as hardwon, serving(hardwon) as server:
        ids, key = seed(hardwon).ids, server.key()
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json", timeout=120).include(path_regex="^/api/")
        operations = [result.ok() for result in schema.get_all_operations()]
        seen = [status for it in operations for mode in MODES for status in statuses(it, mode, ids, key)]

    assert len(operations) > 60
    assert {200, 404, 422} <= set(seen)
