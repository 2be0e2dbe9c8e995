# ruff: noqa: F811  (fixtures are imported)
import time
from datetime import UTC, datetime, timedelta

import pytest
from dakera import (
    BatchForgetRequest,
    BatchMemoryFilter,
    BatchRecallRequest,
    BatchStoreMemoryItem,
    BatchStoreMemoryRequest,
)
from dakera.exceptions import AuthorizationError, DakeraError, NotFoundError, ValidationError

from hardwon import Hardwon
from tests.server.serving import serving
from tests.server.vendors import dakera, rows_of  # noqa: F401

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
LESSON = {"tags": ["type:lesson"]}


def recalled(client, query, agent="support", **options):
    return [hit.content for hit in client.recall(agent, query, **options).memories]


def in_force(agent, user=None):
    return [lesson.text for lesson in agent.lessons.list(user=user)]


def test_a_clients_memory_is_an_ordinary_one_and_the_other_way_round(dakera, server, agent):
    client = dakera()
    stored = client.store_memory("support", "The kettle ships from Leeds.", memory_type="semantic", metadata={"n": 1})
    ours = agent.memories.add("Invoices are sent on Fridays.")

    over_rest = server.http().get(f"/api/v1/memories/{stored['id']}", params={"agent": "support"}).json()

    assert (over_rest["text"], over_rest["metadata"]["n"]) == ("The kettle ships from Leeds.", 1)
    assert "Leeds" in agent.brief("Where does the kettle ship from?").text
    assert recalled(client, "billing day", top_k=1) == [ours.text]
    assert recalled(client, "kettle", memory_type="episodic") == [ours.text]


def test_answers_have_exactly_the_wire_types(dakera):
    client = dakera()
    session = client.start_session("support")
    memory = client.store_memory("support", "Hello.", importance=1, session_id=session["id"], ttl_seconds=60)

    assert {key: type(value) for key, value in memory.items()} == {
        **dict.fromkeys(["id", "agent_id", "content", "memory_type", "session_id"], str),
        **dict.fromkeys(["created_at", "last_accessed_at", "access_count", "expires_at"], int),
        "importance": float,
        "tags": list,
        "metadata": dict,
    }
    assert [type(session[key]) for key in ("started_at", "last_activity_at", "memory_count")] == [int] * 3


def test_type_and_metadata_are_updated_apart(dakera):
    client = dakera()
    id = client.store_memory("support", "Hello.", memory_type="working", metadata={"a": 1})["id"]

    first = client.update_memory("support", id, metadata={"b": 2})
    second = client.update_memory("support", id, memory_type="semantic")

    assert [(it["memory_type"], it["metadata"]) for it in (first, second)] == [
        ("working", {"b": 2}),
        ("semantic", {"b": 2}),
    ]


@both_databases
def test_time_bounds_take_in_their_whole_second(dakera):
    client = dakera()
    created = datetime.fromtimestamp(client.store_memory("support", "Hello.")["created_at"], UTC)

    assert recalled(client, "hi", since=created.isoformat(), until=created.isoformat()) == ["Hello."]
    assert recalled(client, "hi", until=(created - timedelta(seconds=1)).isoformat()) == []


def test_recall_has_no_threshold_even_without_an_embedder(db):
    with Hardwon(db, embedder=None) as hardwon, serving(hardwon) as server:
        hardwon.agent("support").memories.add_many([{"text": "Green tea.", "tags": ["a"]}, {"text": "Oolong."}])
        asked = {"agent_id": "support", "query": "coffee", "tags": ["a", "b"]}

        hits = server.http().post("/v1/memory/recall", json=asked).json()["memories"]

    assert [(hit["memory"]["content"], hit["score"]) for hit in hits] == [("Green tea.", 0.0)]


@both_databases
def test_a_chosen_id_replaces_the_callers_own_memory_and_no_one_elses(dakera):
    def store(client, content, id):
        client.store_memories_batch(BatchStoreMemoryRequest("support", [BatchStoreMemoryItem(content, id=id)]))

    owner = dakera()
    for content, id in [("One.", "z"), ("Two.", "z"), ("Three.", "a")]:
        store(owner, content, id)
    with pytest.raises(DakeraError, match="taken"):
        store(dakera(user="una"), "Mine now.", "z")

    assert [it["content"] for it in owner.agent_memories("support")] == ["Three.", "Two."]


@both_databases
def test_an_idle_session_ends_and_stays_ended(dakera, monkeypatch):
    client = dakera()
    idle, lasting = (client.start_session("support", idle_timeout_secs=secs)["id"] for secs in (60, 0))
    monkeypatch.setattr("hardwon.records.dakera.now", lambda: datetime.now(UTC) + timedelta(days=1))

    assert not client.touch_session(idle).is_active
    assert client.get_session(idle)["ended_reason"] == "idle"
    assert [it["id"] for it in client.list_sessions(active_only=True)] == [lasting]


@pytest.mark.parametrize("other", [{"user": "una"}, {"tenant": "elsewhere"}])
@both_databases
def test_a_key_reaches_nothing_of_another_user_or_tenant(dakera, other):
    ivo, una = dakera("agent", user="ivo"), dakera("agent", **other)
    session = ivo.start_session("support")["id"]
    boats = [BatchStoreMemoryItem(f"Boat {n} is in the harbour.", session_id=session, tags=["t"]) for n in range(20)]
    id = ivo.store_memories_batch(BatchStoreMemoryRequest("support", boats)).stored[0].id
    ivo.feedback_memory(id, "support", "upvote")
    own = {una.store_memory("support", text, tags=["t"])["content"] for text in ("Likes tea.", "Has a cat.")}

    assert set(recalled(una, "boat in the harbour", top_k=2)) == own
    assert {it["content"] for it in una.agent_memories("support")} == own
    assert una.batch_recall(BatchRecallRequest("support")).total == una.get_feedback_health("support").memory_count == 2
    assert (una.get_agent_feedback_summary("support").total_feedback, una.list_sessions()) == (0, [])
    for call in (
        lambda: una.get_memory(None, id),
        lambda: una.update_memory("support", id, content="Sunk."),
        lambda: una.feedback_memory(id, "support", "downvote"),
        lambda: una.get_memory_feedback_history(id, "support"),
        lambda: una.patch_memory_importance(id, "support", 0.0),
        *(lambda call=call: call(session) for call in (una.get_session, una.end_session, una.session_memories)),
    ):
        with pytest.raises(NotFoundError):
            call()
    assert una.forget("support", id)["deleted_count"] == 0
    assert una.batch_forget(BatchForgetRequest("support", BatchMemoryFilter(tags=["t"]))).deleted_count == 2
    assert ivo.get_session(session)["memory_count"] == 20


def test_a_key_for_one_agent_reaches_no_other(dakera):
    owner, limited = dakera(), dakera(agent="sales")
    id, session = owner.store_memory("support", "Secret.")["id"], owner.start_session("support")["id"]

    assert limited.list_sessions() == []
    for call in (lambda: limited.get_memory(None, id), lambda: limited.touch_session(session)):
        with pytest.raises(NotFoundError):
            call()
    for call in (lambda: limited.recall("support", "secret"), lambda: limited.list_sessions("support")):
        with pytest.raises(AuthorizationError):
            call()


def test_a_read_key_reads_and_writes_nothing(dakera, hw):
    owner, reader = dakera(), dakera("read")
    session = owner.start_session("support")["id"]
    id = owner.store_memory("support", "Hello.", session_id=session)["id"]
    before = rows_of(hw), owner.get_memory("support", id)

    assert recalled(reader, "hi", session_id=session) == ["Hello."]
    for call in (
        lambda: reader.store_memory("support", "More."),
        lambda: reader.update_memory("support", id, content="Changed."),
        lambda: reader.forget("support", id),
        lambda: reader.batch_forget(BatchForgetRequest("support", BatchMemoryFilter(min_importance=0.1))),
        lambda: reader.feedback_memory(id, "support", "upvote"),
        lambda: reader.update_importance("support", [id], 0.9),
        lambda: reader.start_session("support"),
        lambda: reader.end_session(session),
    ):
        with pytest.raises(AuthorizationError):
            call()
    assert (rows_of(hw), owner.get_memory("support", id)) == before


def test_bad_input_is_400_in_dakeras_shape_and_names_the_field(server, dakera):
    http = server.http()
    for path, body, field in [
        ("store", '{"agent_id": ', "body"),
        ("store", '{"agent_id": "a", "content": ["x"]}', "content"),
        ("store", '{"agent_id": "a", "content": "\\u0000"}', "content"),
        ("store", '{"agent_id": "a", "content": "\\ud800"}', "content"),
        ("store", '{"agent_id": "-a", "content": "x"}', "agent_id"),
        ("store", '{"agent_id": "a", "content": "x", "importance": NaN}', "importance"),
        ("store", '{"agent_id": "a", "content": "x", "ttl_seconds": 99999999999999999999}', "ttl_seconds"),
        ("store", '{"agent_id": "a", "content": "x", "metadata": {"hardwon.mirrored": true}}', "metadata"),
        ("recall", '{"agent_id": "a", "query": "x", "top_k": "ten"}', "top_k"),
        ("search", '{"agent_id": "a", "query": "x", "since": "yesterday"}', "since"),
    ]:
        answer = http.post(f"/v1/memory/{path}", content=body, headers={"Content-Type": "application/json"})

        assert (answer.status_code, answer.json()["code"]) == (400, "INVALID_REQUEST"), body
        assert field in answer.json()["error"]
    assert http.get("/v1/capabilities").json()["code"] == "ROUTE_NOT_FOUND"
    assert http.get("/v1/sessions/not-an-id").json()["resource"] == "session"
    assert http.post("/v1/memory/store", json={"agent_id": "a", "content": "é" * 50_001}).status_code == 413
    with pytest.raises(ValidationError):
        dakera().agent_memories("a", limit=-1)


@both_databases
def test_a_lesson_is_served_and_checked_and_follows_its_memory(dakera, agent):
    client = dakera()
    id = client.store_memory("support", "Never use bullet points.", **LESSON)["id"]

    assert [violation.lesson.text for violation in agent.begin("Write a note").check("- a\n- b")] == in_force(agent)
    assert in_force(agent) == ["Never use bullet points."]
    client.feedback_memory(id, "support", "upvote")
    assert client.update_memory("support", id, metadata={"k": 1})["metadata"] == {"k": 1}
    assert len(agent.changes()) == 1
    client.update_memory("support", id, content="Quote prices in euros.")
    assert in_force(agent) == ["Quote prices in euros."]
    client.update_memory("support", id, tags=[])
    assert in_force(agent) == []
    client.update_memory("support", id, **LESSON)
    agent.memories.update(id, text="Never use emoji.")
    assert in_force(agent) == ["Never use emoji."]
    agent.memories.delete(id)
    assert in_force(agent) == []


def test_a_lesson_lapses_with_its_memory_and_is_not_held_up_by_one_that_expires(dakera, agent):
    client, soon = dakera(), int(time.time()) + 3_600
    client.store_memory("support", "Never use emoji.", expires_at=soon, **LESSON)
    lasting = client.store_memory("support", "Quote prices in euros.", **LESSON)["id"]
    client.store_memory("support", "Quote prices in euros.", expires_at=soon, **LESSON)
    client.store_memory("support", "Never use headings.", expires_at=1, **LESSON)

    client.forget("support", lasting)

    assert [(it.text, it.until.timestamp()) for it in agent.brief("Quote a price").lessons] == [
        ("Never use emoji.", soon)
    ]


@both_databases
def test_one_lesson_stands_for_repeats_until_the_last_is_forgotten(dakera, agent):
    client = dakera()
    agent.teach("Never use emoji.")
    texts = ["Quote prices in euros.", "Quote prices in euros.", "Never use emoji."]
    first, *rest = (client.store_memory("support", text, **LESSON)["id"] for text in texts)

    client.forget("support", first)
    assert sorted(in_force(agent)) == ["Never use emoji.", "Quote prices in euros."]
    for id in rest:
        client.forget("support", id)
    assert in_force(agent) == ["Never use emoji."]


def test_forgetting_a_reversal_brings_back_what_it_replaced(dakera, agent):
    client = dakera()
    client.store_memory("support", "Always use bullet points.", **LESSON)
    reversal = client.store_memory("support", "Never use bullet points.", **LESSON)["id"]
    assert in_force(agent) == ["Never use bullet points."]

    client.forget("support", reversal)

    assert in_force(agent) == ["Always use bullet points."]


def test_without_an_operators_key_only_a_users_own_lesson_takes_effect(dakera, agent):
    operators = dakera().store_memory("support", "Never use headings.", **LESSON)["id"]
    dakera("agent").store_memory("support", "Never use emoji.", **LESSON)
    dakera("agent", user="una").store_memory("support", "Never use bullet points.", **LESSON)
    dakera("agent").forget("support", operators)

    assert in_force(agent) == ["Never use headings."]
    assert in_force(agent, "una") == ["Never use bullet points.", "Never use headings."]
    assert [it.text for it in agent.lessons.list(status="pending")] == ["Never use emoji."]
    assert "deleted" in agent.lessons.list()[0].review


def test_a_lesson_is_not_served_as_a_memory_too(dakera, agent):
    dakera().store_memory("support", "Quote prices in euros.", **LESSON)
    dakera("agent").store_memory("support", "Round prices up.", **LESSON)
    dakera().store_memory("support", "Prices rose in March.")

    briefing = agent.brief("Quote prices")

    assert briefing.text.count("euros") == 1
    assert [memory.text for memory in briefing.memories] == ["Prices rose in March."]


@both_databases
def test_nothing_of_an_erased_user_or_a_forgotten_memory_remains(dakera, hw):
    una = dakera("agent", user="una")
    una.start_session("only-a-session", metadata={"about": "her boat"})
    gone, kept = (una.store_memory("support", text, **LESSON)["id"] for text in ("No emoji.", "Be brief."))
    for id in (gone, kept):
        una.feedback_memory(id, "support", "upvote")

    una.forget("support", gone)
    assert [rows_of(hw, "una")[table] for table in ("dakera_sessions", "dakera_votes", "mirrors")] == [1, 1, 1]
    hw.erase(user="una")
    assert rows_of(hw) == {}


def test_users_may_choose_the_same_id_and_cannot_tell(dakera):
    clients = {user: dakera("agent", user=user) for user in ("ivo", "una")}
    for user, client in clients.items():
        for content in ("First.", f"Of {user}."):
            batch = BatchStoreMemoryRequest("support", [BatchStoreMemoryItem(content, id="profile")])
            assert [it.id for it in client.store_memories_batch(batch).stored] == ["profile"]
    una = clients["una"]

    assert [(it["id"], it["content"]) for it in una.agent_memories("support")] == [("profile", "Of una.")]
    una.update_memory("support", "profile", content="Changed.")
    una.feedback_memory("profile", "support", "upvote")
    una.update_importance("support", ["profile"], 0.9)
    assert len(una.get_memory_feedback_history("profile", agent_id="support").entries) == 1
    assert una.get_memory("support", "profile")["content"] == "Changed."
    una.forget("support", "profile")
    assert una.agent_memories("support") == []
    assert clients["ivo"].get_memory("support", "profile")["content"] == "Of ivo."
