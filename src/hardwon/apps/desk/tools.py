"""The desk's tools. The customer comes from the context, so no argument can name another."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, WithJsonSchema

from hardwon.api.agent import Agent
from hardwon.apps.desk import handovers, remedies
from hardwon.apps.desk.money import ZERO, read_money, show_money
from hardwon.apps.desk.search import ArticleIndex
from hardwon.apps.desk.shop import Order, Shop, order_key
from hardwon.apps.desk.webhook import Webhook
from hardwon.english.words import terms
from hardwon.records.desk import Remedy, RemedyKind, Topic
from hardwon.records.identity import now
from hardwon.runtime import Context, Tool, ToolError

# One spelling of each, so that the approver sees what is run and the same call is not put to them twice.
OrderId = Annotated[str, BeforeValidator(lambda it: order_key(str(it)) if isinstance(it, str | int) else it)]
Amount = Annotated[Decimal, BeforeValidator(lambda it: read_money(it)[0]), WithJsonSchema({"type": "number"})]

REMEDIES: dict[str, RemedyKind] = {
    "issue_refund": "refund",
    "issue_store_credit": "credit",
    "send_replacement": "replacement",
}
_LATEST_ORDERS = 20
_LONGEST_NOTE = 1_000


@dataclass(frozen=True)
class CustomerActions:
    """What can be done for the customer in a context."""

    shop: Shop
    index: ArticleIndex
    webhook: Webhook

    @cached_property
    def tools(self) -> list[Tool]:
        return [
            Tool(self.look_up_order, examples={"Where is order 77?": {"order_id": "77"}}),
            Tool(self.purchase_history, examples={"What have I bought from you?": {}}),
            Tool(
                self.issue_refund,
                approval=True,
                guard=partial(self._allowed, kind="refund", item=None),
                examples={"Please refund the 9.50 for order 58": {"order_id": "58", "amount": 9.5}},
            ),
            Tool(self.issue_store_credit, approval=True, guard=partial(self._allowed, kind="credit", item=None)),
            Tool(self.send_replacement, approval=True, guard=partial(self._allowed, kind="replacement", amount=ZERO)),
            Tool(self.hand_over, examples={"Cancel my order": {"topic": "cancellation"}}),
            Tool(self.search_articles, examples={"Do you sell vouchers?": {"query": "Do you sell vouchers?"}}),
        ]

    def search_articles(self, context: Context, query: str) -> list[dict[str, str]]:
        """Search the shop's help articles. Use it for every question about how the shop works."""
        hits = self.index.search(query, context.agent._env.encoder)
        return [{"id": hit.article.id, "title": hit.article.title, "text": hit.excerpt} for hit in hits]

    def look_up_order(self, context: Context, order_id: OrderId) -> dict[str, Any]:
        """Show one of this customer's orders."""
        return self._described(context, self._order(context, order_id))

    def purchase_history(self, context: Context) -> dict[str, Any]:
        """List this customer's latest orders."""
        orders = self.shop.history(context.user)
        return {"total": len(orders), "orders": [self._described(context, it) for it in orders[:_LATEST_ORDERS]]}

    def issue_refund(self, context: Context, order_id: OrderId, amount: Amount) -> str:
        """Pay money back on an order. A person approves it first."""
        return self._issue(context, *self._allowed(context, "refund", order_id, amount))

    def issue_store_credit(self, context: Context, order_id: OrderId, amount: Amount) -> str:
        """Give store credit for an order. A person approves it first."""
        return self._issue(context, *self._allowed(context, "credit", order_id, amount))

    def send_replacement(self, context: Context, order_id: OrderId, item: str) -> str:
        """Send one item of an order again. A person approves it first."""
        return self._issue(context, *self._allowed(context, "replacement", order_id, item=item))

    def hand_over(
        self,
        context: Context,
        topic: Literal["address", "cancellation", "legal", "medical", "order", "question"],
        note: str = "",
    ) -> str:
        """Pass the message to a colleague, who will answer the customer."""
        note = note.strip()[:_LONGEST_NOTE] or "The desk passed it on."
        self.enqueue(context.agent, context.episode, context.user, topic, note)
        return "A colleague has it now, and will follow up."

    def enqueue(self, agent: Agent, episode: str, user: str | None, topic: Topic, note: str) -> None:
        if item := handovers.enqueue(agent, episode, user=user, name=self.shop.name(user), topic=topic, note=note):
            self.webhook.handover(item)

    def _allowed(
        self, context: Context, kind: RemedyKind, order_id: str, amount: Decimal = ZERO, item: str | None = None
    ) -> tuple[Order, Remedy]:
        order = self._order(context, order_id)
        bought = "" if item is None else _item_of(order, item)
        remedy = Remedy(
            order=order_key(order.id), kind=kind, amount=amount, item=bought, approval=context.key, at=now()
        )
        remedies.require_allowed(order, remedy, remedies.ledger(context.agent, order=order.id))
        return order, remedy

    def _issue(self, context: Context, order: Order, remedy: Remedy) -> str:
        remedies.issue(context.agent, order, remedy)
        self.webhook.issued(remedy, context.agent.name)
        return f"Approved for order {order.id}: {_in_words(remedy, order)}."

    def _order(self, context: Context, id: str) -> Order:
        if order := self.shop.order(id, customer=context.user):
            return order
        if context.user is None:
            raise ToolError("The customer is not signed in, so no order can be found.")
        raise ToolError("No order with that number was found on this customer's account.")

    def _described(self, context: Context, order: Order) -> dict[str, Any]:
        earlier, today = remedies.ledger(context.agent, order=order.id), self.shop.today
        outside = [f"a refund of {show_money(order.refunded, order.currency)}"] if order.refunded else []
        facts = {
            "order_id": order.id,
            "status": order.status,
            "items": list(order.items),
            "paid": str(order.paid),
            "currency": order.currency,
            "placed": order.placed and order.placed.isoformat(),
            "days_since_order": order.placed and (today - order.placed).days,
            "delivered": order.delivered and order.delivered.isoformat(),
            "days_since_delivery": order.delivered and (today - order.delivered).days,
            "tracking": order.tracking,
            "already_given": [*outside, *(_in_words(it, order) for it in earlier)],
            "left_of_payment": str(remedies.refundable(order, earlier)),
        }
        return {name: value for name, value in facts.items() if value not in (None, "", [])}


def _in_words(remedy: Remedy, order: Order) -> str:
    what = remedy.item if remedy.kind == "replacement" else show_money(remedy.amount, order.currency)
    return f"a {remedies.NAMES[remedy.kind]} of {what or 'the order'}"


def _item_of(order: Order, wanted: str) -> str:
    """The shop's own name for the item, so that no other wording of it gets a second replacement."""
    if not order.items or wanted in order.items:
        return wanted if order.items else ""
    words = set(terms(wanted))
    shared = {item: len(words.intersection(terms(item))) for item in order.items}
    best = [item for item, count in shared.items() if count == max(shared.values()) > 0]
    if len(best) != 1:
        raise ToolError(f"Name one item of order {order.id}: {'; '.join(order.items)}.")
    return best[0]
