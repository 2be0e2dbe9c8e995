"""Read rules about the marks that lay out a reply: a title, a postscript, sections, dividers, enclosing quotes."""

import re
from collections.abc import Iterator

from hardwon.checks.infer.bounds import AMOUNT, TRAILER, Bounds, read_bounds
from hardwon.checks.infer.clauses import REPLY, Clause, negated
from hardwon.records.lessons import Check

_WRAPS_ALL = (
    rf"\b(?:entire|whole|everything)\b|\b(?:wrap|put|enclose|surround|around) (?:your|the|all|every) {REPLY}"
    rf"|(?:^be|\b{REPLY} \w+ be) (?:wrapped|enclosed)"
)


def _asks_for(clause: Clause, pattern: str, allowed: str = "") -> bool:
    found = clause.has(pattern)
    return bool(found and not negated(found) and clause.covers_reply(found, allowed))


def _count_nearby(clause: Clause, nouns: str, bare: str) -> Bounds | None:
    found = re.search(rf"{AMOUNT}[ -]{nouns}\b{TRAILER}", clause.nearby, re.I)
    return read_bounds(found, bare=bare) if found else None


def _markers(clause: Clause) -> Iterator[Check]:
    if _asks_for(clause, r"\bpost ?script\b|\ba p\.(?:p\.)?s\b", "post ?scripts?|p|starting"):
        marker = re.search(r"\bP\.(?:P\.)*S\b", clause.unquote(f"{clause.text} {clause.nearby}"), re.I)
        if marker:
            yield Check("postscript", {"marker": f"{marker[0].upper()}."})
    bracketed = _asks_for(clause, r"double ang(?:ular|le) brackets|<<[^<>]+>>", "titles?|names?")
    if bracketed and "title" in clause.nearby.lower():
        yield Check("titles", {"min": 1})
    quoted = _asks_for(clause, r"\bdouble quot(?:es?|ations?)\b|\bquotation marks\b")
    if quoted and clause.has(_WRAPS_ALL) and clause.has(r"\b(?:wrap|put|enclos|surround|around|inside|within)"):
        yield Check("quoted")


def _sections(clause: Clause) -> Iterator[Check]:
    marker = re.search(r"\b([A-Z][A-Za-z]+) (?:X\b|1\b.{1,30}\b\1 2\b)", clause.unquote(clause.text))
    if not marker or "***" in clause.nearby.replace("******", ""):
        return
    if _asks_for(clause, r"\b(?:mark|start|begin|noted?|label|sections?)", "(?:each )?sections?"):
        bounds = _count_nearby(clause, f"(?:sections?|paragraphs|parts|{marker[1]}s?)", "at least")
        if bounds and "min" in bounds:
            yield Check("sections", {"marker": marker[1], "min": bounds["min"]})


def _template(clause: Clause) -> Iterator[Check]:
    """A format that is shown in full, with its dividers on lines of their own."""
    if clause.in_task and clause.has(r"\bformat\b.*:$") and not re.search(r"\.{3}|…|\betc|example", clause.nearby):
        parts = clause.nearby.split("\n").count("***") + 1
        if parts > 1:
            yield Check("parts", {"separator": "***", "min": parts, "max": parts})


def _dividers(clause: Clause) -> Iterator[Check]:
    if not _asks_for(clause, r"separat|divid|between|split", "parts?|sections?|asterisks?"):
        return
    said = clause.unquote(clause.text).lower()
    if re.search(r"\*{6}|\b(?:6|six) asterisk", said):
        bounds = _count_nearby(clause, r"(?:different )?(?:responses|versions|answers)", "exactly")
        yield Check("parts", {"separator": "******", **(bounds or {"min": 2, "max": 2})})
    elif re.search(r"\*{3}|\b(?:3|three) asterisk|markdown divider", said):
        bounds = _count_nearby(clause, r"(?:\w+ )?(?:paragraphs?|sections?|parts?|stanzas?|steps)", "exactly")
        if bounds:
            yield Check("parts", {"separator": "***", **bounds})


LAYOUT_READERS = (_markers, _sections, _template, _dividers)
