"""Read rules about how a reply starts and ends."""

import re
from collections.abc import Iterator

from hardwon.checks.infer.clauses import QUOTE, Clause, followed_by, negated, preceded_by
from hardwon.checks.infer.stance import stance
from hardwon.records.lessons import Check

_OBJECT = (
    r"(?P<object>(?: (?:it|off|out|replies|answers|responses|messages"
    r"|(?:your|the|each|every|all|my|an?|any)(?: of)?(?: your)?(?: entire| whole)? [a-z]+))*)"
)
_TEXTS = (
    r"(?:(?:the|this|these|following|exact(?:ly)?|a|just|only) )*+"
    r"(?:(?:phrase|words?|sentence|question|line|text|statement|sign-?off|greeting)(?: of)?)?:? ?"
    rf"(?P<texts>{QUOTE}(?:(?:,? or |, ){QUOTE})*|(?<=: )[^:]{{1,120}}$)"
)
_ENDING = rf"\b(?:end|finish|clos|conclud|sign)(?:e|e?s|ing)?{_OBJECT} (?:with|by saying|as):? "
_LAST_WORDS = (
    r"\b(?:(?:last|final) (?:sentence|line|words?)|very end)(?: of \w+ (?:entire )?\w+)? (?:should|must) "
    r"(?:be|read)(?: exactly)?(?: like)?:? "
)
_EDGES = {
    "starts_with": rf"\b(?:start|begin|beginn|open)(?:s|ing)?{_OBJECT} (?:with|by saying):? {_TEXTS}",
    "ends_with": rf"(?:{_ENDING}|{_LAST_WORDS}){_TEXTS}",
}
_PIECE = r"\b(?:paragraph|sentence|section|line|bullet|point|postscript|name|word|item|title|part|hashtag)s?\b"
_BLANK_TO_FILL = r"[\[<{]|\bX\b|\.\.\.|…"

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_WHICH_PARAGRAPH = rf"\b(?:({'|'.join(_ORDINALS)})|([1-9])(?:st|nd|rd|th)) paragraph|paragraph #?([1-9])\b"
_FIRST_WORD = (
    rf"\b(?:start|begin)\w*(?: \w+){{0,3}} with (?:the )?(?:word:? (\w+)|(?:word:? )?({QUOTE}))"
    rf"|first word(?: \w+){{0,5}} be (?:the word )?({QUOTE})"
)


def read_edges(clause: Clause) -> Iterator[Check]:
    for kind, pattern in _EDGES.items():
        for found in filter(clause.covers_reply, clause.find(pattern)):
            yield from _edge(clause, found, kind)
    for found in clause.find(rf"{_ENDING}(?:an? )?(?:follow-up )?questions?(?= ?[,.!]| ?$)"):
        if stance(found) == "ban" and clause.covers_reply(found, "follow-up|questions?"):
            yield Check("no_closing_question")
    which, word = clause.has(_WHICH_PARAGRAPH), clause.has(_FIRST_WORD)
    if which and word and not negated(word):
        number = _ORDINALS.index(which[1].lower()) + 1 if which[1] else int(which[2] or which[3])
        text = clause.unquote(word[1] or word[2] or word[3]).rstrip(".,")
        yield Check("starts_with", {"text": text, "paragraph": number})


def _edge(clause: Clause, found: re.Match[str], kind: str) -> list[Check]:
    texts = [clause.unquote(text).strip() for text in re.findall(QUOTE, found["texts"]) or [found["texts"]]]
    subject = preceded_by(found, rf"{_PIECE}(?: (?!and )\w+){{0,7}},? ")
    if subject or re.search(_PIECE, found["object"] or "", re.I) or re.search(_BLANK_TO_FILL, " ".join(texts)):
        return []
    if negated(found):
        return [Check(f"never_{kind}", {"text": text}) for text in texts]
    # "Cities starting with 'A'" describes something other than the reply.
    describes = re.match(r"\w+ing with", found[0])
    if len(texts) > 1 or describes or followed_by(found, r",? (?:and|then|followed|plus|or)\b(?! no| do)"):
        return []
    # A name usually follows a sign-off, so it need not be the last thing.
    if found[0].lower().startswith("sign"):
        return [Check("phrase", {"text": texts[0].rstrip(",."), "min": 1})]
    return [Check(kind, {"text": texts[0]})]
