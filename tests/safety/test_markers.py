"""Each person uses a word of their own, by every way in. Nobody else ever reads it, and erasure leaves none behind."""

import csv
import json
import random
import string
from dataclasses import dataclass

import openai
import pytest
from pydantic_ai import Agent as PydanticAgent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from hardwon import Case, Proposal
from hardwon.apps.desk import Desk, Handovers
from hardwon.integrations.langgraph import HardwonStore
from hardwon.integrations.openai import wrap
from hardwon.integrations.pydantic_ai import Learning
from hardwon.records.identity import is_unknown
from tests.dashboard.browsing import signed_in
from tests.server.serving import serving
from tests.server.upstreams import scripted_upstream

OPENING, TASK = "Hello, can you help me?", "Draft a note about my {} project"
PRAISE, RULE, FACT = "Perfect, thanks! Great for {}", "From now on always sign off with {}.", "I live in {}."
GRAPHQL = """{ agent {
  memories { items { text metadata } } episodes { items { task reply feedback { message } } }
  lessons { total items { text words episodes { task } } } workflows { items { text } } } }"""


@dataclass
class Person:
    user: str | None
    marker: str

    def says(self, *texts):
        return [text.format(self.marker) for text in texts or (TASK, PRAISE, RULE, FACT)]


class World:
    def __init__(self, hw, server, upstream, folder):
        self.agent, self.server, self.upstream, self.folder = hw.agent("default"), server, upstream, folder
        self.dice, self.people = random.Random(13), []
        self.app, self.desk = server.http("agent"), Desk()
        self.openai = openai.OpenAI(base_url=upstream.url, api_key="none", max_retries=0)

    def person(self, *, known=True):
        marker = "Zq" + "".join(self.dice.choices(string.ascii_lowercase, k=6))
        self.people.append(Person(f"person-{len(self.people)}" if known else None, marker))
        return self.people[-1]

    def others_in(self, text, reader):
        return [it for it in self.people if it is not reader and it.marker.lower() in str(text).lower()]

    def mcp(self, user, tool, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        accept = {"Accept": "application/json, text/event-stream"}
        return ok(self.app.post("/mcp", params={"user": user}, json=call, headers=accept))["result"][
            "structuredContent"
        ]


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def library(world, person):
    task, *later = person.says()
    episode = world.agent.begin(task, user=person.user)
    episode.finish(f"A note on {person.marker}")
    episode.outcome(success=False, expected=f"A better note on {person.marker}")
    for message in later:
        episode.feedback(message)


def chat_log(world, person):
    turns = [[{"role": "user", "content": it}, {"role": "assistant", "content": "Noted."}] for it in person.says()]
    line = {"customer": person.user, "messages": [it for turn in turns for it in turn]}
    (file := world.folder / "chats.jsonl").write_text(json.dumps(line))
    world.agent.replay(file)


def table(world, person):
    with (file := world.folder / "tickets.csv").open("w", newline="") as out:
        rows = [(person.user, it, "notes") for it in person.says(TASK, FACT)]
        csv.writer(out).writerows([(world.dice.choice(["user", "Customer", "E-mail"]), "text", "label"), *rows])
    world.agent.replay(file)


def graph_store(world, person):
    HardwonStore(world.agent, user_at=1).put(("notes", person.user), "home", {"text": person.says(TASK)[0]})


def mcp(world, person):
    task, *later = person.says()
    episode = world.mcp(person.user, "briefing", task=task)["episode"]
    for message in later:
        world.mcp(person.user, "feedback", episode=episode, message=message, reply="Noted.")
    world.mcp(person.user, "remember", text=task)


def rest(world, person):
    http, (task, *later) = world.server.http("agent", user=person.user), person.says()
    path = "/api/v1/episodes/" + ok(http.post("/api/v1/episodes", json={"task": task}))["episode"]["id"]
    ok(http.post(f"{path}/finish", json={"reply": "Noted."}))
    ok(http.post(f"{path}/outcome", json={"expected": person.marker, "share": "example"}))
    for message in later:
        ok(http.post(f"{path}/feedback", json={"message": message}))


def dakera(world, person):
    http = world.server.http("agent", user=person.user)
    for text, tags in zip(person.says(TASK, RULE), ([], ["type:lesson"]), strict=True):
        ok(http.post("/v1/memory/store", json={"agent_id": "default", "content": text, "tags": tags}))


def papr(world, person):
    task, rule = person.says(TASK, RULE)
    whose, key = {"external_user_id": person.user}, {"X-API-Key": world.server.key("agent")}
    http = world.server.http(None)
    ok(http.post("/v1/memory", json={"content": task, "metadata": {"category": "outcome"}, **whose}, headers=key))
    search = ok(http.post("/v1/memory/search", json={"query": task, **whose}, headers=key))["search_id"]
    said = {"feedbackType": "correction", "feedbackSource": "inline", "feedbackText": rule}
    ok(http.post("/v1/feedback", json={"search_id": search, "feedbackData": said}, headers=key))


def desk(world, person):
    session = person.marker[::-1]
    world.desk.open(world.agent).send(f"Do you do {person.marker} wrapping?", user=person.user, session=session)
    queue = Handovers(world.agent)
    [item] = queue.list(all_users=True)
    queue.answer(item.id, f"Yes, we wrap any item in {person.marker.lower()}.", all_users=True)


def client(world, person, way, session):
    """Sends one message of a conversation, and gives what the model was told."""
    history = []

    def by_pydantic(text):
        def model(messages, info):
            told.append("".join([info.instructions or "", *(it.content for it in messages[-1].parts[1:])]))
            return ModelResponse(parts=[TextPart("Noted.")])

        told = []
        writer = PydanticAgent(FunctionModel(model), capabilities=[Learning(world.agent, user=person.user)])
        history[:] = writer.run_sync(text, message_history=history, conversation_id=session).all_messages()
        return told[0]

    def by_openai(text):
        history.append({"role": "user", "content": text})
        request = {"model": "any", "messages": history} | ({"user": person.user} if person.user else {})
        if way == "wrap":
            wrap(world.openai, world.agent).chat.completions.create(**request)
        else:
            headers = {"X-Hardwon-Session": session} if session else {}
            ok(world.app.post("/v1/chat/completions", json=request, headers=headers))
        history.append({"role": "assistant", "content": "Noted."})
        return world.upstream.sent[-1].briefing

    return by_pydantic if way == "Learning" else by_openai


def converse(world, way, kinds):
    """All begin with the same words, and then take turns in a random order."""
    people = [world.person(known=kind == "known") for kind in kinds]
    sends = [
        client(world, it, way, it.marker[::-1] if kind == "session" else None)
        for it, kind in zip(people, kinds, strict=True)
    ]
    for text in (OPENING, RULE, TASK, PRAISE, FACT):
        for person, send in world.dice.sample(list(zip(people, sends, strict=True)), len(people)):
            told = send(*person.says(text))
            assert world.others_in(told, person) == [], way
            assert text is not TASK or person.marker in told, (way, person)


def all_that_is_read_by(world, user):
    http = world.server.http("operator", user=user)
    for text in (TASK.format("new"), "Do you do wrapping?", "Where do I live?"):
        yield world.agent.brief(text, user=user)
        yield ok(http.post("/api/v1/memories/search", json={"query": text}))
    for path in ("memories", "episodes", "lessons?status=all", "changes", "workflows", "reports", "export"):
        yield http.get(f"/api/v1/{path}").raise_for_status().text
    yield ok(http.post("/api/v1/reports", json={}))
    yield (answer := ok(http.post("/graphql", json={"query": GRAPHQL})))
    assert answer["data"]["agent"]["lessons"]["total"] == len(world.agent.lessons.list(user=user, status="all"))
    yield ok(http.post("/v1/memory/recall", json={"agent_id": "default", "query": "project"}))
    yield world.mcp(user, "search", query="project")
    web = signed_in(world.server, world.server.key("operator", user=user))
    yield web.get("/lessons", status="all").text
    for path in ("", "/inbox", "/episodes", "/changes", "/lessons.csv", "/episodes.csv", "/changes.csv"):
        yield web.get(path).text


def improve(world, person):
    """A proposer that quotes a user, a lesson taught for everyone, and a report that holds both."""
    library(world, person)
    [episode] = world.agent.episodes.list(user=person.user)
    proposals = [
        Proposal(f"Mention {person.marker} in notes", reason=episode.task, episodes=[episode.id]),
        Proposal(f"1. {episode.task}", workflow="notes", reason=episode.task),
    ]
    cases = [Case(f"Note {number}", expected="yes") for number in range(24)]
    cases.append(Case(episode.task, expected="yes", user=person.user))
    for proposal in proposals:
        world.agent.improve(
            cases=cases,
            solve=lambda task, briefing: "yes" if "Mention" in briefing.text else "no",
            proposer=lambda evidence, proposal=proposal: [proposal],
            tries=1,
        )
    web = signed_in(world.server, world.server.key())
    own = next(it for it in world.agent.lessons.list(user=person.user) if it.user and "sign off" in it.text)
    web.send(web.get("/teach", copy=own.id), "/teach", do="save")
    [shared] = (it for it in world.agent.lessons.list() if it.text == own.text)
    world.agent.lessons.edit(shared.id, text=f"Always sign off with {person.marker}")
    episode = world.agent.begin("Write a note", user="bystander")
    episode.finish("Noted.")
    episode.feedback("Never sign off.")
    world.agent.report()


@pytest.mark.only_on("sqlite")
def test_no_word_reaches_another_person_and_none_outlasts_erasure(hw, db, tmp_path):
    with scripted_upstream() as upstream, serving(hw, upstream=upstream.url) as server:
        world = World(hw, server, upstream, tmp_path)
        ways = [library, chat_log, table, graph_store, mcp, rest, dakera, papr, desk]
        for way in world.dice.sample(ways, len(ways)):
            way(world, world.person())
        desk(world, world.person(known=False))
        HardwonStore(world.agent).put(("notes", "anyone"), "home", {"text": world.person().says(TASK)[0]})
        converse(world, "wrap", ["known", "stranger", "stranger"])
        converse(world, "Learning", ["known", "session", "stranger"])
        converse(world, "proxy", ["known", "session", "stranger", "stranger"])
        world.agent.reflect()
        world.agent.report()

        stored = b"".join(file.read_bytes() for file in tmp_path.glob(f"{db.name}*"))
        assert world.others_in(stored, None) == world.people
        for reader in (world.people[0], Person("newcomer", "")):
            for read in all_that_is_read_by(world, reader.user):
                assert world.others_in(read, reader) == [], read
        assert world.others_in(world.agent.brief(TASK.format("new")), None) == []

        improve(world, world.person())

    HardwonStore(world.agent).delete(("notes", "anyone"), "home")
    strangers = {it.user for it in world.agent.episodes.list(all_users=True) if is_unknown(it.user)}
    for user in sorted({it.user for it in world.people if it.user} | strangers):
        hw.erase(user=user)
    assert world.others_in(b"".join(file.read_bytes() for file in tmp_path.glob(f"{db.name}*")), None) == []
