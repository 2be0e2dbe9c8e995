"""The work that is cut short: users' stories, jobs, refunds and trials. Processes race for refunds and trials."""

import random
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any

from pydantic_ai.models.test import TestModel

from benchmarks.killing.ledger import Ledger
from hardwon import Case, ConflictError, Hardwon, NotFoundError
from hardwon.api.agent import Agent
from hardwon.apps.desk import Desk, Order, Shop
from hardwon.apps.desk import ledger as remedies
from hardwon.apps.desk.webhook import Webhook
from hardwon.jobs.worker import Worker
from hardwon.records.briefing import Briefing
from hardwon.records.workflows import Workflow
from hardwon.runtime import Context, Runtime, ToolCall

BATCH = 5
RULE, REVERSAL = "Never use bullet points", "Always use bullet points"
WORKFLOW, OLD, NEW = "returns", "The old way.", "The new way."
CASES = [Case(f"Return parcel {number}", "right", workflow=WORKFLOW) for number in range(8)]
SHOP = Shop([], (Order(id=f"A{number}", customer=f"A{number}", paid=Decimal(20)) for number in range(10_000)))


def tell_story(hardwon: Hardwon, ledger: Ledger, chance: random.Random) -> None:
    """A new user's steps, through the library or its client. `audit.AFTER` says what each leaves behind."""
    agent, user = hardwon.agent("stories"), secrets.token_hex(8)
    with ledger.call("add", user):
        agent.memories.add_many([{"text": f"Parcel {number} is late", "user": user} for number in range(BATCH)])
    with ledger.call("begin", user):
        episode = agent.begin("Where is my parcel?", user=user)
    with ledger.call("correct", user):
        episode.feedback(RULE)
    with ledger.call("reverse", user):
        change = episode.feedback(REVERSAL).change
    if chance.random() < 0.15:
        with ledger.call("erase", user):
            hardwon.erase(user=user)
    elif change and isinstance(agent, Agent):
        with ledger.call("undo", user):
            agent.undo(change.id, user=user)


def write(hardwon: Hardwon, ledger: Ledger, chance: random.Random) -> None:
    """A story, and now and then a correction that is left to a job."""
    tell_story(hardwon, ledger, chance)
    if chance.random() < 0.5:
        agent, user = hardwon.agent("queue"), secrets.token_hex(8)
        episode = agent.begin("Where is my parcel?", user=user)
        with ledger.call("queue", user):
            agent.jobs.feedback(episode.id, RULE, user=user)


def worker(db: str) -> Worker:
    """Its model finds no rule, so the model-free reader's stands."""
    hardwon = Hardwon(db, embedder=None, model=TestModel())
    return Worker(home=hardwon.agent()._env, apps={WORKFLOW: solve}, concurrency=2, dead_after=2, retry_after=0.1)


def refund(hardwon: Hardwon, ledger: Ledger, chance: random.Random) -> None:
    """Ask for a refund, which another may be asking for too. Then approve and carry on with all that waits."""
    desk = open_desk(hardwon, ledger)
    order = f"A{len(remedies(desk.agent)) + chance.randrange(20)}"
    for approval in desk.send(order, user=order, session=secrets.token_hex(4)).approvals:
        ledger.note("acknowledged", "ask", approval.id)
    for approval in desk.approvals.list(all_users=True):
        with suppress(ConflictError), ledger.call("approve", approval.id):
            desk.approvals.decide(approval.id, approve=True, all_users=True)
    desk.resume_all()


@cache
def open_desk(hardwon: Hardwon, ledger: Ledger) -> Runtime:
    class Bank(Webhook):
        def _post(self, event: str, id: str, text: str, **details: Any) -> None:
            if event == "issued":
                ledger.note("paid", "refund", details["order_id"])
                time.sleep(0.01)

    def clerk(context: Context) -> str | ToolCall:
        return "Thank you." if context.steps else ToolCall("issue_refund", {"order_id": context.message, "amount": 5})

    desk = Desk(SHOP, clerk)
    desk._actions = replace(desk._actions, webhook=Bank(None))
    return desk.open(hardwon.agent("desk"))


def promote(hardwon: Hardwon, ledger: Ledger, chance: random.Random) -> None:
    """Try the newest agent's candidate, from wherever the last process left it."""
    with suppress(ConflictError):
        agent, candidate = next_candidate(hardwon)
        if agent.trial(candidate, cases=CASES, solve=solve, tries=1, workers=WORKFLOW).promoted:
            ledger.note("acknowledged", "promote", agent.name)


def solve(task: str, briefing: Briefing) -> str:
    return "right" if NEW in briefing.text else "wrong"


def trial_agents(hardwon: Hardwon) -> list[Agent]:
    return [hardwon.agent(name) for name in hardwon.agents() if name.startswith("trial")]


def next_candidate(hardwon: Hardwon) -> tuple[Agent, Workflow]:
    agents = trial_agents(hardwon)
    done = not agents or any(version.status != "candidate" for version in _versions(agents[-1], NEW)[:1])
    agent = hardwon.agent(f"trial {len(agents):05}") if done else agents[-1]
    if (old := _first(agent, OLD)).status == "candidate":
        agent.workflows.approve(WORKFLOW, version=old.version)
    return agent, _first(agent, NEW)


def _first(agent: Agent, text: str) -> Workflow:
    """Two processes may both propose a text. They agree on its first version."""
    if not _versions(agent, text):
        agent.workflows.propose(WORKFLOW, text)
    return _versions(agent, text)[0]


def _versions(agent: Agent, text: str) -> list[Workflow]:
    with suppress(NotFoundError):
        return [version for version in agent.workflows.versions(WORKFLOW) if version.text == text]
    return []
