"""Fill a store for the dashboard's benchmark. All but the workflows and the trial grow with the episodes."""

import random
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Table

from benchmarks.report import generated
from hardwon import Agent, Case
from hardwon.records.briefing import Briefing
from hardwon.records.episodes import STOPPED
from hardwon.records.identity import new_id
from hardwon.store.schema.core import changes, credits, episodes, feedback, lessons, memories
from hardwon.store.schema.desk import handovers
from hardwon.store.schema.runtime import approvals
from hardwon.store.tables import agents, rows

Row = dict[str, Any]
_EPISODES_A_USER = 50


def fill(agent: Agent, count: int) -> list[str]:
    """Returns the ids of the lessons that every episode credits."""
    everyones = [
        agent.lessons.propose("Ask for the order number first.").id,
        *(it.lesson.id for it in agent.teach("Quote prices in euros.").results if it.lesson),
    ]
    agent.workflows.save("support", "1. Answer.")
    cases = [Case(f"Task {number}", expected="2", workflow="support") for number in range(12)]
    agent.trial(agent.workflows.propose("support", "1. Look it up.\n2. Answer."), cases=cases, solve=_version, tries=1)
    env, dice, own = agent._env, random.Random(0), dict[str, str]()
    key = rows.key(env.scope())
    for chunk in rows.chunked(enumerate(generated(count, everyones)), 2_000):
        tables: dict[Table, list[Row]] = {}
        for number, episode in chunk:
            episode |= {"user": f"user{dice.randrange(count // _EPISODES_A_USER)}", "revision": number + 1}
            for table, row in _rows(number, episode, everyones, own):
                tables.setdefault(table, []).append(key | {"user": episode["user"]} | row)
        with env.database.write(durable=False) as connection:
            for table, new in tables.items():
                connection.execute(table.insert(), new)
    with env.database.write() as connection:
        agents.amend(connection, env.scope(), episodes=count)
        if env.database.is_postgresql:
            # As autovacuum would have done while a store grew.
            connection.exec_driver_sql("ANALYZE")
    return everyones


def _version(task: str, briefing: Briefing) -> str:
    return str(briefing.workflow and briefing.workflow.version)


def _rows(number: int, episode: Row, everyones: list[str], own: dict[str, str]) -> Iterator[tuple[Table, Row]]:
    """One in 7 has a failed step, one in 10 a correction and a memory, one in 100 an approval and a hand-over."""
    id, at, user = episode["id"], episode["at"], episode["user"]
    if number % 7 == 0:
        error = "The order is locked" if number % 2 else f"{STOPPED}{everyones[1]}."
        episode |= {"steps": [*episode["steps"], {"tool": "refund", "arguments": {}, "error": error}]}
    yield episodes, episode
    for lesson, chance in zip(everyones, (0.5, 1), strict=True):
        served = {"served": chance == 1 or number % 2 == 0, "probability": chance}
        yield credits, {"lesson": lesson, "episode": id, "value": float(episode["success"]), "at": at} | served
    if number % 10 == 0:
        words, action = "Stop using bullet points.", "reinforced" if user in own else "added"
        lesson, change = own.setdefault(user, new_id("les")), new_id("chg")
        times = {"created_at": at, "updated_at": at}
        if action == "added":
            terms = {"origin": "user", "status": "active", "domain": "format", "standing": True, "checks": []}
            source = {"words": words, "episodes": [id], "support": 1, "may_conflict_with": []}
            yield lessons, {"id": lesson, "text": words} | terms | source | times
        step = {"action": action, "reason": "", "at": at}
        yield changes, {"id": change, "subject": lesson, "by": "user", "evidence": {}, "edits": []} | step
        rule = {"action": action, "reason": "", "lesson": lesson, "change": change}
        yield (
            feedback,
            {"id": new_id("fbk"), "episode": id, "message": words, "kind": "correction", "rules": [rule]} | step,
        )
        memory = {"text": episode["task"], "metadata": {}, "tags": [], "importance": 0.5, "fingerprint": id, "at": at}
        yield memories, {"id": new_id("mem")} | memory | times
    if number % 100 == 0:
        asked, waits = {"session": id, "episode": id, "created_at": at}, number % 500 == 0
        call = {"tool": "refund", "arguments": {"order": number}, "status": "pending" if waits else "done"}
        yield approvals, {"id": new_id("apr"), "reason": "", "lessons": [], "returned": [], "app": {}} | asked | call
        item = {
            "name": user,
            "topic": "question",
            "message": episode["task"],
            "status": "open" if waits else "answered",
        }
        yield handovers, {"id": new_id("hnd"), "notes": []} | asked | item
