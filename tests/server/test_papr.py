# ruff: noqa: F811  (fixtures are imported)
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from papr_memory import APIStatusError, NotFoundError, PermissionDeniedError, UnprocessableEntityError

from hardwon import Hardwon
from tests.server.vendors import add, papr, rows_of  # noqa: F401
from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
NPM = Path(__file__).with_name("papr-npm")
THUMBS_UP = {"feedback_type": "thumbs_up", "feedback_source": "inline"}


def found(client, query="anything", **options):
    return [memory.content for memory in client.memory.search(query=query, **options).data.memories]


def ask(client, query, **more):
    return client.graphql.query(extra_body={"query": query, **more})


def test_a_client_uses_its_keys_agent_or_else_the_default_one(papr, hw):
    add(papr(), "Parks on level 3.", "una", custom_metadata={"floor": 3})
    add(papr(agent="support"), "Parks on level 5.", "una")

    (memory,) = hw.agent().memories.list(user="una")
    assert (memory.text, memory.metadata) == ("Parks on level 3.", {"floor": 3})
    assert "level 5" in hw.agent("support").brief("Where do I park?", user="una").text
    assert found(papr(agent="support"), external_user_id="una") == ["Parks on level 5."]
    with pytest.raises(NotFoundError):
        papr(agent="support").memory.get(memory.id)


@both_databases
def test_a_filter_compares_whole_typed_values(papr):
    client = papr()
    add(client, "One.", tier="golden", flag=0, **{"or": 1})
    add(client, "Two.", tier=["gold", "new"], flag=False)

    assert found(client, metadata={"tier": "gold"}) == found(client, metadata={"flag": False}) == ["Two."]
    assert found(client, metadata={"or": 1}) == ["One."]


def test_a_batch_keeps_its_good_items_and_names_the_bad(papr):
    client = papr()
    items = [{"content": ""}, {"content": "Kept."}, {"content": 7}, {"content": "Ivo's.", "external_user_id": "ivo"}]

    answer = client.memory.add_batch(memories=items, external_user_id="una")

    assert [error.index for error in answer.errors] == [0, 2, 3]
    assert "content" in answer.errors[1].error
    assert found(client, external_user_id="una") == ["Kept."]


@pytest.mark.parametrize("other", [{"user": "una"}, {"tenant": "elsewhere"}, {"agent": "sales"}])
@both_databases
def test_a_key_reaches_nothing_of_another_user_agent_or_tenant(papr, other):
    owner, una = papr(), papr(**other)
    owner.memory.add_batch(memories=[{"content": f"Boat {n} is moored."} for n in range(20)], external_user_id="ivo")
    search = owner.memory.search(query="boat", external_user_id="ivo")
    ivos, shared = search.data.memories[0], add(owner, "The harbour has boats.")
    feedback = owner.feedback.submit(search_id=search.search_id, feedback_data=THUMBS_UP).feedback_id
    own = {"Likes tea.", "Has a cat."}
    for content in own:
        add(una, content)

    assert set(found(una, "boat", max_memories=2)) == own
    assert {row["content"] for row in ask(una, "{ memories { content } }")["data"]["memories"]} == own
    assert una.user.list().total == len(una.user.list().data) == ("user" in other)
    for call in (
        *(
            lambda id=id, call=call: call(id)
            for id in (ivos.id, shared)
            for call in (una.memory.get, una.memory.delete)
        ),
        *(lambda call=call: call(ivos.user_id) for call in (una.user.get, una.user.update, una.user.delete)),
        lambda: una.memory.update(ivos.id, content="Sunk."),
        lambda: una.memory.search(query="boat", user_id=ivos.user_id),
        lambda: una.user.delete("ivo", is_external=True),
        lambda: una.feedback.get_by_id(feedback),
        lambda: una.feedback.submit(search_id=search.search_id, feedback_data=THUMBS_UP),
    ):
        with pytest.raises(NotFoundError):
            call()
    assert una.memory.delete_all().total_successful == 2
    assert (len(found(owner, external_user_id="ivo")), len(found(owner))) == (20, 1)


def test_roles_hold(papr, hw):
    id = add(papr(), "Hello.", "ivo")
    user_id = papr().user.list().data[0].user_id
    reader, worker, una, before = papr("read"), papr("agent"), papr(user="una"), rows_of(hw)

    assert found(reader, external_user_id="ivo") == ["Hello."]
    for call in (
        lambda: add(reader, "More."),
        lambda: reader.memory.update(id, content="Changed."),
        lambda: reader.memory.delete(id),
        lambda: reader.memory.delete_all(external_user_id="ivo"),
        lambda: reader.user.create(external_id="new"),
        lambda: reader.feedback.submit(search_id="any", feedback_data=THUMBS_UP),
        lambda: worker.user.list(),
        lambda: worker.user.delete(user_id),
        lambda: worker.user.update(user_id, external_id="other"),
        lambda: found(una, metadata={"external_user_id": "ivo"}),
        lambda: una.user.list(external_id="ivo"),
    ):
        with pytest.raises(PermissionDeniedError):
            call()
    assert rows_of(hw) == before


@pytest.mark.parametrize("through", ["papr", "erase"])
@both_databases
def test_nothing_of_a_deleted_user_remains(papr, hw, db, through):
    client = papr()
    user = client.user.create(external_id="una", email="zanzibar@example.com")
    add(client, "Never mention zanzibar.", "una", category="learning")
    add(client, "The zanzibar trip was booked.", "una", category="outcome", success=True, ticket_id="zanzibar")
    correction = {"feedback_type": "correction", "feedback_source": "inline", "feedback_text": "It is in zanzibar."}
    for search in (client.memory.search(query="zanzibar", external_user_id="una"), client.memory.search(query="trips")):
        client.feedback.submit(search_id=search.search_id, feedback_data=correction, external_user_id="una")
    kept = add(client, "Stays.", "ivo")
    hw.agent("sales").memories.add("Another agent's.", user="una")
    assert {"papr_users", "papr_searches", "papr_feedback", "mirrors", "lessons", "episodes"} <= rows_of(
        hw, "una"
    ).keys()

    client.user.delete(user.user_id) if through == "papr" else hw.erase(user="una")

    assert rows_of(hw, "una") == ({"memories": 1, "memory_cards": 1} if through == "papr" else {})
    assert b"zanzibar" not in stored_bytes(db)
    assert (found(client, external_user_id="una"), client.memory.get(kept).code) == ([], 200)


@both_databases
def test_a_user_takes_their_records_to_a_new_external_id(papr, hw):
    client = papr()
    add(client, "Likes tea.", "una")
    add(client, "Has a boat.", "ivo")
    user_id = client.user.list(external_id="una").data[0].user_id

    with pytest.raises(UnprocessableEntityError, match="external_id"):
        client.user.update(user_id, external_id="ivo")
    client.user.update(user_id, external_id="una-2")

    assert found(client, user_id=user_id) == found(client, external_user_id="una-2") == ["Likes tea."]
    assert rows_of(hw, "una") == {}
    assert not hw.agent().memories.add("Likes tea.", user="una").duplicate


@both_databases
def test_an_export_carries_users_and_mirrors(papr, hw, tmp_path):
    id = add(papr(), "Never use emoji.", "una", category="learning")
    hw.export(tmp_path / "all.jsonl")

    with Hardwon(tmp_path / "other.db") as other:
        other.import_(tmp_path / "all.jsonl")
        assert rows_of(other) == rows_of(hw)
        other.agent().memories.delete(id, user="una")
        assert other.agent().lessons.list(user="una") == []


def test_bad_input_is_refused_in_paprs_shape_and_names_the_field(server, papr):
    http, headers = server.http(None), {"X-API-Key": server.key(), "Content-Type": "application/json"}
    for path, body, field in [
        ("memory", '{"content": ', "body"),
        ("memory", '{"content": ["x"]}', "content"),
        ("memory", '{"content": "x", "external_user_id": ""}', "external_user_id"),
        ("memory", '{"content": "x", "metadata": {"external_user_id": 7}}', "external_user_id"),
        ("memory", '{"content": "x", "metadata": {"n": NaN}}', "metadata"),
        ("memory", '{"content": "x", "metadata": {"customMetadata": [1]}}', "customMetadata"),
        ("memory", '{"content": "x", "namespace_id": "n"}', "namespace_id"),
        ("memory/search", '{"query": "x", "metadata": {"organization_id": "o"}}', "organization_id"),
        ("memory/search", '{"query": "x", "search_acl": {"read": []}}', "search_acl"),
        ("memory/search?max_memories=ten", '{"query": "x"}', "max_memories"),
        ("user", '{"external_id": "\\u0000"}', "external_id"),
        ("feedback", '{"search_id": "s", "feedbackData": {"feedbackType": "shrug"}}', "feedbackType"),
    ]:
        answer = http.post(f"/v1/{path}", content=body, headers=headers)

        assert (answer.status_code, answer.json()["code"], answer.json()["status"]) == (422, 422, "error"), body
        assert field in answer.json()["error"]
    assert http.delete("/v1/memory/all?external_user_id=", headers=headers).status_code == 422
    assert http.get("/v1/memory/not-an-id", headers=headers).json()["code"] == 404
    assert http.get("/v1/user").json()["code"] == 401
    with pytest.raises(APIStatusError, match="413"):
        add(papr(), "x" * 15_001)


@both_databases
def test_graphql_reads_paths_and_pages(papr):
    client = papr()
    for n in range(4):
        add(client, f"Note {n}.", n=n, app={"version": f"{n}.0"}, kind='a "metadata.b" # c')
    query = r"""query Notes($skip: Int = 1) {  # metadata.n "
      memories(where: {metadata: {kind: "a \"metadata.b\" # c"}}, order_by: {created_at: desc}, limit: 2, offset: $skip)
      { metadata.app.version  metadata { n }  absent }
    }"""

    assert ask(client, query) == {
        "data": {"memories": [{"version": "2.0", "metadata": {"n": 2}}, {"version": "1.0", "metadata": {"n": 1}}]}
    }


def test_graphql_refuses_what_it_cannot_answer(papr):
    client = papr()
    for query, cause in [
        ("{ memories " + "{ a " * 2_000 + "}" * 2_001, "nested"),
        ("{ memories { " + "id " * 10_000 + "} }", "characters"),
        ("{ memories { " + "id " * 300 + "} }", "fields"),
        ("mutation { memories { id } }", "Only queries"),
        ("{ memories { ...f } } fragment f on Memory { ...f }", "Fragments"),
        ("{ memories(where: {category: 1}) { id } }", "where.category"),
        ("{ memories(where: {metadata: {a: $a}}) { id } }", "$a"),
        ('{ memories(where: {metadata: {external_user_id: "ivo"}}) { id } }', "own user"),
        ("{ memories(limit: " + "9" * 5_000 + ") { id } }", "limit"),
        ("", "Syntax"),
    ]:
        assert cause in ask(client, query)["errors"][0]["message"]


@pytest.mark.skipif(
    not (shutil.which("node") and (NPM / "node_modules").is_dir()),
    reason="needs node, and `npm install --no-package-lock` in tests/server/papr-npm",
)
def test_the_npm_sdk_adds_and_searches(server):
    command = ["node", "add-and-search.js", server.url, server.key("agent")]

    ran = subprocess.run(command, cwd=NPM, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True, timeout=60)

    assert ran.returncode == 0, ran.stderr
    printed = json.loads(ran.stdout)
    assert [(it["id"], it["content"], it["topics"]) for it in printed["found"]] == [
        (printed["ids"][1], "Is allergic to peanuts.", ["profile"])
    ]


@both_databases
def test_a_renamed_users_keys_follow_them(papr):
    operator, keys = papr(), [papr("agent", user="una"), papr("agent", user="una", agent="default")]
    mine = add(operator, "The boat is blue.", "una")
    operator.user.update(operator.user.list(external_id="una").data[0].user_id, external_id="una-2")
    add(operator, "The boat is red.", "una")

    for client in keys:
        assert [it.id for it in client.memory.search(query="boat").data.memories] == [mine]


@pytest.mark.parametrize(("elsewhere", "limits"), [("una", {}), ("una-2", {}), ("ivo", {"agent": "default"})])
def test_a_rename_does_not_move_a_key_that_opens_other_agents(papr, hw, elsewhere, limits):
    operator, user = papr(**limits), papr("agent", user="una").user.create(external_id="una")
    hw.agent("other").memories.add("The boat is red.", user=elsewhere)

    with pytest.raises(Exception, match="Revoke that key"):
        operator.user.update(user.user_id, external_id="una-2")

    assert operator.user.get(user.user_id).external_id == "una"
