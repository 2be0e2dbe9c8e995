"""Read limits on length, and on how many of something a draft has."""

import re
from collections.abc import Iterator

from hardwon.checks.infer.bounds import AMOUNT, TRAILER, Bounds, read_bounds, value
from hardwon.checks.infer.clauses import QUOTE, REPLY, Clause, followed_by, negated, preceded_by
from hardwon.checks.infer.features import NAMES
from hardwon.records.lessons import Check

_LENGTHS = {
    "words": "words?",
    "sentences": "sentences?",
    "paragraphs": "paragraphs?",
    "lines": "lines?",
    "characters": "char(?:acter)?s",
}
_THINGS = {
    **{kind: NAMES[kind] for kind in ("bullets", "emoji", "hashtags", "exclamation_marks", "commas", "tables")},
    "headings": "headings?",
    "links": "links?",
    "placeholders": "place ?holders?",
}
_UNITS = _LENGTHS | _THINGS
_ADJECTIVES = r"(?:(?:short|long|brief|full|complete|different|separate|distinct|total|markdown|simple|concise|main) )*"
_PER = {"sentence": "sentence", "paragraph": "paragraph", "bullet": "list item", "item": "list item"}
_PER_NAME = r"(sentence|paragraph|bullet|item)"
_CAPITALS = r"(?:all[ -])?(?:cap(?:ital)?s?\b|capitali[sz]ed|upper[ -]?case)"
_CAPITAL_WORDS = rf"\b(?:words?|phrases?)(?: \w+){{0,4}}? {_CAPITALS}|{_CAPITALS}(?: letters?)? words?\b"
_HIGHLIGHT = r"\b(?:highlight|italic|bold)\w*"


def read_amounts(clause: Clause) -> Iterator[Check]:
    special = [*_capital_words(clause), *_highlights(clause)]
    yield from (check for _, check in special)
    taken = {position for position, _ in special}
    for found in clause.find(rf"{AMOUNT}[ -]{_ADJECTIVES}(?P<unit>{'|'.join(_UNITS.values())})\b{TRAILER}"):
        kind = next(kind for kind, name in _UNITS.items() if re.fullmatch(name, found["unit"], re.I))
        if found.start("number") not in taken and (check := _counted(clause, found, kind)):
            yield check
    for found in clause.find(rf"\b(word|sentence|character) (?:count|limit)(?: \w+){{0,3}}?:? {AMOUNT}{TRAILER}"):
        bounds = read_bounds(found, bare="at most" if "limit" in found[0].lower() else None)
        if bounds and clause.covers_reply(found):
            yield Check(f"{found[1].casefold()}s", bounds)
    for found in clause.find(rf"\bnumber of (words|sentences)(?: in \w+ \w+(?: \w+)?)? \w+ be {AMOUNT}{TRAILER}"):
        if bounds := read_bounds(found, bare=None):
            yield Check(found[1].casefold(), bounds)


def _counted(clause: Clause, found: re.Match[str], kind: str) -> Check | None:
    bounds = read_bounds(found, bare=_meaning_of_bare_number(clause, found, kind))
    if not bounds or _counts_something_else(clause, found, kind):
        return None
    per = followed_by(found, rf"(?: long)? (?:per|in each|for each|in every|a) {_PER_NAME}\b") or preceded_by(
        found,
        rf"(?:\b(?:each|every|keep|limit|make|no)(?: your| the| all| each| every)? |^|^use |^write ){_PER_NAME}"
        r"(?: points?)?s?(?: (?!and\b)[a-z']+){0,4},? ",
    )
    if per:
        unit = _PER[per[1].casefold()]
        if re.match("no ", per[0], re.I) and not negated(found):
            return None
        applies = clause.in_task or clause.covers_reply(found, rf"{_PER_NAME}s?")
        return Check(kind, {**bounds, "per": unit}) if applies and kind != f"{unit}s" else None
    each = followed_by(found, rf"(?: long)? (?:each(?! separated| one)|apiece|(?:per|[fi]\w+ each) (?!{REPLY}))")
    if each or preceded_by(found, rf"\b(?:each|every|both) (?!{REPLY})(?:[\w']+ ){{0,6}}"):
        return None
    return Check(kind, bounds) if clause.covers_reply(found) else None


def _meaning_of_bare_number(clause: Clause, found: re.Match[str], kind: str) -> str | None:
    if preceded_by(found, r"\b(?:limit|keep|restrict|stick|cap|confine)\w*(?: \w+){0,4} (?:to|at) "):
        return "at most"
    if kind in ("words", "characters"):
        # "A 200 word essay" names a rough size. Only a handful of words is meant to the letter.
        return "at most" if value(found["number"]) <= 10 and preceded_by(found, r"\b(?:in|with) ") else None
    if kind in ("placeholders", "links", "tables", "headings"):
        return "at least"
    if kind == "lines" and clause.in_task:
        return None
    if kind in ("sentences", "lines") and not clause.in_task:
        return "at most" if preceded_by(found, r"\b(?:in|with|be|to|use|me) |^") else None
    return "exactly"


def _counts_something_else(clause: Clause, found: re.Match[str], kind: str) -> bool:
    if kind in _THINGS:
        return False
    small = value(found["number"]) < 30
    picks_words = (
        kind == "words" and small and followed_by(found, r" (?:that|which|from|\w+ing|with|like|for|in all)\b|:")
    )
    # In a story, characters are people.
    cast = kind == "characters" and small
    spacing = kind == "lines" and (clause.has(r"separat|\bcode\b|function") or followed_by(found, " breaks?"))
    one_part = preceded_by(found, r"\b(?:start|begin|open|end|finish|close|conclude|add|then|follow)\w*(?: \w+){0,3} ")
    goes_on = followed_by(
        found, r"(?: \w+)?,? (?:and )?(?:then|first|followed|before|after|at the (?:end|top|start))\b"
    )
    describes = not found["unit"].lower().endswith("s") and followed_by(found, rf" (?!{REPLY}|only|please|and|or)[a-z]")
    lone = value(found["number"]) == 1 and not found["relation"]
    divided = kind == "paragraphs" and any("***" in text for text in (clause.text, *clause.quotes))
    part_of_reply = (one_part or describes) and (lone or not clause.in_task)
    return bool(picks_words or cast or spacing or goes_on or part_of_reply or divided)


def _capital_words(clause: Clause) -> Iterator[tuple[int, Check]]:
    mention = clause.has(_CAPITAL_WORDS) or (clause.in_task and clause.has(r"\b(?:such|those|these) (?:\w+ )?words\b"))
    if not mention or clause.has(rf"\bthe (?:key)?word {QUOTE}"):
        return
    if not re.search(_CAPITALS, clause.nearby, re.I):
        return
    for found in clause.find(rf"{AMOUNT}(?P<what>(?: [\w-]+){{0,3}}? (?:words?|times?)\b)?{TRAILER}"):
        counts_them = re.search(rf"times?$|such|{_CAPITALS}", found["what"] or "", re.I) or (
            followed_by(found, rf"(?: \w+){{0,5}}? {_CAPITALS}") if found["what"] else followed_by(found, r"\W*$")
        )
        bounds = read_bounds(found, bare=None)
        # "At least 300 words in all capitals" is a length and a case.
        if counts_them and bounds and max(bounds.values()) <= 50:
            yield found.start("number"), Check("capital_words", bounds)


def _highlights(clause: Clause) -> Iterator[tuple[int, Check]]:
    marked = re.search(r"markdown|\*|asterisk|italic|\bbold\b", clause.nearby, re.I)
    verb = clause.has(_HIGHLIGHT)
    if not marked or not verb or not clause.covers_reply(verb, "names?|titles?|one .*"):
        return
    counted = False
    for found in clause.find(rf"{AMOUNT}{TRAILER}"):
        near = preceded_by(found, rf"{_HIGHLIGHT}(?: (?!and |with )\w+){{0,4}} ") or followed_by(
            found, rf"(?: (?!and |words )\w+){{1,6}} {_HIGHLIGHT}| {_HIGHLIGHT}"
        )
        if near and not preceded_by(found, r"\*[\w ]+") and not followed_by(found, " (?:bullet|paragraph|sentences)"):
            bounds: Bounds | None = read_bounds(found, bare="at least")
            if bounds:
                counted = True
                yield found.start("number"), Check("highlights", bounds)
    if not counted and clause.in_task and clause.has(r"(?:^|and |please )(?:highlight|italici[sz]e) (?!.*\d)"):
        yield verb.start(), Check("highlights", {"min": 1})
