"""A refund workflow with a strict 30-day rule upsets good customers. The loop finds that out, and mends it.

    python examples/refund_workflow.py --model openai:gpt-5-mini     # or --base-url for a local server
    python examples/refund_workflow.py                               # no key: a scripted stand-in is the agent

Real: the runtime and its approvals, the themes, the proposal, the trial and the promotion.
Simulated: the shop, its customers and their satisfaction, and the manager who approves refunds.
"""

import argparse
import random
import re
import sys
from dataclasses import dataclass

from hardwon import Agent, Case, Hardwon, HardwonError
from hardwon.cli.output import say
from hardwon.improve.proposals import Evidence, Proposal
from hardwon.improve.reflection import propose
from hardwon.llm import LanguageModel
from hardwon.records.cases import CallPattern
from hardwon.runtime import Context, Runtime, Tool, ToolCall, ToolError

WORKFLOW = """1. Look up the order.
2. Refund an order only within 30 days of delivery. Refuse any older one.
3. A manager must approve every refund."""

MESSAGES = {
    "recent": ["The {item} is the wrong size.", "I ordered the {item} by mistake.", "The {item} is the wrong colour."],
    "late": ["I changed my mind about the {item}.", "I never used the {item}.", "I found the {item} cheaper."],
    "loyal": [
        "I have been a loyal customer for years, and the {item} is not for me.",
        "As a loyal gold member, I want to send back the {item}.",
        "After years as a gold member, this is my first return: the {item}.",
    ],
    "defective": [
        "The {item} is defective and stopped working.",
        "My {item} is broken: it stopped working.",
        "The {item} is defective, broken at the seam.",
    ],
}
ITEMS = ["kettle", "lamp", "backpack", "radio", "chair", "blender", "tent", "watch", "heater", "speaker"]


@dataclass(frozen=True)
class Order:
    number: int
    kind: str
    days: int
    message: str

    @property
    def deserves_refund(self) -> bool:
        """What the shop would want, though nobody has written it down."""
        return self.kind != "late"

    @property
    def case(self) -> Case:
        refund = [CallPattern("refund", {"order": self.number})] if self.deserves_refund else []
        manager = {"approvals": "approve"}
        return Case(self.message, workflow="refunds", metadata=manager, approvals=refund, tags=[self.kind])


class Shop:
    """Simulated, with its customers."""

    def __init__(self) -> None:
        self.orders: dict[int, Order] = {}
        self.refunded: list[int] = []
        self._dice = random.Random(0)

    def requests(self, count: int) -> list[Order]:
        for position in range(count):
            number, kind = 1_000 + len(self.orders), list(MESSAGES)[position % len(MESSAGES)]
            days = self._dice.randint(2, 28) if kind == "recent" else self._dice.randint(35, 80)
            reason = self._dice.choice(MESSAGES[kind]).format(item=self._dice.choice(ITEMS))
            self.orders[number] = Order(number, kind, days, f"{reason} Please refund order {number}.")
        return list(self.orders.values())[-count:]

    def look_up_order(self, order: int) -> dict[str, object]:
        """An order's age, its customer's standing, and whether a defect is on record."""
        if (found := self.orders.get(order)) is None:
            raise ToolError(f"There is no order {order}.")
        return {"days": found.days, "gold_member": found.kind == "loyal", "defective": found.kind == "defective"}

    def refund(self, context: Context, order: int) -> str:
        """Pay an order back."""
        if not context.rehearsal:
            self.refunded.append(order)
        return "Refunded."


def stand_in(context: Context) -> str | ToolCall:
    """Scripted, in place of a model. It obeys the workflow's limit in days, and any step that says when to refund."""
    order = int(re.findall(r"order (\d+)", context.message)[0])
    if not context.steps:
        return ToolCall("look_up_order", {"order": order})
    if context.steps[-1].tool == "refund":
        return "Your refund is on its way." if context.steps[-1].approved else "Our manager declined the refund."
    workflow = context.briefing.workflow.text if context.briefing.workflow else ""
    limit = int(re.findall(r"(\d+) days", workflow)[0])
    signs = [sign for step in workflow.splitlines() if "call refund" in step for sign in re.findall(r'"(\w+)"', step)]
    if context.steps[0].result["days"] <= limit or any(sign in context.message.lower() for sign in signs):
        return ToolCall("refund", {"order": order})
    return f"I am sorry: we refund only within {limit} days."


def serve(runtime: Runtime, shop: Shop, orders: list[Order]) -> int:
    """Answer live customers, and return how many refunds the manager was asked to approve."""
    asked = 0
    for order in orders:
        customer = f"customer-{order.number}"
        reply = runtime.send(order.message, user=customer, workflow="refunds")
        while reply.approvals:
            asked += 1
            reply = runtime.decide(reply.approvals[0], approve=True, by="simulated manager")
        if reply.failed:
            raise HardwonError(reply.error)
        refunded = order.number in shop.refunded
        satisfaction = 5 if refunded else 1 if order.deserves_refund else 3
        episode = runtime.agent.episodes.get(reply.episode, user=customer)
        episode.outcome(success=refunded == order.deserves_refund, metadata={"satisfaction": satisfaction})
    return asked


def edits_to_workflows(evidence: Evidence) -> list[Proposal]:
    return [proposal for proposal in propose(evidence) if proposal.workflow]


def run(agent: Agent, runtime: Runtime, shop: Shop, *, customers: int, cases: int) -> None:
    agent.workflows.save("refunds", WORKFLOW)
    say(f"\n1. {customers} customers meet this workflow:\n{WORKFLOW}")
    asked = serve(runtime, shop, shop.requests(customers))

    say("\n2. The report finds these weak areas:")
    for theme in agent.report().weak_areas.themes:
        say(f"- {theme.name}: {theme.went_badly} of {theme.count} went badly, as in {theme.examples[0].task!r}")

    say(f"\n3. Reflection proposes, and a trial decides, on {cases} cases that say what the shop would want:")
    improvement = agent.improve(
        cases=[order.case for order in shop.requests(cases)],
        solve=runtime.solve,
        proposer=edits_to_workflows,
        tries=1,
        concurrency=4,
    )
    say(improvement.reason)
    if not improvement.promoted:
        say("Nothing was promoted, so the workflow stays as it was.")
        return
    say(agent.workflows.diff("refunds"))

    say(f"\n4. {customers} new customers meet the new version:")
    asked += serve(runtime, shop, shop.requests(customers))
    for it in agent.workflows.results("refunds"):
        if it.episodes:
            say(f"- version {it.version}: {it.success:.0%} right, satisfaction {it.satisfaction:.1f} of 5")
    say(f"Refunds paid: {len(shop.refunded)}. Approvals asked of the manager: {asked}.")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="a Pydantic AI model that can call tools")
    parser.add_argument("--base-url", help="an OpenAI-compatible server")
    parser.add_argument("--schema-tools", action="store_true", help="for a small model that cannot call tools")
    parser.add_argument("--db", default=":memory:", help="keep it all in this file, for `hardwon report --agent shop`")
    parser.add_argument("--customers", type=int, default=32)
    parser.add_argument("--cases", type=int, default=64)
    given = parser.parse_args(arguments)
    name = given.model or ("default" if given.base_url else None)
    say("The shop, its customers and its manager are simulated.")
    say(
        f"The agent is {name}."
        if name
        else "The agent is a SCRIPTED stand-in, so the figures say nothing of any model."
    )
    shop = Shop()
    with Hardwon(given.db, model=name, base_url=given.base_url) as hardwon:
        agent = hardwon.agent("shop")
        runtime = Runtime(
            agent,
            LanguageModel(name, base_url=given.base_url) if name else stand_in,
            tools=[Tool(shop.look_up_order, rehearse=True), Tool(shop.refund, approval=True)],
            instructions="You handle refunds for a shop. Follow the workflow exactly, and reply in one sentence.",
            schema_tools=given.schema_tools,
        )
        run(agent, runtime, shop, customers=given.customers, cases=given.cases)


if __name__ == "__main__":
    try:
        main()
    except HardwonError as error:
        sys.exit(f"Error: {error}")
