"""Every route asks of a key what its twin over REST asks."""

from urllib.parse import parse_qsl

import pytest
from fastapi.routing import iter_route_contexts

from hardwon import Hardwon
from hardwon.runtime import Runtime
from hardwon.server import dashboard
from tests.dashboard.browsing import words

pytestmark = pytest.mark.only_on("sqlite")
TWINS = {
    "GET /approvals": ["", "/inbox", "/inbox/count"],
    "GET /episodes": [
        "/episodes",
        "/episodes.csv",
        "/episodes/{id}",
        "/users",
        "/users/one",
        "POST /episodes/{id}/case",
    ],
    "GET /lessons": ["/lessons", "/lessons.csv", "/lessons/{id}"],
    "GET /changes": ["/changes", "/changes.csv", "/changes/{id}"],
    "GET /workflows": ["/workflows", "/workflows/versions"],
    "GET /reports": ["/overview/episodes", "/overview/weak-areas", "/findings", "/findings/{id}"],
    "GET /trials/x": ["/trials/{id}"],
    "GET /episodes?all_users=true": ["/users.csv", "/projects"],
    "GET /export": ["/users/export"],
    "POST /briefings": ["/playground", "/playground/task", "/playground/replay", "POST /playground/task"],
    "POST /episodes/x/feedback": ["POST /episodes/{id}/feedback", "POST /episodes/{id}/correction"],
    "POST /episodes/x/outcome": ["POST /episodes/{id}/answer"],
    "POST /lessons/preview": ["/teach", "POST /teach"],
    "POST /lessons/move": ["POST /lessons"],
    "PATCH /memories/x": ["POST /memories/{id}/correct", "POST /memories/{id}/forget"],
    "POST /lessons/x/approve": ["POST /lessons/{id}/approve"],
    "POST /lessons/x/retire": ["POST /lessons/{id}/retire"],
    "POST /changes/x/undo": ["POST /changes/{id}/undo"],
    "POST /workflows": ["POST /workflows"],
    "POST /workflows/approve": ["POST /workflows/approve"],
    "POST /workflows/reject": ["POST /workflows/reject"],
    "POST /workflows/rollback": ["POST /workflows/rollback"],
    "POST /approvals/x/decision": [f"POST /approvals/{{id}}/{it}" for it in ("approve", "decline", "result")],
    "POST /handovers/x/answer": ["POST /handovers/{id}/answer"],
    "POST /apps/x/evaluations": ["POST /playground", "POST /playground/resume"],
    "POST /replays": ["POST /playground/replay"],
}
ROUTES = {it if it.startswith("POST") else f"GET {it}": twin for twin, routes in TWINS.items() for it in routes}


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def test_every_route_has_a_twin():
    routes = (it for module in dashboard._PAGES for it in iter_route_contexts(module.router.routes))

    # Erasing cannot be tried without doing it, so it is compared along with the other acts on real records.
    assert {f"{method} {it.path}" for it in routes for method in it.methods} == {*ROUTES, "POST /users/erase"}


@pytest.mark.parametrize(
    ("role", "limits", "query"),
    [
        ("read", {}, {}),
        ("agent", {}, {}),
        ("operator", {"user": "una"}, {}),
        ("operator", {"user": "una"}, {"user": "ivo"}),
        ("operator", {"agent": "support"}, {"agent": "sales"}),
    ],
)
def test_a_key_is_refused_here_just_where_it_is_refused_over_rest(server, role, limits, query):
    http = server.http(role, **limits)

    def refused(prefix, route):
        method, _, path = route.replace("{id}", "x").partition(" ")
        path, _, own = path.partition("?")
        asked = query | dict(parse_qsl(own))
        return http.request(method, prefix + path, params=asked).status_code == 403

    there = {twin: refused("/api/v1", twin) for twin in TWINS}

    assert {it: refused("/dashboard", it) for it in ROUTES} == {it: there[twin] for it, twin in ROUTES.items()}


def test_working_memory_is_shown_only_to_a_key_that_could_export_it(agent, web):
    Runtime(agent, lambda context: "Noted.").send("My pet is a quokka.", user="una", session="s")
    operators, hers = (words(it.get("/users/one", name="una")) for it in (web(), web("agent", user="una")))

    assert ("Pet a quokka" in operators, "Pet a quokka" in hers) == (True, False)
    assert "This key cannot export" in hers
