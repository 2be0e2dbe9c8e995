"""Read a shop's articles and orders from its files."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path

from hardwon.apps.desk.money import ZERO, read_money
from hardwon.apps.desk.shop import Article, Order, Shop, order_key
from hardwon.files.jsonl import parse_objects
from hardwon.files.sources import Source
from hardwon.files.tables import Column, Row, Table, cell_text, read_table, table_of
from hardwon.files.text import FilePath, quoted, read_text, require_storable
from hardwon.files.times import read_times
from hardwon.records.errors import InputError
from hardwon.records.identity import now

SAMPLE = Path(__file__).parent / "data"
_SAMPLE_DAY = date(2026, 6, 30)
"""The day on which the sample's dates are as written."""

_MARKDOWN = (".md", ".markdown", ".txt")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FRONT_MATTER = re.compile(r"---\n(.{0,5000}?)\n---\n", re.DOTALL)
_WRAPPER = re.compile(r'\s*\{\s*"\w+"\s*:(?=\s*\[\s*\{)')
_ARTICLE_COLUMNS = (
    Column("title", ("question", "subject", "heading", "name")),
    Column("text", ("body", "content", "answer", "article")),
    Column("id", ("slug", "article id"), required=False),
)
_ORDER_COLUMNS = (
    Column("order", ("order id", "order number", "order no", "id", "number")),
    Column("customer", ("customer id", "user", "user id", "customer email", "email")),
    Column("paid", ("amount paid", "total paid", "total", "order total", "amount", "price")),
    Column("items", ("item", "products", "product", "line items", "description"), required=False),
    Column("status", ("order status", "state"), required=False),
    Column("placed", ("order date", "ordered", "placed at", "created at", "purchase date", "date"), required=False),
    Column("delivered", ("delivered at", "delivered on", "delivery date"), required=False),
    Column("refunded", ("refunded amount", "amount refunded", "total refunded"), required=False),
    Column("currency", required=False),
    Column("tracking", ("tracking number",), required=False),
    Column("name", ("customer name",), required=False),
)


def read_shop(*, articles: FilePath | None = None, orders: FilePath | None = None, today: date | None = None) -> Shop:
    """What is not given is the made-up shop's, whose dates move with the calendar so that its orders never age."""
    if orders is None:
        shift = (today or now().date()) - _SAMPLE_DAY
        found = [
            replace(it, placed=it.placed and it.placed + shift, delivered=it.delivered and it.delivered + shift)
            for it in _orders(SAMPLE / "orders.csv")
        ]
    else:
        found = _orders(Path(orders))
    return Shop(_articles(Path(articles or SAMPLE / "articles.md")), found, today=today)


def _articles(path: Path) -> list[Article]:
    if path.is_dir():
        files = sorted(it for it in path.rglob("*") if it.suffix.lower() in _MARKDOWN and it.is_file())
        located = [pair for file in files for pair in _from_markdown(file)]
    else:
        located = list(_from_markdown(path) if path.suffix.lower() in _MARKDOWN else _from_table(path))
    if not located:
        raise InputError(f"{path.name} has no articles. Give Markdown with a heading for each, or JSON.")
    articles: dict[str, Article] = {}
    for where, article in located:
        if not article.title or not article.text:
            raise InputError(f"{where}: the article has no {'text' if article.title else 'title'}. Add it.")
        if article.id in articles:
            raise InputError(f"{where}: another article has the id {quoted(article.id)}. Give each its own.")
        id = article.id or _free_slug(article.title, articles)
        articles[id] = replace(article, id=id)
    return list(articles.values())


def _free_slug(title: str, taken: dict[str, Article]) -> str:
    slug = "-".join(re.findall(r"\w+", title[:80].casefold())) or "article"
    return f"{slug}-{len(taken) + 1}" if slug in taken else slug


def _from_table(path: Path) -> Iterator[tuple[str, Article]]:
    table = _table(path, _ARTICLE_COLUMNS)
    for row in table.rows:
        yield f"{table.name}, line {row.line}", Article(row.cells["id"], row.cells["title"], row.cells["text"])


def _from_markdown(path: Path) -> Iterator[tuple[str, Article]]:
    """Each heading with text under it starts an article."""
    text, title, skipped = read_text(path), path.stem.replace("-", " ").replace("_", " ").capitalize(), 0
    if front := _FRONT_MATTER.match(text):
        named = re.search(r"^title:(.+)", front[1], re.MULTILINE)
        title, skipped = named[1].strip(" \"'") if named else title, front[0].count("\n")
    sections: list[tuple[int, str, list[str]]] = [(1, title, [])]
    parents: dict[int, str] = {}
    fenced = False
    for number, line in enumerate(text.split("\n")[skipped:], skipped + 1):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (heading := _HEADING.match(line)):
            level = len(heading[1])
            parents = {depth: it for depth, it in parents.items() if 1 < depth < level}
            parents[level] = cell_text(heading[2].rstrip("# \t"))
            sections.append((number, ": ".join(parents.values()), []))
        else:
            sections[-1][2].append(line.rstrip())
    for number, title, lines in sections:
        where = f"{path.name}, line {number}"
        if body := cell_text("\n".join(lines)):
            yield where, Article("", require_storable(title, where), require_storable(body, where))


def _table(path: Path, columns: tuple[Column, ...]) -> Table:
    """As `read_table`, and also a list under one key, such as {"orders": [...]}."""
    if path.suffix.lower() == ".json" and (wrapper := _WRAPPER.match(text := read_text(path))):
        inner = text[wrapper.end() :].rstrip().removesuffix("}").rstrip()
        if inner.endswith("]"):
            objects = parse_objects("\n" * wrapper[0].count("\n") + inner, path.name)
            return table_of(Source(path.name, objects=list(objects)), columns)
    return read_table(path, columns)


def _orders(path: Path) -> list[Order]:
    table = _table(path, _ORDER_COLUMNS)
    orders: dict[str, tuple[int, Order]] = {}
    times = zip(read_times(table, "placed"), read_times(table, "delivered"), strict=True)
    for row, (placed, delivered) in zip(table.rows, times, strict=True):
        cells, key = row.cells, order_key(row.cells["order"])
        if key in orders:
            line, first = orders[key]
            if cells["paid"] or cells["refunded"] or cells["customer"] not in ("", first.customer):
                raise InputError(
                    f"{table.where(row, 'order')}: order {quoted(first.id)} is already on line {line}. Keep one row "
                    "for it, or leave the sums blank on the rows of its further items."
                )
            orders[key] = line, replace(first, items=(*first.items, *_items(cells["items"])))
            continue
        if blank := next((name for name in ("order", "customer", "paid") if not cells[name]), None):
            raise InputError(f"{table.where(row, blank)} is empty. Fill it in, or remove the row.")
        paid, currency = _money(table, row, "paid")
        refunded = _money(table, row, "refunded")[0]
        try:
            order = Order(
                id=cells["order"],
                customer=cells["customer"],
                paid=paid,
                items=_items(cells["items"]),
                status=cells["status"],
                placed=placed and placed.date(),
                delivered=delivered and delivered.date(),
                refunded=refunded,
                currency=cells["currency"] or currency,
                tracking=cells["tracking"],
                name=cells["name"],
            )
        except InputError as error:
            raise InputError(f"{table.name}, line {row.line}: {error}") from error
        orders[key] = row.line, order
    return [order for _, order in orders.values()]


def _money(table: Table, row: Row, column: str) -> tuple[Decimal, str]:
    try:
        return read_money(row.cells[column]) if row.cells[column] else (ZERO, "")
    except InputError as error:
        raise InputError(f"{table.where(row, column)}: {error}") from error


def _items(cell: str) -> tuple[str, ...]:
    """From a JSON list of names or of objects, or from text with semicolons between the items."""
    try:
        listed = json.loads(cell)
    except (ValueError, RecursionError):
        listed = None
    items = listed if isinstance(listed, list) else cell.split(";")
    return tuple(filter(None, map(_item, items)))


def _item(item: object) -> str:
    if not isinstance(item, dict):
        return cell_text(item)
    name = next((key for key in ("name", "title", "product", "item") if key in item), None)
    details = ", ".join(f"{key} {cell_text(value)}" for key, value in item.items() if key != name)
    return f"{cell_text(item[name])} ({details})" if name and details else details or cell_text(item.get(name))
