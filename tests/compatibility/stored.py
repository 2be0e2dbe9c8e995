"""Store a database with every kind of record in the current format.

Run this once for each new format: `python -m tests.postgres python -m tests.compatibility.stored`.
"""

import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from hardwon import Attempt, Case, Hardwon, Proposal
from hardwon.apps.desk import Desk, Handovers, ledger
from hardwon.integrations.chat import ChatTurn
from hardwon.integrations.wire import RESPONSES, Reply
from hardwon.runtime import Approvals
from hardwon.server.dashboard.signing_in import sign_in_link
from hardwon.store.engine import versions
from hardwon.store.engine.unprepared import Unprepared
from hardwon.store.schema import REVISION
from hardwon.testing import ScriptedModel, call
from tests import postgres
from tests.embedders import WordEmbedder
from tests.server.serving import serving

FOLDER = Path(__file__).with_name("formats")
DIMENSIONS = 32
CASES = [Case(f"Order {number} is defective", expected="refund") for number in range(15)]


def solve(task, briefing):
    return Attempt("refund" if "defective goods" in briefing.text else "refuse", cost=1)


def fill_loop(agent):
    agent.memories.add("Parks on level 3 ☕", user="una", session="s1", metadata={"floor": 3}, tags=["car"])
    agent.memories.delete(agent.memories.add("Soon gone").id)
    agent.workflows.save("refunds", "1. Refuse after 30 days.")
    better = Proposal("1. Always refund defective goods.", workflow="refunds", reason="Cases failed.")
    agent.improve(cases=CASES, solve=solve, proposer=lambda evidence: [better], tries=1)
    agent.trial(
        agent.lessons.propose("Thank the customer", pending=True), cases=CASES, solve=solve, tries=1, max_cost=2
    )
    agent.teach("Quote prices in dollars")
    agent.teach("Quote prices in euros")
    agent.lessons.propose("Ask for the error code first", standing=True)
    for number in range(6):
        episode = agent.begin(f"I was charged twice, case {number}", user="una", ref=f"T-{number}", workflow="refunds")
        episode.step("look_up", arguments={"order": number}, result={"charges": 2})
        episode.finish("technical", tokens=12, cost=0.01)
        episode.outcome(expected="billing", metadata={"satisfaction": 2}, share="answer")
    episode.feedback("Never use emoji", key="m1")
    agent.report()


def fill_messages(agent):
    agent.observe("I live in Graz", user="una", key="m1")
    agent.observe("I live in Linz", user="una")
    agent.observe("For the rest of this chat, don't use bullet points", user="una", session="s1")
    turn = ChatTurn.open(agent, [{"role": "user", "content": "Never use emoji"}], user=None)
    turn.end(Reply(RESPONSES, id="resp_1", parts=["Noted."], complete=True), otherwise="crashed")


def fill_traces(agent, folder):
    trace = {"id": "t1", "projectId": "p", "timestamp": "2026-01-05", "userId": "ivo", "input": "Hello", "output": "Hi"}
    (folder / "traces.json").write_text(json.dumps(trace))
    agent.replay(folder / "traces.json")


def fill_desk(agent):
    refund = call("issue_refund", order_id="1041", amount=34)
    desk = Desk(model=ScriptedModel([refund, "Done.", call("issue_refund", order_id="1042", amount=1)]), embedder=None)
    runtime = desk.open(agent)
    runtime.decide(runtime.send("The teapot in order 1041 arrived cracked.", user="ada").approvals[0], approve=True)
    runtime.send("Something in order 1042 is chipped.", user="ada")
    Desk(embedder=None).open(agent).send("Please change my delivery address.", user="ben")


def fill_vendors(hardwon):
    with serving(hardwon) as server:
        dakera, papr = server.http(), server.http(None)
        papr.headers["X-API-Key"] = server.key()

        def post(client, path, **body):
            return client.post(f"/v1/{path}", json=body).raise_for_status().json()

        post(dakera, "sessions/start", agent_id="vendor")
        stored = post(dakera, "memory/store", agent_id="vendor", content="Avoid jargon", tags=["type:lesson"])
        post(dakera, "memory/feedback", agent_id="vendor", memory_id=stored["memory"]["id"], signal="upvote")
        post(papr, "memory", content="Likes tea", external_user_id="ivo")
        found = post(papr, "memory/search", query="tea", external_user_id="ivo")
        thumb = {"feedbackType": "thumbs_up", "feedbackSource": "inline"}
        post(papr, "feedback", search_id=found["search_id"], feedbackData=thumb)


def fill_operations(hardwon):
    agent = hardwon.agent("archive")
    agent.teach("Never use emoji", standing=True)
    old = agent.begin("Where is my parcel?", user="eve", at=datetime(2020, 1, 1, tzinfo=UTC))
    old.outcome(success=False, expected="delivery", share="answer")
    hardwon.prune(days=365, agent="archive", dry_run=False)
    agent.memories.delete(agent.memories.add("Soon gone").id)
    agent.jobs.reflect()
    agent.memories.add("Soon erased", user="zoe")
    hardwon.erase(user="zoe")
    with serving(hardwon) as server:
        client = server.http(None)
        client.headers["X-API-Key"] = hardwon.keys.create("archivist", role="operator").secret
        once = {"Idempotency-Key": "once"}
        client.post("/api/v1/memories?agent=archive", json={"text": "Hi"}, headers=once).raise_for_status()
    sign_in_link(hardwon, hardwon.keys.list()[0], "http://localhost")


@contextmanager
def tables_of_format(location, format):
    """Make them by the migrations, which never change, and give the transaction in which to fill them."""
    with closing(Unprepared(location)) as database, database.write() as connection:
        database.backend.before_tables(connection)
        versions.migrate(connection, format)
        yield connection


def dump_postgresql(hardwon, target):
    """The same rows, and a job in the queue. Only the rows are kept: the migrations make the tables."""
    with closing(postgres.Databases(os.environ[postgres.VARIABLE])) as databases, databases.scratch() as url:
        hardwon.move(url)
        with Hardwon(url, embedder=WordEmbedder(size=DIMENSIONS)) as moved:
            moved.agent("archive").jobs.reflect()
        options = ["--data-only", "--column-inserts", "--no-comments", "--exclude-table=*.hardwon_version"]
        dump = subprocess.run(["pg_dump", *options, url], check=True, capture_output=True, text=True).stdout
    noise = ("--", "\\", "SET ", "SELECT pg_catalog.set_config")
    target.write_text("".join(line for line in dump.splitlines(True) if line.strip() and not line.startswith(noise)))


def load_postgresql(url, format):
    with tables_of_format(url, format) as connection:
        # The queue's triggers would add the events that the dump already holds.
        connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
        connection.connection.driver_connection.execute((FOLDER / f"{format}.sql").read_text())


def exercise(hardwon):
    """What must hold for a database of any format."""
    agent, desk = hardwon.agent("support"), hardwon.agent("desk")
    assert agent.memories.search("level", user="una", where={"floor": 3})[0].text == "Parks on level 3 ☕"
    assert agent.brief("I was charged twice", user="ivo").suggestion.answer == "billing"
    assert agent.workflows.get("refunds").version == 2
    assert agent.trials.get(agent.trials.list()[0].id).promoted
    (episode,) = agent.episodes.list(user="una", ref="T-5")
    assert episode.why().workflow.version == 2
    assert episode.feedback("Never use emoji", key="m1").action == "added"
    assert episode.check("Sorry 🎉")
    agent.undo(next(change.id for change in agent.changes() if change.action == "replaced"))
    assert "Quote prices in dollars" in [lesson.text for lesson in agent.lessons.list()]
    assert agent.report(keep=False).episodes == 6
    assert [str(it.amount) for it in ledger(desk)] == ["34.00"]
    assert [it.tool for it in Approvals(desk).list(all_users=True)] == ["issue_refund"]
    assert [it.user for it in Handovers(desk).list(all_users=True)] == ["ben"]
    if "listener" in hardwon.agents():
        listener = hardwon.agent("listener")
        listener.undo(listener.changes(user="una")[0].id, user="una")
        briefing = listener.brief("Find me a dentist", user="una", session="s1")
        assert [it.text for it in (*briefing.lessons, *briefing.memories)] == [
            "don't use bullet points",
            "I live in Graz",
        ]
    assert hardwon.erase(user="una")["episodes"] == 6


def main():
    target = FOLDER / f"{REVISION}.sqlite"
    if target.exists():
        raise SystemExit(f"{target.name} exists, and a released format never changes. Raise REVISION first.")
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        with Hardwon(Path(folder, "db"), embedder=WordEmbedder(size=DIMENSIONS)) as hardwon:
            fill_loop(hardwon.agent("support"))
            fill_messages(hardwon.agent("listener"))
            fill_traces(hardwon.agent("traced"), Path(folder))
            fill_desk(hardwon.agent("desk"))
            fill_vendors(hardwon)
            fill_operations(hardwon)
            dump_postgresql(hardwon, target.with_suffix(".sql"))
            hardwon.export(target.with_suffix(".jsonl"))
        shutil.copy(Path(folder, "db"), target)


if __name__ == "__main__":
    main()
