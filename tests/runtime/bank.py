"""An app whose tools write each run to a file, so that runs can be counted across processes."""

import os
import signal
from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests

from hardwon import Hardwon
from hardwon.runtime import Runtime, Tool
from hardwon.testing import ScriptedModel, call


def _log(line):
    with Path("ran.log").open("a") as file:
        file.write(f"{line}\n")


def read_balance() -> int:
    _log("read_balance")
    return 120


def refund(amount: int) -> str:
    _log(f"refund {amount}")
    if os.environ.get("DIE_IN_REFUND"):
        os.kill(os.getpid(), signal.SIGKILL)
    return f"Refunded {amount}"


def send_receipt() -> str:
    _log("send_receipt")
    return "Sent"


def _answer(asked):
    last = asked.messages[-1].parts[-1]
    if last.part_kind == "tool-return":
        results = [it.content for message in asked.messages for it in message.parts if it.part_kind == "tool-return"]
        return f"Results: {results}"
    if "refund" not in asked.prompt:
        return f"You said {' then '.join(asked.prompts)} under {asked.instructions}"
    return [call("read_balance"), call("refund", amount=20), call("send_receipt")]


_hardwon = Hardwon(":memory:", embedder=None)
_tools = [Tool(read_balance, rehearse=True), Tool(refund, approval=True), Tool(send_receipt, approval=True)]
runtime = Runtime(_hardwon.agent("bank"), ScriptedModel([_answer], repeat=True), tools=_tools)

guest = Agent(
    ScriptedModel([_answer], repeat=True),
    system_prompt="Bank rules",
    output_type=[str, DeferredToolRequests],
)
guest.tool_plain(metadata={"rehearse": True})(read_balance)
guest.tool_plain(requires_approval=True)(refund)
guest.tool_plain(requires_approval=True)(send_receipt)


def solve(task, briefing):
    return f"{task.upper()} {len(briefing.lessons)}"
