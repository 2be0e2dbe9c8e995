import base64
import inspect
import json
from dataclasses import asdict

import pytest

from hardwon import Agent, Case, Hardwon
from hardwon.api.episodes import Episode
from hardwon.apps.desk import Handovers
from hardwon.records.errors import EmbedderError, StoreError
from hardwon.runtime import Approvals
from hardwon.testing import ScriptedModel
from tests.server.serving import serving
from tests.server.world import IVOS, ask_for_refund, seed

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
API = "/api/v1"


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


ROUTES = {
    "Hardwon": "agents=list_agents erase export import_=import_records prune reembed",
    "Agent": "begin brief observe teach replay undo changes=list_changes evaluate trial=run_trial improve reflect "
    "diagnose make_cases report=make_report",
    "Memories": "add=add_memory add_many=add_memories search=search_memories get=get_memory update=update_memory "
    "delete=delete_memory delete_all=delete_memories list=list_memories",
    "Episodes": "get=get_episode list=list_episodes",
    "Episode": "check check_call step=add_step finish outcome=set_outcome feedback=give_feedback "
    "feedback_given=list_feedback why draft=finish_with_draft",
    "Lessons": "get=get_lesson propose=propose_lesson edit=edit_lesson approve=approve_lesson retire=retire_lesson "
    "confirm=confirm_lesson doubted=list_doubted_lessons retire_many=retire_lessons "
    "preview=preview_lesson save=save_lesson confirm_many=confirm_lessons move_many=move_lessons "
    "as_file=get_lesson_file apply=apply_lesson_file "
    "history=get_lesson_history effect=get_lesson_effect cases=list_regression_cases list=list_lessons",
    "Workflows": "save=save_workflow propose=propose_workflow get=get_workflow versions=list_workflow_versions "
    "diff=get_workflow_diff results=get_workflow_results approve=approve_workflow reject=reject_workflow "
    "rollback=roll_back_workflow pending=list_workflows list=list_workflows",
    "Trials": "get=get_trial list=list_trials cycles=list_cycles",
    "Jobs": "feedback=queue_feedback reflect=queue_reflection reembed=queue_reembedding get=get_job list=list_jobs "
    "retry=retry_job cancel=cancel_job",
    "Keys": "create=create_key revoke=revoke_key list=list_keys",
    "Approvals": "get=get_approval list=list_approvals decide=decide_approval",
    "Handovers": "get=get_handover list=list_handovers answer=answer_handover",
}
WITHOUT_ROUTE = {
    ("Hardwon", "agent"): "It is the parameter `agent` of every route.",
    ("Hardwon", "backup"): "It holds every tenant, and a key reaches one.",
    ("Hardwon", "move"): "It copies every tenant, and a key reaches one.",
    ("Hardwon", "close"): "The server holds the database open.",
}


def test_every_public_method_has_a_route_or_a_reason(server, agent):
    paths = server.http(None).get("/openapi.json").json()["paths"]
    operations = {it["operationId"] for path in paths if path.startswith(API) for it in paths[path].values()}
    parts = [type(it) for name, it in inspect.getmembers(agent) if name[0] != "_" and hasattr(it, "_env")]
    handles = [Hardwon, Agent, Episode, type(server.hardwon.keys), Approvals, Handovers, *parts]
    routed = {(handle, pair.split("=")[0]): pair.split("=")[-1] for handle in ROUTES for pair in ROUTES[handle].split()}

    public = {
        (handle.__name__, name)
        for handle in handles
        for name, _ in inspect.getmembers(handle, inspect.isfunction)
        if not name.startswith("_")
    }

    assert public == routed.keys() | WITHOUT_ROUTE.keys()
    assert set(routed.values()) <= operations


@both_databases
def test_a_user_gets_only_her_own_though_another_users_score_higher(server, hw):
    agent, http = hw.agent(), server.http("agent")
    his = agent.memories.add_many({"text": f"boat boat {number}", "user": "ivo"} for number in range(300))
    hers = {it.id for it in agent.memories.add_many({"text": f"{it} sold her old boat", "user": "una"} for it in "ab")}
    change = agent.begin("Sail", user="ivo").feedback("Never use emoji").change
    una = {"user": "una"}

    hits = http.post(f"{API}/memories/search", params=una, json={"query": "boat", "limit": 2}).json()
    briefing = http.post(f"{API}/briefings", params=una, json={"task": "sold her old boat"}).json()

    assert {it["id"] for it in hits} == {it["id"] for it in briefing["memories"]} == hers
    assert {it["id"] for it in http.get(f"{API}/memories", params=una).json()["items"]} == hers
    for method, path, body in [
        ("GET", f"memories/{his[0].id}", None),
        ("PATCH", f"memories/{his[0].id}", {"text": "mine"}),
        ("DELETE", f"memories/{his[0].id}", None),
        ("GET", f"lessons/{change.subject}/history", None),
        ("POST", f"changes/{change.id}/undo", None),
    ]:
        assert http.request(method, f"{API}/{path}", params=una, json=body).status_code == 404
    assert http.get(f"{API}/memories").json()["items"] == []
    assert http.get(f"{API}/memories?user=").status_code == 422
    assert http.get(f"{API}/memories?all_users=true").status_code == 403
    exported = server.http().get(f"{API}/export", params=una).text
    assert "sold her" in exported
    assert "ivo" not in exported


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("memories", {"text": ["a"]}, "text"),
        ("memories", {"text": "a\0"}, "text"),
        ("memories", {"text": "\ud800"}, "text"),
        ("memories", {"text": "a", "importance": True}, "importance"),
        ("memories", {"text": "a", "importance": "0.5"}, "importance"),
        ("memories", {"text": "a", "at": 5}, "at"),
        ("memories", {"text": "a", "at": "5"}, "at"),
        ("memories", {"text": "a", "metadata": {"n": float("nan")}}, "metadata"),
        ("memories", {"text": "a", "colour": "red"}, "colour"),
        ("memories?usr=una", {"text": "a"}, "usr"),
        ("memories/batch", {"items": [{"text": "a"}, {"text": 1}]}, "items.1.text"),
        ("memories/search", {"query": "a", "limit": "ten"}, "limit"),
        ("memories/search", {"query": "a", "limit": True}, "limit"),
        ("memories/search", {"query": "a", "where": {"n": {"near": 1}}}, "near"),
        ("lessons", {"text": "Be brief", "checks": [{"kind": "telepathy"}]}, "telepathy"),
        ("approvals/a/decision", {"approve": "yes"}, "approve"),
        ("approvals/a/decision", {"approve": 1}, "approve"),
        ("approvals/a/decision", {}, "approve"),
        ("replays", {"file": {"name": "../a.csv", "text": "a"}}, "file.name"),
        ("replays", {"file": {"name": "a.csv", "base64": "!"}}, "file"),
        ("replays", {"file": {"name": "a.csv", "text": "x,y\n1,2"}}, "a.csv"),
        ("apps/os:system/evaluations", {}, "app"),
        ("apps/desk/evaluations", {"cases": "/etc/passwd"}, "cases"),
        ("apps/desk/evaluations", {"cases": [{"task": "Hi", "expect": "Hello"}]}, "'expect'"),
        ("apps/desk/evaluations", {"cases": ["Hi"]}, "cases.0"),
        ("apps/desk/evaluations", {"base_url": "http://localhost"}, "base_url"),
        ("apps/desk/trials", {"workflow": "refunds"}, "version"),
    ],
)
def test_bad_input_is_refused_by_name(idle, path, body, named):
    answer = idle.post(f"{API}/{path}", content=json.dumps(body), headers={"Content-Type": "application/json"})

    assert (answer.status_code, answer.json()["code"]) == (422, "InputError")
    assert named in answer.json()["message"]
    assert "/tmp" not in answer.text
    assert idle.get(f"{API}/agents").json() == []


@pytest.fixture(scope="module")
def idle():
    """A client of a server to which nothing is ever written."""
    with Hardwon(":memory:", embedder=None) as hardwon, serving(hardwon) as running:
        yield running.http()


def test_unknown_ids_and_broken_bodies_get_plain_answers(idle):
    for id in ("not-an-id", "mem_" + "0" * 23):
        assert idle.get(f"{API}/memories/{id}").status_code == idle.delete(f"{API}/memories/{id}").status_code == 404
    broken = idle.post(f"{API}/memories", content="{", headers={"Content-Type": "application/json"})
    assert (broken.status_code, broken.json()["message"]) == (422, "body: JSON decode error.")
    assert "Content-Type" in idle.post(f"{API}/memories", content='{"text": "a"}').json()["message"]
    assert idle.get(f"{API}/nothing").json()["code"] == "UnknownRoute"


@pytest.mark.parametrize(
    ("error", "status", "retry"),
    [(StoreError("The database /srv/a.db is full."), 503, "1"), (EmbedderError("No /srv/model."), 500, None)],
)
def test_the_servers_own_faults_name_no_path_and_say_whether_to_retry(idle, monkeypatch, error, status, retry):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr(Agent, "brief", fail)
    answer = idle.post(f"{API}/briefings", json={"task": "Hello"})

    assert (answer.status_code, answer.headers.get("retry-after")) == (status, retry)
    assert "/srv" not in answer.text


@both_databases
def test_pages_give_every_record_once(server, hw):
    world, http = seed(hw), server.http()

    for path in ("memories", "episodes", "lessons", "changes"):
        whole = http.get(f"{API}/{path}?all_users=true").json()
        items, after = [], {}
        while after is not None:
            page = http.get(f"{API}/{path}", params={"all_users": True, "limit": 1, **after}).json()
            items, after = items + page["items"], page["next"] and {"after": page["next"]}
        assert len(items) > 1
        assert (items, None) == (whole["items"], whole["next"])
    assert http.get(f"{API}/trials").json()["items"][0]["id"] == world.ids["trial"][0]
    assert http.get(f"{API}/reports/{world.ids['report'][0]}/page").headers["content-type"].startswith("text/html")


def test_why_an_agent_wide_workflow_was_made_is_for_operators(server, hw):
    seed(hw)
    task = {"task": "A boat", "workflow": "boat"}

    def reason(http):
        return http.post(f"{API}/episodes?user=una", json=task).json()["briefing"]["workflow"]["reason"]

    assert (reason(server.http()), reason(server.http("agent"))) == (f"Someone said {IVOS}", "")


def test_only_an_operator_of_everyone_decides_an_approval(server, hw):
    runtime, approval = ask_for_refund(hw.agent(), "una")
    path, yes = f"{API}/approvals/{approval.id}/decision?user=una", {"approve": True}

    assert server.http("agent").post(path, json=yes).status_code == 403
    assert server.http(user="una").post(path, json=yes).status_code == 403
    decided = server.http().post(path, json=yes).json()

    assert (decided["status"], decided["decided_by"], decided["app"]) == ("approved", "test 2", None)
    assert server.http().post(path, json={"approve": False}).status_code == 409
    assert [reply.steps[0].result for reply in runtime.resume_all()] == ["Refunded."]


def test_a_hand_over_is_answered(server, hw):
    (id,) = seed(hw).ids["handover"]
    http = server.http()

    http.post(f"{API}/handovers/{id}/answer?all_users=true", json={"answer": "Pier 4."})

    assert Handovers(hw.agent()).get(id, user="ivo").answer == "Pier 4."
    assert http.get(f"{API}/handovers?all_users=true").json()["items"] == []


def test_an_uploaded_file_is_replayed_once(server, hw):
    table = "task,expected\n" + "".join(f"card lost {n},cards\nloan rate {n},loans\n" for n in range(10))
    body = {
        "file": {"name": "history.csv", "base64": base64.b64encode(table.encode("utf-16")).decode()},
        "test": {"name": "history.csv", "text": "task,expected\nmy card is lost,cards\n"},
    }

    first, second = (server.http().post(f"{API}/replays", json=body).json() for _ in range(2))

    assert (first["rows"], first["test_accuracy"], second["already_learned"]) == (20, 1, 20)
    assert hw.agent().brief("what loan rate").suggestion.answer == "loans"


@both_databases
def test_an_export_imports_into_another_tenant(server, hw):
    seed(hw)
    exported = server.http().get(f"{API}/export").content

    counts = server.http(tenant="other").post(f"{API}/import", content=exported).json()

    assert counts["memories"] == 2


@both_databases
def test_re_embedding_gives_vectors_to_what_had_none(hw, db):
    hw.agent().memories.add("Parks on level 3")
    with Hardwon(db) as embedding, serving(embedding) as server:
        assert server.http().post(f"{API}/reembed").json() == {"reembedded": 1}


def test_a_ready_app_is_scored_tried_and_improved(server, hw):
    http = server.http()
    cases = [{"task": "What is your returns policy?", "lacks": ["xylophone"]}, {"task": "Hello", "expected": "No"}]
    body = {"cases": cases, "tries": 1}
    lesson = hw.agent("desk").lessons.propose("Ask for the order first", pending=True)

    scored = http.post(f"{API}/apps/desk/evaluations", json=body).json()
    tried = http.post(f"{API}/apps/desk/trials", json=body | {"lesson": lesson.id}).json()
    improved = http.post(f"{API}/apps/desk/improvements", json=body).json()

    assert (scored["agent"], scored["pass_rate"]) == ("desk", 0.5)
    assert tried["decision"] == improved["ending"] == "too_few_cases"
    assert "language model" in http.post(f"{API}/apps/assistant/evaluations", json=body).json()["message"]
    assert http.post(f"{API}/reflections?agent=desk").json()["findings"]["count"] == 0


def test_an_app_runs_on_the_servers_model(db):
    with Hardwon(db, embedder=None, model=ScriptedModel(["Forty-two."])) as hardwon, serving(hardwon) as server:
        # With every field, as `/cases` gives them.
        body = {"cases": [asdict(Case("Say a number", "Forty-two.", at_most={"search": 1}, note="From a failure"))]}
        assert server.http().post(f"{API}/apps/assistant/evaluations", json=body).json()["passed"]
