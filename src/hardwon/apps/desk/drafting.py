"""Answer without a language model: from an order, a past answer or an article, and hand over the rest."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from hardwon.apps.desk import phrases
from hardwon.apps.desk.money import show_money
from hardwon.apps.desk.search import ANSWERS, Hit
from hardwon.apps.desk.sharing import why_personal
from hardwon.apps.desk.tools import CustomerActions
from hardwon.english.words import terms
from hardwon.records.episodes import Step
from hardwon.runtime import Context, ToolCall

PASSED_ON = "I have passed your message to a colleague, who will follow up with you."
_COURTESIES = ("Hello! Ask me about an order, or about how the shop works.", "Thank you. Is there anything else?")
_GREETING = re.compile(r"\W*(?:hi|hello|hey|good (?:morning|afternoon|evening|day))\b", re.IGNORECASE)
_TOKEN = re.compile(r"#?\w[\w-]*")
_NUMBERED_ORDER = re.compile(r"(?:\border (?:number |no\.? )?#?|#)([a-z-]{0,12}\d[\w-]{0,40})", re.IGNORECASE)
_LIKELY, _SURE = 0.45, 0.8
_PLAINLY_ANSWERS = 0.75


def draft(actions: CustomerActions, context: Context) -> str | ToolCall:
    """Takes the place of the model. It cannot read the workflow, so it never asks for a refund."""
    message, step = context.message, context.steps[-1] if context.steps else None
    if step is not None:
        return _after(actions, context, step)
    if phrases.is_courtesy(message):
        return _COURTESIES[0 if _GREETING.match(message) else 1]
    order = _named_order(actions, context)
    if topic := phrases.reserved_topic(message):
        return ToolCall("hand_over", {"topic": topic, "note": "Only a person may answer this."})
    if phrases.asks_for_person(message):
        return ToolCall("hand_over", {"topic": "order" if order else "question", "note": "They asked for a person."})
    if phrases.needs_remedy(message, names_order=order is not None):
        return ToolCall("hand_over", {"topic": "order", "note": "This needs a decision, and the desk has no model."})
    if order is not None:
        return ToolCall("look_up_order", {"order_id": order})
    if phrases.asks_about_own_orders(message) and not phrases.asks_in_general(message):
        return ToolCall("purchase_history")
    return ToolCall("search_articles", {"query": message})


def best_article(actions: CustomerActions, context: Context) -> Hit | None:
    hits = actions.index.search(context.message, context.agent._env.encoder, limit=1)
    return hits[0] if hits and hits[0].score >= ANSWERS else None


def quote(hit: Hit) -> str:
    return f"From our help pages: {hit.excerpt}\n{hit.article.citation}"


def _after(actions: CustomerActions, context: Context, step: Step) -> str | ToolCall:
    if step.tool == "hand_over":
        return f"I cannot settle that myself. {PASSED_ON}"
    if step.approved is not None:
        # A model asked for it, and has gone since. The review says what came of it.
        return "A colleague has looked at your request."
    if step.tool != "search_articles":
        if context.user is None:
            return "Please sign in, so that I can find your orders."
        if step.error is not None:
            return "I could not find that order on your account. Could you check the number?"
        return "\n".join(map(_summary, step.result.get("orders", [step.result]))) or "You have no orders with us."
    hit = best_article(actions, context)
    if past := _past_answer(context, hit):
        return f"From an earlier answer to a similar question: {past}"
    if hit:
        return quote(hit)
    return ToolCall("hand_over", {"topic": "question", "note": "No article or past answer covers this."})


def _past_answer(context: Context, rival: Hit | None) -> str | None:
    past = context.briefing.suggestion
    # One with examples is this customer's own, which nobody has found to be general: "I have refunded it".
    if past is None or past.confidence < _LIKELY or (past.examples and why_personal(past.answer)):
        return None
    if rival is None or past.confidence >= _SURE:
        return past.answer
    on_topic = not set(terms(context.message)).isdisjoint(terms(past.answer))
    return past.answer if on_topic and rival.score < _PLAINLY_ANSWERS else None


def _named_order(actions: CustomerActions, context: Context) -> str | None:
    """One of the customer's own, or else whatever is written like an order's number."""
    numbered = _NUMBERED_ORDER.search(context.message)
    # A short number on its own is more likely a quantity.
    tokens = (it for it in _TOKEN.findall(context.message) if len(it) > 3 or not it.isdigit())
    own = next((it for it in tokens if actions.shop.order(it, customer=context.user)), None)
    return numbered[1] if numbered else own


def _summary(order: Mapping[str, Any]) -> str:
    parts = [
        ", ".join(order.get("items", ())),
        f"Paid {show_money(Decimal(order['paid']), order.get('currency', ''))}",
        *(
            f"{name.capitalize()}: {order[name]}"
            for name in ("status", "placed", "delivered", "tracking")
            if name in order
        ),
        *(f"Already given: {given}" for given in order.get("already_given", ())),
    ]
    return f"Order {order['order_id']}: {'. '.join(filter(None, parts))}."
