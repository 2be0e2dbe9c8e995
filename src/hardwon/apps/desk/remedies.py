"""The limits that hold whatever the model, the workflow or an approver says, and the ledger that keeps them."""

from collections.abc import Sequence
from decimal import Decimal

from hardwon.api.agent import Agent
from hardwon.apps.desk.money import ZERO, show_money
from hardwon.apps.desk.shop import Order, order_key
from hardwon.records.desk import Remedy, RemedyKind
from hardwon.runtime import ToolError
from hardwon.store.tables import remedies

NAMES: dict[RemedyKind, str] = {"refund": "refund", "credit": "store credit", "replacement": "replacement"}
_NOTHING_HELD = ("refunded", "cancelled", "canceled", "voided", "unpaid", "failed")


def ledger(agent: Agent, *, order: str | None = None) -> list[Remedy]:
    """Every refund, store credit and replacement that was issued, oldest first."""
    with agent._env.database.read() as connection:
        return remedies.find(connection, agent._env.scope(), order and order_key(order))


def refundable(order: Order, earlier: Sequence[Remedy]) -> Decimal:
    """What is left of the payment after refunds and store credit."""
    if order.status.casefold() in _NOTHING_HELD:
        return ZERO
    return max(ZERO, order.paid - order.refunded - sum(it.amount for it in earlier))


def require_allowed(order: Order, remedy: Remedy, earlier: Sequence[Remedy]) -> None:
    repeated = any((it.kind, it.item) == (remedy.kind, remedy.item) for it in earlier)
    if repeated or (remedy.kind == "refund" and order.refunded):
        raise ToolError(
            f"Order {order.id} has already had its {NAMES[remedy.kind]}, which is never repeated. "
            "Only a colleague can give more."
        )
    if not (left := refundable(order, earlier)):
        raise ToolError(f"Nothing is left to give back on order {order.id}.")
    if remedy.kind != "replacement" and not 0 < remedy.amount <= left:
        most = show_money(left, order.currency)
        raise ToolError(f"The amount must be more than zero, and at most the {most} left of what was paid.")


def issue(agent: Agent, order: Order, remedy: Remedy) -> None:
    """Checked and written in one transaction, since two approved calls can run at the same moment."""
    scope = agent._env.scope()
    with agent._env.database.write() as connection:
        earlier = remedies.find(connection, scope, remedy.order)
        require_allowed(order, remedy, earlier)
        if not remedies.append(connection, scope, remedy, after=len(earlier)):
            raise ToolError(f"Something else was issued on order {order.id} at the same moment, so this was not.")
