"""A shop's help articles and orders."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from hardwon.apps.desk.money import ZERO, read_money
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.identity import now

_FORMATTED = re.compile(r"\d{1,3}(?:[,.']\d{3})+|\d+\.0")
"""A number as a spreadsheet may export it."""


@dataclass(frozen=True, slots=True)
class Article:
    id: str
    title: str
    text: str

    @property
    def citation(self) -> str:
        return f"Source: {self.title} [{self.id}]"


@dataclass(frozen=True, kw_only=True, slots=True)
class Order:
    id: str
    customer: str
    """The user whose order it is."""
    paid: Decimal
    items: tuple[str, ...] = ()
    status: str = ""
    placed: date | None = None
    delivered: date | None = None
    refunded: Decimal = ZERO
    """What the shop has paid back outside the desk."""
    currency: str = ""
    tracking: str = ""
    name: str = ""
    """The customer's name."""

    def __post_init__(self) -> None:
        inputs.name(self.id, "An order's id")
        inputs.name(self.customer, "An order's customer")
        for field in ("paid", "refunded"):
            object.__setattr__(self, field, read_money(getattr(self, field))[0])


class Shop:
    """`today` fixes the date from which the age of an order is counted, for evaluations that must not go stale."""

    def __init__(self, articles: Iterable[Article], orders: Iterable[Order], *, today: date | None = None) -> None:
        self.articles, self.orders, self._today = tuple(articles), tuple(orders), today
        self._by_customer: dict[str | None, dict[str, Order]] = {}
        seen: set[str] = set()
        for order in self.orders:
            if (key := order_key(order.id)) in seen:
                raise InputError(f"Two orders have the id {order.id!r}. Give each its own.")
            seen.add(key)
            self._by_customer.setdefault(order.customer, {})[key] = order

    @property
    def today(self) -> date:
        return self._today or now().date()

    @property
    def customers(self) -> list[str]:
        return sorted(filter(None, self._by_customer))

    def order(self, id: str, *, customer: str | None) -> Order | None:
        """Another customer's order is as unknown as one that does not exist."""
        return self._by_customer.get(customer, {}).get(order_key(id))

    def history(self, customer: str | None) -> list[Order]:
        """Newest first."""
        orders = self._by_customer.get(customer, {}).values()
        return sorted(orders, key=lambda order: order.placed or date.min, reverse=True)

    def name(self, customer: str | None) -> str:
        return next((order.name for order in self.history(customer) if order.name), "")


def order_key(id: str) -> str:
    """One spelling for "#a-17" and "A-17", so that the ledger cannot take them for two orders."""
    key = "".join(id.split()).lstrip("#").upper()
    return re.sub(r"\D", "", key.removesuffix(".0")) if _FORMATTED.fullmatch(key) else key
