"""Read rules about words: ones to avoid, ones to use, how often, and what to say in their place."""

import re
from collections.abc import Iterator

from hardwon.checks.infer.bounds import AMOUNT, TRAILER, read_bounds
from hardwon.checks.infer.clauses import QUOTE, REPLY, Clause, followed_by, negated, preceded_by
from hardwon.checks.infer.stance import disliked, stance
from hardwon.records.lessons import Check

_LABEL = r"(?:(?:key ?)?words?|phrases?|terms?|expressions?|line)"
_JOIN = r"(?:,? (?:and|or|nor) |, ?| ?/ ?)"
_NOT_A_TERM = (
    r"(?:the|an?|that|which|in|of|to|for|with|from|at|as|like|such|and|or|is|are|should|must|can|will|you|i|it|this"
    r"|count|limit|choice|order|before|after|above|below|anything"
    r"|things?|something|nothing|so|too|what|how|any|all|more"
    r"|do|don't|no|not|use|make|be|also|have|end|keep|include|please|me|my|your|they|them|we|there|much|if|by|on)\b"
)
_BARE = rf"(?!{_NOT_A_TERM})[^\W\d][\w'-]*+"
_QUOTED_SERIES = rf"\[?{QUOTE}(?:(?:{_JOIN}| )(?:the {_LABEL} )?{QUOTE})*\]?"
_INTRO = rf"(?:(?:the|these|those|following|exact|specific|two|three|four|both|any of|all of) )*{_LABEL}"
_SERIES = (
    rf"(?:\b{_INTRO}(?: like| such as)?:? )?(?P<quoted>{_QUOTED_SERIES})"
    rf"|\b(?:(?:the|these|following) )+(?:key ?)?(?:words|terms):? (?P<bare>{_BARE}(?:{_JOIN}{_BARE})*)"
    rf"|\b(?:keywords?:?|words:|the (?:key)?word|the term) (?P<few>{_BARE}"
    rf"(?:{_JOIN}(?:the word )?{_BARE}(?=[,.]|$| (?:and|or|in)\b))*)"
)
_SAY = r"(?:say(?:ing)?|mention(?:ing)?|call(?:ing)? (?:me|it|them|us)|utter|type|typing)"
_CLOSES = (
    r" ?[,.!?:;(]| ?$| (?:in|any\w+|ever|again|at all|please|pls"
    r"|so(?! much| often)|all|throughout|and|or|from|to me|somewhere)\b"
)
_MARKS = {"—": "em_dashes", "!": "exclamation_marks", ",": "commas", ";": "semicolons", "...": "ellipses"}
_TIMES = rf"{AMOUNT}(?: times?\b|(?<=ce)){TRAILER}"
_TERM = rf"(?:{QUOTE}|{_BARE})"
_SWAPS = (
    r"\b(?:say|call (?:them|it|me|us)|(?:use|write"
    rf"|prefer)(?: the {_LABEL})?(?= {QUOTE})|use the {_LABEL}|it's(?= {QUOTE}))"
    rf" (?P<new>{_TERM}),? (?:instead of|rather than|not|and not|never|in place of|over) (?P<old>{_TERM})",
    rf"\b(?:replace|swap|change) (?:the {_LABEL} )?(?P<old>{QUOTE}) (?:with|for|to|by) (?P<new>{QUOTE})",
    rf"^(?:don't|do not|never) (?:say|write|use) (?P<old>{QUOTE}), say (?P<new>{QUOTE})",
    rf"^instead of (?:saying )?(?P<old>{QUOTE}),? (?:say |use |write )?(?P<new>{QUOTE})",
)


def read_phrases(clause: Clause) -> Iterator[Check]:
    if clause.has(r"\b(?:function|variable|class|method|argument|attribute)s? names?\b|decorator|\bimport\b"):
        return
    if swaps := [found for pattern in _SWAPS for found in clause.find(pattern)]:
        for found in swaps:
            if not negated(found) and followed_by(found, _CLOSES) and clause.covers_reply(found):
                yield Check(
                    "phrase", {"text": _term(clause, found["old"]), "max": 0, "instead": _term(clause, found["new"])}
                )
        return
    yield from _letters(clause)
    for found in clause.find(_SERIES):
        yield from _series(clause, found)
    for found in clause.find(
        rf"\b(?:say(?:ing)?|call(?:ing)? me) (?P<word>{_BARE})(?= ?[.!]| ?$|,| (?:any ?more|again|all the time|please))"
    ):
        is_time = re.fullmatch(
            r"back|later|again|now|today|tomorrow|tonight|early|late|names|\w+day", found["word"], re.I
        )
        if stance(found) == "ban" and clause.covers_reply(found) and not clause.in_task and not is_time:
            yield Check("phrase", {"text": found["word"], "max": 0})


def _series(clause: Clause, found: re.Match[str]) -> Iterator[Check]:
    listed = found["quoted"] or found["bare"] or found["few"]
    parts = re.findall(QUOTE, listed) if found["quoted"] else re.split(_JOIN, listed.replace("the word ", ""))
    terms = [_term(clause, part) for part in parts]
    placed = preceded_by(found, r"\b(?:start|begin|open|end|finish|clos|sign|conclud|greet)\w*(?: [\w-]+){0,6}:? ")
    if placed or not clause.covers_reply(found, "|".join(re.escape(term.lower()) for term in terms)):
        return
    verb = (
        r"(?: (?:should|must|needs? to|has to|to|can|may))?(?: (?P<not>not"
        r"|never))?(?: only)?(?: appears?| shows? up| occurs?| be \w+| is used)?"
    )
    if times := followed_by(found, rf"{verb}(?: in \w+ (?:entire )?\w+)?(?: for)? {_TIMES}"):
        amount = re.compile(_TIMES, re.I).search(clause.text, times.start())
        if amount and (bounds := read_bounds(amount, bare="at least")):
            yield from (Check("phrase", {"text": term, **bounds}) for term in terms)
        return
    labelled = found.start() < found.start(found.lastgroup or 0)
    wanted = _stance(clause, found, labelled)
    if wanted == "ban" and (followed_by(found, _CLOSES) or disliked(found)):
        yield from (
            Check(_MARKS[t], {"max": 0}) if t in _MARKS else Check("phrase", {"text": t, "max": 0}) for t in terms
        )
    elif len(terms) > 1 and (" or " in listed or preceded_by(found, r"\b(?:one of|either|choose from)\b[\w ]*:? \(?")):
        if not negated(found) and preceded_by(
            found, r"\b(?:answer|reply|respond|contain|include|choose)\b[\w ]*:? \(?"
        ):
            yield Check("one_of", {"texts": [clause.unquote(part) for part in parts]})
    elif wanted == "require" and all(re.search(r"\w", term) for term in terms):
        yield from (Check("phrase", {"text": term, "min": 1}) for term in terms)


def _stance(clause: Clause, found: re.Match[str], labelled: bool) -> str | None:
    saying = preceded_by(found, rf"\b{_SAY}(?: any of| either)? ")
    wanted = stance(saying or found)
    # 'I hate "Friends"' is about the show.
    if not (labelled or saying) and preceded_by(found, r"\b(?:hates?|(?:dis)?likes?|stand|want|need|of|with) "):
        return None
    if wanted == "ban" or negated(found):
        return "ban" if wanted == "ban" else None
    # "Use 'client'" picks a term for when one is needed. Only "include" and its like ask for it in every reply.
    including = r"\b(?:includ(?:e|es|ing)|contain(?:s|ing)?|mention(?:s|ing)?|incorporate)(?: both| all)?:? "
    using = labelled and clause.in_task and preceded_by(found, r"\b(?:us(?:e|es|ing)|ha(?:ve|s)|add) ")
    keywords = "keywords" in found[0] and preceded_by(found, r"\b(?:with|and) ")
    appears = followed_by(found, rf" (?:should|must) (?:appear|be (?:included|used|present|in (?:the|your) {REPLY}))")
    bare_demand = appears or preceded_by(found, including)
    closed = appears or followed_by(found, _CLOSES)
    return "require" if closed and (bare_demand or using or keywords) else None


def _letters(clause: Clause) -> Iterator[Check]:
    for found in clause.find(rf"\b(?:the )?letter (?P<letter>{QUOTE}|[a-z]\b)"):
        letter = clause.unquote(found["letter"]).lower()
        if len(letter) != 1 or not clause.covers_reply(found):
            continue
        amount = re.compile(_TIMES, re.I).search(clause.text, found.end())
        if amount and amount.start() - found.end() < 50:
            if bounds := read_bounds(amount, bare=None):
                yield Check("letter", {"letter": letter, **bounds})
        elif stance(found) == "ban" and followed_by(found, _CLOSES):
            yield Check("letter", {"letter": letter, "max": 0})


def _term(clause: Clause, text: str) -> str:
    """A term without the punctuation that the sentence left inside its quotation marks."""
    term = clause.unquote(text).strip()
    return term.rstrip(",.!") if re.search(r"\w", term) else term
