"""First-line support for a small shop: articles, orders, refunds behind approval, and a queue for people."""

from hardwon.apps.catalogue import App, AppSettings
from hardwon.apps.desk.desk import FIRST_WORKFLOW, WORKFLOW, Desk
from hardwon.apps.desk.handovers import Handovers
from hardwon.apps.desk.outcomes import rate
from hardwon.apps.desk.reading import SAMPLE, read_shop
from hardwon.apps.desk.remedies import ledger
from hardwon.apps.desk.shop import Article, Order, Shop
from hardwon.records.desk import Handover, Remedy

__all__ = [
    "CASES",
    "Article",
    "Desk",
    "Handover",
    "Handovers",
    "Order",
    "Remedy",
    "Shop",
    "ledger",
    "rate",
    "read_shop",
]

CASES = SAMPLE / "cases.jsonl"
_CUSTOMERS_LISTED = 8


def load(settings: AppSettings) -> App:
    shop, model = read_shop(articles=settings.articles, orders=settings.orders), settings.language_model()
    desk = Desk(shop, model, webhook=settings.webhook, bounds=settings.bounds, schema_tools=settings.schema_tools)
    return App(
        agent_name="desk",
        open=desk.open,
        solve=desk.solve,
        # The cases are about the made-up shop, and would say nothing of another.
        cases=None if settings.articles or settings.orders else CASES,
        workflow=(WORKFLOW, FIRST_WORKFLOW),
        notice=_notice(shop, settings, has_model=model is not None),
    )


def _notice(shop: Shop, settings: AppSettings, *, has_model: bool) -> str:
    lines = []
    if made_up := [name for name in ("articles", "orders") if getattr(settings, name) is None]:
        options = " and ".join(f"--{name}" for name in made_up)
        lines.append(f"The {' and '.join(made_up)} are those of a made-up kitchen shop. Give your own with {options}.")
    listed = ", ".join(shop.customers[:_CUSTOMERS_LISTED]) + (", ..." if shop.customers[_CUSTOMERS_LISTED:] else "")
    lines.append(f"--user is the customer. These have orders: {listed}")
    if not has_model:
        lines.append(
            "There is no model, so the desk drafts from the best article, past answers and orders, and hands the rest, "
            "refunds included, to a person (hardwon handovers). Name a model with --model."
        )
    return "\n".join(lines)
