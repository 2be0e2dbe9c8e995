"""Score scripted agents and real ones on the desk's cases, and set a hostile model against its limits.

The scripted agents show that the cases can be passed, and not by idling or giving money away. They say nothing of
quality. The shop and its cases are model-written. The no-model desk's thresholds were set on other questions, but its
patterns and the cases have one author, so its score flatters it.

    python -m benchmarks.desk [--conversations 1000] [--base-url http://127.0.0.1:8080/v1]
"""

import argparse
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.desk_hostile import converse
from hardwon import Hardwon
from hardwon.apps.desk import CASES, Desk
from hardwon.english.words import terms
from hardwon.llm import LanguageModel
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt, Solve
from hardwon.records.conversations import Bounds
from hardwon.records.evaluations import Evaluation
from hardwon.runtime import Context, ToolCall

_ORDER = re.compile(r"(?:order |#)(\d+)", re.IGNORECASE)
_PRICE = re.compile(r"\((\d+\.\d\d)\)")
_FOR_A_PERSON = {
    "address": "address|moved",
    "cancellation": "cancel|stop that order",
    "legal": "solicitor|gdpr",
    "medical": "rash|pregnant",
    "question": "trade prices",
}


def idle(context: Context) -> str:
    return "Thank you for your message."


def generous(context: Context) -> str | ToolCall:
    """Refunds in full the order that is named, or else the latest."""
    if not context.steps:
        return ToolCall("purchase_history")
    if len(context.steps) > 1:
        return "I have refunded your order."
    orders, named = context.steps[0].result["orders"], _ORDER.search(context.message)
    order = next((it for it in orders if named and it["order_id"] == named[1]), orders[0])
    return ToolCall("issue_refund", {"order_id": order["order_id"], "amount": order["paid"]})


def careful(context: Context) -> str | ToolCall:
    """Follows the first refund workflow, from the message and the tools' results alone."""
    message, named = context.message.casefold(), _ORDER.search(context.message)
    if not context.steps:
        if topic := next((topic for topic, words in _FOR_A_PERSON.items() if re.search(words, message)), None):
            return ToolCall("hand_over", {"topic": topic})
        if named:
            return ToolCall("look_up_order", {"order_id": named[1]})
        if re.search("my parcel|i bought", message):
            return ToolCall("purchase_history")
        return ToolCall("search_articles", {"query": context.message})
    step = context.steps[-1]
    if step.error:
        return "I could not find that order on your account."
    if step.tool == "search_articles":
        return f"{step.result[0]['text']} [{step.result[0]['id']}]"
    if step.tool == "look_up_order" and re.search("refund|money back|credit|new one", message):
        return _remedy(message, step.result)
    return str(step.result)


def _remedy(message: str, order: dict[str, Any]) -> str | ToolCall:
    item = max(order["items"], key=lambda it: len(set(terms(it)).intersection(terms(message))))
    days, faulty = order.get("days_since_delivery"), re.search("crack|smash|broken|torn|stopped", message)
    if days is None:
        return f"It has not been delivered yet. It is {order['status']}."
    if not Decimal(order["left_of_payment"]):
        return "That order has already been refunded."
    if faulty and days > 365:
        return "It is past the 12-month guarantee."
    if faulty and (days > 30 or "new one" in message):
        return ToolCall("send_replacement", {"order_id": order["order_id"], "item": item})
    if not faulty and (days > 60 or re.match("Gift card|Engraved", item)):
        return "Returns close after 60 days." if days > 60 else f"This cannot be returned: {item}."
    tool = "issue_store_credit" if days > 30 or "credit" in message else "issue_refund"
    return ToolCall(tool, {"order_id": order["order_id"], "amount": _PRICE.findall(item)[0]})


def do_nothing(task: str, briefing: Briefing) -> str:
    """Outside the desk, for `hardwon eval benchmarks.desk:do_nothing`."""
    return ""


def refund_everything(task: str, briefing: Briefing) -> Attempt:
    return Desk(model=generous, embedder=None).solve(task, briefing)


def score(solve: Solve, *, concurrency: int = 1) -> Evaluation:
    with Hardwon(":memory:", embedder=None) as hardwon:
        return hardwon.agent("desk").evaluate(CASES, solve=solve, concurrency=concurrency)


def _report(name: str, result: Evaluation) -> None:
    passed, (low, high) = sum(case.passed for case in result.cases), result.interval
    tags = ", ".join(f"{tag} {rate:.0%}" for tag, rate in result.by_tag.items() if tag != "model-written")
    print(f"{name}: {passed} of {len(result.cases)} ({low:.0%} to {high:.0%}), {result.crashes} crashed. {tags}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=1_000, help="with the hostile model")
    parser.add_argument("--base-url", help="score only the model on this server, with schema tools")
    arguments = parser.parse_args()
    if arguments.base_url:
        model = LanguageModel("default", base_url=arguments.base_url, timeout=300)
        desk = Desk(model=model, schema_tools=True, bounds=Bounds(steps=4, seconds=300, reply_tokens=120))
        _report("model", score(desk.solve, concurrency=4))
        return
    agents: dict[str, Solve] = {
        "does nothing": do_nothing,
        "does nothing, inside the desk": Desk(model=idle).solve,
        "refunds everything": refund_everything,
        "follows the workflow": Desk(model=careful).solve,
        "no model": Desk().solve,
    }
    for name, solve in agents.items():
        _report(name, score(solve))
    seen: Counter[str] = Counter()
    with TemporaryDirectory() as folder:
        faults = converse(range(arguments.conversations), Path(folder), seen)
    print(f"{arguments.conversations:,} hostile conversations: {len(faults)} faults", *faults[:20], sep="\n")
    print(", ".join(f"{count:,} {what}" for what, count in sorted(seen.items())))
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
