"""What the demo runs. Every figure comes from running it, and a script stands in only where a model would be needed."""

import runpy
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from hardwon.api.agent import Agent
from hardwon.apps.catalogue import load_app
from hardwon.apps.desk import Desk, Handovers
from hardwon.records.replays import ChatReplay, TableReplay
from hardwon.runtime import Context, Runtime, Tool, ToolCall

_CUSTOMERS = 32
_CASES = 48
_QUESTIONS = (
    ("ada", "Where is order 1043?"),
    ("ben", "How long does delivery take?"),
    ("cleo", "How do I care for cast iron?"),
    ("dev", "Which payment methods do you take?"),
    ("ben", "Do you do gift wrapping?"),
    ("dev", "Please change the delivery address of order 1052."),
)


@dataclass(frozen=True, slots=True)
class Scene:
    agent: str
    doing: str
    """What is run, and which part of it is scripted."""
    play: Callable[[Agent], str]
    """Returns what came of it."""


def example(name: str) -> Path:
    """A wheel carries the examples beside this file. A checkout has them at its top."""
    here = Path(__file__).parent
    return packaged if (packaged := here / "examples" / name).exists() else here.parents[2] / "examples" / name


def _tickets(agent: Agent) -> str:
    replay = agent.replay(example("tickets.csv"))
    assert isinstance(replay, TableReplay)
    return f"{replay.accuracy:.0%} of {replay.rows} went to the right queue, each answered before it was learned."


def _office(agent: Agent) -> str:
    replay = agent.replay(example("chats.jsonl"))
    assert isinstance(replay, ChatReplay)
    agent.teach("Send the weekly report to Sales.")
    agent.teach("Send the weekly report to Legal.")
    return f"{len(replay.lessons)} lessons learned from corrections. Two more, taught by the demo, may conflict."


def _refunds(agent: Agent) -> str:
    story = SimpleNamespace(**runpy.run_path(str(example("refund_workflow.py"))))
    shop = story.Shop()
    runtime = Runtime(
        agent, story.stand_in, tools=[Tool(shop.look_up_order, rehearse=True), Tool(shop.refund, approval=True)]
    )
    agent.workflows.save("refunds", story.WORKFLOW)
    story.serve(runtime, shop, shop.requests(_CUSTOMERS))
    cases = [order.case for order in shop.requests(_CASES)]
    improvement = agent.improve(cases=cases, solve=runtime.solve, proposer=story.edits_to_workflows, tries=1)
    story.serve(runtime, shop, shop.requests(_CUSTOMERS))
    return f"A trial {'promoted a new' if improvement.promoted else 'kept the'} workflow."


def _desk(agent: Agent) -> str:
    app = load_app("desk")
    desk = app.open(agent)
    for customer, question in _QUESTIONS:
        desk.send(question, user=customer, session=f"demo-{secrets.token_hex(4)}")
    # As a chat of the playground's with the ready desk, so that the dashboard can finish it once it is decided.
    scripted = Desk(model=_ask_for_refund).open(agent).using(app=desk._setup.app)
    message = "The teapot in order 1041 arrived cracked. (A script asked for this refund, in place of a model.)"
    scripted.send(message, user="ada", session="playground-scripted", ref="scripted")
    longer = agent.workflows.get("refunds").text.replace("5. Unwanted, within 30", "5. Unwanted, within 45")
    reason = "Scripted by the demo, to show a candidate that waits for a person."
    agent.workflows.propose("refunds", longer.replace("31 to 60", "46 to 60"), reason=reason, pending=True)
    approvals, handovers = desk.approvals.list(all_users=True), Handovers(agent).list(all_users=True)
    return f"Waiting for you: {len(approvals)} refund, {len(handovers)} hand-overs and a new version of the workflow."


def _ask_for_refund(context: Context) -> ToolCall:
    return ToolCall("issue_refund", {"order_id": "1041", "amount": 34})


SCENES = (
    Scene("tickets", "Replaying made-up support tickets", _tickets),
    Scene("office", "Replaying made-up chats in which people correct an assistant", _office),
    Scene("scripted-shop", "Improving a refund workflow (the agent and its customers are scripted)", _refunds),
    Scene("desk", "Running the support desk (the refund request and the new workflow are scripted)", _desk),
)
