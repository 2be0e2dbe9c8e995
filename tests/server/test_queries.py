"""A query that a client cut in the middle of a character is still searched for, by every protocol."""

import json

import pytest

pytestmark = pytest.mark.only_on("sqlite")
TEXT, QUERY = "The team lunch is on Friday", "team lunch \ud83d"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/v1/memories/search", {"query": QUERY}),
        ("/v1/memory/recall", {"agent_id": "default", "query": QUERY}),
        ("/v1/memory/search", {"query": QUERY}),
    ],
)
def test_the_broken_character_is_dropped(server, hw, path, body):
    hw.agent().memories.add(TEXT)
    headers = {"content-type": "application/json"}
    http = server.http()
    if path == "/v1/memory/search":
        headers["x-api-key"] = http.headers.pop("authorization").removeprefix("Bearer ")

    assert TEXT in http.post(path, content=json.dumps(body), headers=headers).text
