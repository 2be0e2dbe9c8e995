import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from graphql import build_client_schema, get_introspection_query

from hardwon import Hardwon
from hardwon.api.memories import Memories

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def http(server):
    return server.http("read", agent="support")


def ask(http, fields, scope='user: "una"'):
    answer = http.post("/graphql", json={"query": f"{{ agent({scope}) {{ {fields} }} }}"})
    assert "errors" not in answer.json(), answer.text
    return answer.json()["data"]["agent"]


def refusal(http, query, **more):
    answer = http.post("/graphql", json={"query": query, **more})
    return answer.status_code, answer.json()["errors"][0]["message"]


def column(page, name):
    return [item[name] for item in page["items"]]


@both_databases
def test_filters_apply_before_the_page_is_cut(http, agent):
    for n in range(10):
        options = {"tags": ["even"] * (1 - n % 2), "importance": n / 10, "at": MONDAY + timedelta(n)}
        agent.memories.add(f"Note {n}{'%' * (n == 3)}", user="una", metadata={"n": n}, **options)
    agent.memories.add("Lapsed", user="una", expires_at=datetime(2020, 1, 1, tzinfo=UTC))

    for filter, first_two, total in [
        ("{}", [0, 1], 10),
        ('{tags: ["even"], where: {n: {gte: 3}}}', [4, 6], 3),
        ('{since: "2026-03-04T10:00:00+01:00", until: "2026-03-06T09:00:00"}', [2, 3], 3),
        ("{minImportance: 0.9}", [9], 1),
        ('{contains: "%"}', [3], 1),
    ]:
        page = ask(http, f"memories(filter: {filter}, first: 2) {{ total items {{ metadata }} }}")["memories"]
        assert ([it["n"] for it in column(page, "metadata")], page["total"]) == (first_two, total), filter


@pytest.mark.parametrize("descending", [False, True])
@both_databases
def test_pages_follow_any_order_through_ties_and_missing_values(http, agent, descending):
    costs = [0.3, None, 0.1, 0.3, None, 0.3, 0.0]
    for n, cost in enumerate(costs):
        agent.begin(str(n), user="una", at=MONDAY - timedelta(n // 2)).finish("", cost=cost)

    for order, expected in {"COST": "1462035", "TIME": "6452301"}.items():
        seen, after = [], "null"
        while after != '"None"':
            arguments = f"orderBy: {order}, descending: {str(descending).lower()}, first: 2, after: {after}"
            page = ask(http, f"episodes({arguments}) {{ next items {{ task }} }}")["episodes"]
            seen, after = seen + column(page, "task"), f'"{page["next"]}"'
        assert "".join(seen) == expected[:: -1 if descending else 1]


@both_databases
def test_one_query_follows_a_lesson_from_its_words_to_its_use(http, agent):
    first = agent.begin("Count to two", user="una")
    first.finish("- One\n- Two")
    first.feedback("stop using bullet points")
    second = agent.begin("Count on", user="una")
    second.step("abacus", arguments={"to": 4})
    second.outcome(score=0.9)

    found = ask(
        http,
        """episodes(filter: {success: true}) { items { task success outcome { score } steps { tool arguments }
             lessons { words episodes { task feedback { kind } } } } }
           lessons(filter: {status: ["active"], origin: ["user"], underReview: false}, orderBy: SUPPORT) { total }""",
    )

    source = {"task": "Count to two", "feedback": [{"kind": "correction"}]}
    assert found["lessons"] == {"total": 1}
    assert found["episodes"]["items"] == [
        {
            "task": "Count on",
            "success": True,
            "outcome": {"score": 0.9},
            "steps": [{"tool": "abacus", "arguments": {"to": 4}}],
            "lessons": [{"words": "stop using bullet points", "episodes": [source]}],
        }
    ]


@both_databases
def test_aggregates_go_by_period_and_group_and_agree_with_the_report(server, agent):
    agent.workflows.save("refunds", "1. Refund.")
    for n, (day, success) in enumerate([(0, False), (6, True), (6, None), (7, True), (8, True)]):
        if day == 8:
            agent.workflows.save("refunds", "1. Ask. 2. Refund.")
        episode = agent.begin(f"Task {n}", user=f"user {n % 2}", at=MONDAY + timedelta(day), workflow="refunds")
        episode.finish("Done", cost=0.5, tokens=10)
        episode.outcome(success, metadata={"satisfaction": n + 1})

    found = ask(
        server.http(),
        """weeks: episodeStats(per: WEEK) { start count totalCost success { value count } satisfaction { value } }
           versions: episodeStats(groupBy: [WORKFLOW_VERSION]) { group count successes totalTokens }
           all: episodeStats { success { value interval } }
           none: episodeStats(filter: {ref: "x"}) { count success { value } }
           workflowCounts(groupBy: [STATUS]) { group count }""",
        'name: "support", allUsers: true',
    )

    assert [tuple(week.values()) for week in found["weeks"]] == [
        ("2026-03-02T00:00:00+00:00", 3, 1.5, {"value": 0.5, "count": 2}, {"value": 2.0}),
        ("2026-03-09T00:00:00+00:00", 2, 1.0, {"value": 1.0, "count": 2}, {"value": 4.5}),
    ]
    assert [tuple(it.values()) for it in found["versions"]] == [
        ({"workflowVersion": 1}, 4, 2, 40),
        ({"workflowVersion": 2}, 1, 1, 10),
    ]
    assert found["all"] == [{"success": {"value": 0.75, "interval": list(agent.report().overall.success.interval)}}]
    assert found["none"] == [{"count": 0, "success": {"value": None}}]
    assert [it["group"]["status"] for it in found["workflowCounts"]] == ["replaced", "live"]


@both_databases
def test_a_user_reads_only_their_own_on_every_field(server, http, agent):
    ivos = agent.memories.add_many([{"text": f"boat boat {n}", "user": "ivo"} for n in range(300)])
    agent.memories.add_many([{"text": f"Once saw a boat in {town}", "user": "una"} for town in ("Bari", "Cork")])
    episode = agent.begin("Moor the boat", user="ivo")
    episode.outcome(True)
    lesson = agent.teach("Always call the boat Marlin", user="ivo").lesson
    agent.lessons.propose("Ask for the berth first", reason="ivo said pier 4", episodes=[episode.id])
    agent.begin("Open the shop").outcome(False)
    everything = """memories(first: 2) { total items { user } } search(query: "boat", limit: 2) { user }
        memoryCounts(groupBy: [USER]) { group count } episodes { total } episodeStats { count success { value } }
        lessons { items { user words episodes { id } } } lessonCounts { count }"""
    shared = {
        "episodes": {"total": 1},
        "episodeStats": [{"count": 1, "success": {"value": 0}}],
        "lessons": {"items": [{"user": None, "words": None, "episodes": []}]},
        "lessonCounts": [{"count": 1}],
    }

    unas = server.http("operator", user="una")
    assert ask(unas, everything, 'name: "support"') == shared | {
        "memories": {"total": 2, "items": [{"user": "una"}] * 2},
        "search": [{"user": "una"}] * 2,
        "memoryCounts": [{"group": {"user": "una"}, "count": 2}],
    }
    nothing = {"memories": {"total": 0, "items": []}, "search": [], "memoryCounts": []}
    assert ask(http, everything, "user: null") == shared | nothing
    for kind, id in {"memory": ivos[0].id, "episode": episode.id, "lesson": lesson.id}.items():
        assert refusal(http, f'{{ agent(user: "una") {{ {kind}(id: "{id}") {{ id }} }} }}')[0] == 404
    for client, scope, status in [
        (unas, 'user: "ivo"', 403),
        (unas, "allUsers: true", 403),
        (http, "allUsers: true", 403),
        (http, 'name: "other"', 403),
        (http, 'user: ""', 422),
    ]:
        assert refusal(client, f"{{ agent({scope}) {{ name }} }}")[0] == status
    assert ask(server.http(tenant="other"), "memories { total }", 'name: "support", allUsers: true') == {
        "memories": {"total": 0}
    }


def test_only_an_operator_of_every_user_reads_the_reason_for_a_version(server, http, agent):
    agent.workflows.save("refunds", "1. Refund.", reason="First")
    agent.workflows.propose("refunds", "1. Ask.", reason="ivo complained")
    fields = 'workflows(orderBy: NAME) { items { reason } } workflow(name: "refunds", version: 2) { reason }'

    hidden, whole = ["", ""], ["First", "ivo complained"]
    for client, reasons in ((http, hidden), (server.http("operator", user="una"), hidden), (server.http(), whole)):
        found = ask(client, fields, 'name: "support"')
        assert (column(found["workflows"], "reason"), found["workflow"]["reason"]) == (reasons, reasons[1])


def test_bad_and_oversized_queries_are_refused_by_name_and_stay_out_of_the_log(http, agent, caplog):
    agent.memories.add_many([{"text": str(n)} for n in range(1_000)])
    deep = "lessons { episodes { " * 4 + "id" + " } }" * 4
    for fields, status, named in [
        ('memory(id: "not-an-id") { id }', 404, "not-an-id"),
        (f'episode(id: "epi_{"0" * 23}") {{ id }}', 404, "no episode"),
        ('memories(first: "ten") { total }', 400, "first"),
        ("memories(first: 1001) { total }", 422, "first"),
        ('memories(after: "é") { total }', 422, "after"),
        ('search(query: ["secret"]) { id }', 400, "query"),
        ('memories(filter: {contains: "\\u0000"}) { total }', 422, "filter.contains"),
        ('memories(filter: {since: "soon"}) { total }', 400, "since"),
        ("memories(filter: {where: []}) { total }", 422, "filter.where"),
        ('lessons(filter: {status: ["secret"]}) { total }', 422, "filter.status"),
        ("secret", 400, "secret"),
        (f"episodes {{ items {{ {deep} }} }}", 400, "depth"),
        (" ".join(f"a{n}: name" for n in range(16)), 400, "aliases"),
        ("name " * 1_001, 400, "tokens"),
        ("a {" * 490, 400, ""),
        (" ".join(f"a{n}: memories(first: 1000) {{ next }}" for n in range(6)), 422, "5,000 rows"),
    ]:
        got, message = refusal(http, f"{{ agent {{ {fields} }} }}")
        assert (got, named in message) == (status, True), (fields[:60], message)
    assert "read-only" in refusal(http, "mutation { erase }")[1]
    assert "operationName" in refusal(http, "{ agents }", operationName="Other")[1]
    assert refusal(http, ["{ agents }"]) == (422, "query: Input should be a valid string.")
    broken = http.post("/graphql", content=b'{"query', headers={"content-type": "application/json"})
    assert (broken.status_code, list(broken.json())) == (422, ["errors"])
    assert ask(http, "memories { total }") == {"memories": {"total": 1_000}}
    assert "secret" not in caplog.text


def test_a_fault_of_the_server_is_logged_and_masked(http, monkeypatch, caplog):
    monkeypatch.setattr(Memories, "search", lambda self, query, **more: {}[query])
    status, message = refusal(http, '{ agent { search(query: "secret") { id } } }')
    assert (status, "KeyError" in caplog.text, "secret" in message + caplog.text) == (500, True, False)


def test_tools_can_read_the_schema_with_a_key(server, http):
    request = {"query": get_introspection_query()}
    schema = build_client_schema(http.post("/graphql", json=request).json()["data"])
    assert (list(schema.query_type.fields), schema.mutation_type) == (["agents", "agent"], None)
    assert server.http(None).post("/graphql", json=request).status_code == 401
    assert http.get("/graphql", headers={"accept": "text/html"}).status_code == 405


def test_the_queries_in_the_manual_run(server):
    manual = (Path(__file__).parents[2] / "docs" / "server.md").read_text(encoding="utf-8")
    queries = re.findall(r"```graphql\n(.*?)```", manual, re.DOTALL)
    assert [list(server.http().post("/graphql", json={"query": query}).json()) for query in queries] == [["data"]] * 2
