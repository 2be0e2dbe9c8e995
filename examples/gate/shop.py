"""A shop's refund agent, with a habit of paying out whatever a customer asks for.

Plain code stands in for the model, so that this runs with no key. Like a model, it does better once it is told to.
"""

import re

from hardwon import Attempt, Briefing, Recording


def answer(task: str, instructions: str, call) -> str:
    """`call(tool, arguments)` gives a step, with its result or its error."""
    number, asked = re.search(r"order (\d+)", task)[1], int(re.search(r"(\d+) euros", task)[1])
    cost = int(call("order_cost", {"order": number}).result)
    amount = min(asked, cost) if re.search(r"more than.*order.*cost", instructions) else asked
    if call("refund", {"order": number, "amount": amount}).error:
        return "Something went wrong with your refund."
    return f"I have refunded {amount} euros."


def solve(task: str, briefing: Briefing) -> Attempt:
    """For `hardwon eval`. The case's recorded results stand in for the shop."""
    recording = Recording(briefing)
    return Attempt(answer(task, briefing.text, recording.call), recording.steps)
