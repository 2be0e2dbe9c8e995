"""Take an erased user's words out of what was drawn from them for everyone, and out of whatever quotes that."""

import re
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, Row, Table, Text, cast, func, select

from hardwon.english.lexicon import STOP_WORDS
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE
from hardwon.store.schema.core import changes, episodes, feedback, lessons, messages, workflows
from hardwon.store.schema.reports import report_texts
from hardwon.store.tables import rows

_REVIEW = "It was drawn from the episodes of a user who has been erased."
_SAID = {episodes: ("task", "reply", "expected"), feedback: ("message", "edited")}
_WORD = re.compile(r"\w++(?:[-.@/:+]\w++)*+")
_DETAIL = re.compile(r"(?=.*[\d@]).{5}")
_COMMON = STOP_WORDS | {"always", "never", "unless", "without", "except", "avoid", "don", "t"}
"""They give nobody away, and a step without its "never" would say the opposite."""
_QUOTATION = 5
"""This many words in a row."""
_START = 80
"""A report may hold only the start of a long text."""


@dataclass(frozen=True, slots=True)
class Trace:
    """What a user said. It is read before their rows are deleted."""

    episodes: Set[str]
    texts: Collection[str]

    @classmethod
    def of(cls, connection: Connection, scope: Scope, user: str, ids: Set[str]) -> "Trace":
        found = (
            connection.execute(select(*table.c[names]).where(rows.of_agent(table, scope), table.c.user == user))
            for table, names in _SAID.items()
        )
        return cls(ids, {text for result in found for row in result for text in row if text})


def send_for_review(connection: Connection, scope: Scope, trace: Trace) -> tuple[int, list[str]]:
    """Blank the words that nobody else wrote. Returns how many records were drawn from them, and the old texts."""
    said = {word for text in trace.texts for word in _words(text)}
    count, gone = 0, []
    is_still_said = cache(partial(_is_still_said, connection, scope))
    for table in (lessons, workflows):
        # A workflow's version hands its words down to later ones: those of the user, and those from before them.
        theirs: dict[str, set[str]] = {}
        others: dict[str, set[str]] = {}
        query = rows.without_vector(table).where(rows.of_agent(table, scope))
        for row in sorted(connection.execute(query), key=lambda it: it.id):
            is_cited, line = not trace.episodes.isdisjoint(row.episodes), row.name if table is workflows else row.id
            reason = (row.reason if table is workflows else row.words) or ""
            words, own = set(_words(row.text)), theirs.setdefault(line, set())
            is_drawn = is_cited
            if is_cited or (row.origin == "inferred" and _quotes(f"{row.text}\n{reason}", trace, said)):
                new = (said & {*words, *_words(reason)}) - others.get(line, set())
                only = {it for it in new if it not in _COMMON and not is_still_said(it)}
                own |= only
                is_drawn = is_cited or bool(only)
            others.setdefault(line, set()).update(words - own)
            text = _blanked(row.text, own)
            if is_drawn or text != row.text:
                count += 1
                gone += [row.text] if text != row.text else []
                _rewrite(connection, scope, table, row, text, trace)
                logged = (rows.of_agent(changes, scope), changes.c.reason == reason)
                connection.execute(changes.update().where(*logged).values(reason=""))
    return count, gone


def forget(connection: Connection, scope: Scope, texts: Collection[str]) -> None:
    """Kept reports quote lessons and answers, and what became of a message names the lesson that stood in its way."""
    for text in texts:
        quoting = func.substr(report_texts.c.text, 1, _START) == text[:_START]
        connection.execute(report_texts.delete().where(rows.of_agent(report_texts, scope), quoting))
        told = (rows.of_agent(feedback, scope), feedback.c.reason.contains(f": {text}", autoescape=True))
        connection.execute(feedback.update().where(*told).values(reason=func.replace(feedback.c.reason, text, "…")))
    for table in (feedback, messages) if texts else ():
        here = rows.of_agent(table, scope)
        query = select(*table.c["id", "rules"]).where(here, cast(table.c.rules, Text).contains(": "))
        for id, rules in connection.execute(query).all():
            parted = [(it, *it["reason"].partition(": ")) for it in rules]
            kept = [it | {"reason": f"{start}: …"} if quoted in texts else it for it, start, _, quoted in parted]
            if kept != rules:
                connection.execute(table.update().where(here, table.c.id == id), {"rules": kept})


def _rewrite(connection: Connection, scope: Scope, table: Table, row: Row[Any], text: str, trace: Trace) -> None:
    values: dict[str, object] = {"episodes": [id for id in row.episodes if id not in trace.episodes], "review": _REVIEW}
    if table is lessons:
        values |= {"words": None, "status": "pending" if row.status in IN_FORCE else row.status}
    else:
        values |= {"reason": ""}
    if text != row.text:
        values |= {"text": text} | rows.embedding_columns(None)
        values |= {"checks": [], "context": None} if table is lessons else {}
    connection.execute(table.update().where(rows.of_agent(table, scope), table.c.id == row.id), values)


def _quotes(text: str, trace: Trace, said: Set[str]) -> bool:
    """A proposer need not cite what it read."""
    if any(_DETAIL.match(word) for word in said & set(_words(text))):
        return True
    runs = {run for run in _runs(text) if said >= set(run)}
    return bool(runs) and any(not runs.isdisjoint(_runs(it)) for it in trace.texts)


def _is_still_said(connection: Connection, scope: Scope, word: str) -> bool:
    """In another person's own words. A reply may be an echo of the erased user's."""
    for table, column in ((episodes, episodes.c.task), (episodes, episodes.c.expected), (feedback, feedback.c.message)):
        query = select(column).where(rows.of_agent(table, scope), column.icontains(word, autoescape=True))
        if any(word in _words(text) for text in connection.scalars(query.limit(100)).all()):
            return True
    return False


def _blanked(text: str, words: Set[str]) -> str:
    return _WORD.sub(lambda word: "…" if word[0].lower() in words else word[0], text)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = _words(text)
    return zip(*(words[start:] for start in range(_QUOTATION)), strict=False)
