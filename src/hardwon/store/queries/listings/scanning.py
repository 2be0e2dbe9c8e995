"""Take candidates off an index, in its order, and filter them by their ids.

No statement both orders and filters, so no planner can choose to walk a table in search of a rare match. A search
that has examined its share of rows stops, and says where to go on.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, func, select

from hardwon.records.identity import Scope
from hardwon.records.listings import COUNTED_UP_TO
from hardwon.records.pages import Paging, SearchPage, page_of
from hardwon.store.tables import rows

T = TypeVar("T")
Condition = ColumnElement[bool]
IdFilter = Callable[[list[str]], Collection[str]]
"""Of some ids, those that pass."""
_ACCENT = re.compile(r"[\u0300-\u036f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})


def filtered(candidates: Sequence[tuple[str, str]], filters: Sequence[IdFilter], paging: Paging) -> SearchPage[str]:
    """Each candidate is an id and its cursor. One more than `paging.examine` shows that the list goes on."""
    cursors, passed = dict(candidates[: paging.examine]), list[str]()
    ids, start = list(cursors), 0
    while start < len(ids) and len(passed) <= paging.size:
        chunk = ids[start : (start := start + min(rows.PAGE, 2 * start + paging.size + 1))]
        for keep in filters:
            kept = set(keep(chunk)) if chunk else ()
            chunk = [id for id in chunk if id in kept]
        passed += chunk
    found = page_of(passed, paging.size, cursors.get)
    if found.next is None and len(candidates) > paging.examine:
        return SearchPage(passed, cursors[ids[-1]], cut_short=len(passed) < paging.size)
    return SearchPage(found.items, found.next)


def wanted(filters: Sequence[IdFilter], paging: Paging) -> int:
    """How many candidates `filtered` needs."""
    return (paging.examine if filters else paging.size) + 1


def by_id(
    connection: Connection,
    table: Table,
    sources: Sequence[Condition],
    paging: Paging,
    filters: Sequence[IdFilter] = (),
    *,
    newest_first: bool = True,
) -> SearchPage[str]:
    """Each source must pin the start of an index that ends with the id."""
    size = wanted(filters, paging)
    pages = (
        rows.page(select(table.c.id).where(it), after=paging.after, newest_first=newest_first, size=size)
        for it in sources
    )
    ids = sorted({id for page in pages for id in connection.scalars(page)}, reverse=newest_first)
    return filtered([(id, id) for id in ids[:size]], filters, paging)


def filled(found: SearchPage[str], read: Callable[[list[str]], list[T]]) -> SearchPage[T]:
    return SearchPage(read(found.items), found.next, found.cut_short)


def owners(table: Table, scope: Scope) -> list[Condition]:
    """A source for each owner whose rows the scope sees."""
    here = rows.of_agent(table, scope)
    return [here] if scope.all_users else [and_(here, table.c.user == it) for it in {None, scope.user}]


def id_filter(
    connection: Connection, table: Table, scope: Scope, passes: Callable[[Row[Any]], object], *columns: Any
) -> IdFilter:
    """Tests run here, on a few columns, so that the database has nothing to go by but the ids."""
    query = select(table.c.id, *columns).where(rows.of_agent(table, scope))
    return lambda ids: [row.id for row in rows.by_ids(connection, query, ids) if passes(row)]


def count_up_to(query: Select[Any]) -> ColumnElement[int]:
    return select(func.count()).select_from(query.limit(COUNTED_UP_TO).subquery()).scalar_subquery()


def holds_words(text: str, words: str) -> bool:
    return not words_missing(text, folded(words).split())


def words_missing(text: str, words: Sequence[str]) -> list[str]:
    """The words are folded already."""
    held = folded(text) if words else ""
    return [word for word in words if word not in held]


def folded(text: str) -> str:
    """Without case, accents or the difference between kinds of apostrophe."""
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN)
