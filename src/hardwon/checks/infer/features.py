"""Read bans and demands on things that a draft has or lacks: "no more bullets", "use a table"."""

import re
from collections.abc import Iterator

from hardwon.checks.infer.clauses import QUOTE, Clause, followed_by, preceded_by
from hardwon.checks.infer.stance import disliked, stance
from hardwon.records.lessons import Check

NAMES = {
    "bullets": r"bullet(?:ed)?(?:[ -]?points?)?(?: lists?)?s?|dot points?|unordered lists?",
    "numbered_items": r"(?:numbered|ordered) (?:lists?|steps|points|items)",
    "list_items": r"lists|(?<=a )list|list(?= form)",
    "headings": r"(?:section |sub-?)?head(?:ings?|ers)",
    "tables": r"tables?",
    "bold": r"bold(?:ed|ing|face)?(?: text| type| fonts?| words)?",
    "italics": r"italics|italic(?: text)?",
    "code_blocks": r"code (?:blocks?|fences?)",
    "markdown": r"markdown",
    "links": r"(?:hyper)?links|urls",
    "emoji": r"emojis?|emoticons|smileys|smiley faces",
    "hashtags": r"hashtags?",
    "contractions": r"contractions",
    "apologies": r"apolog(?:ies|i[sz]e|i[sz]ing)",
    "placeholders": r"placeholders",
    "commas": r"commas?",
    "exclamation_marks": r"exclamation(?: marks?| points?|s)",
    "question_marks": r"question marks?",
    "em_dashes": r"(?:em|long)[ -]?dash(?:es)?|dashes",
    "en_dashes": r"en[ -]?dash(?:es)?",
    "semicolons": r"semi[ -]?colons?",
    "colons": r"colons",
    "ellipses": r"ellips[ie]s",
    "parentheses": r"parenthes[ie]s|round brackets",
    "asterisks": r"asterisks",
}
_CAN_BE_REQUIRED = ("bullets", "numbered_items", "list_items", "headings", "tables", "emoji", "hashtags")

_JARGON = ("list", "lists", "table", "tables", "headers")
"""Names that mean something else to a programmer."""
_PROGRAMMING = r"\b(?:tuples?|dicts?|arrays?|generators?|sql|database|http)\b"

_NAME = "|".join(NAMES.values())
_JOIN = r"(?:,? (?:or|nor|and)|,) (?:any |an? |the |markdown )?|/"
_SERIES = rf"(?<![\w-])(?:{_NAME})(?:(?:{_JOIN})(?:{_NAME}))*(?![\w-])"
# Anything else after the name may change its sense: "table of contents", "bold claims", "links to rivals".
_CLOSES = (
    r"(?: (?:format(?:ting)?|form|style|syntax|characters"
    rf"|symbols))?(?: ?[,.!?:;()]| ?$| ?{QUOTE}| [^\w\s]| (?:please|pls"
    r"|plz|thanks|thx|any ?more|ever\w*|again|at all|all the time|any\w+|whatsoever|altogether|entirely|completely|only"
    r"|now|going|moving|instead|rather|not|over|and|or|nor|in|for|on|with me"
    r"|throughout|within|from|so(?! much| often| many)|things|as|they|it|i|just"
    r"|ok|like|such as|too|either|allowed|to (?:me|your|my|the|replies"
    r"|answers|prose|paragraphs|bullet\w*|tables|lists)|no|use)\b)"
)
_PROSE = r"\b(?:(?:plain|flowing|continuous|normal|full|proper|regular) )?(?:prose|paragraphs|paragraph form)\b"


def mentioned(text: str) -> list[str]:
    names = (found[0].lower() for found in re.finditer(rf"\b(?:{_NAME})\b", text, re.I))
    plain = ("lists" if name == "list" else name for name in names)
    kinds = (kind for name in plain for kind in NAMES if re.fullmatch(NAMES[kind], name, re.I))
    return list(dict.fromkeys(kinds))


def read_features(clause: Clause) -> Iterator[Check]:
    named_a_list = False
    for found in clause.find(_SERIES):
        kinds = mentioned(found[0]) or ["list_items"]
        named_a_list |= bool({"bullets", "numbered_items", "list_items"} & set(kinds))
        if not (followed_by(found, _CLOSES) or disliked(found)) or not clause.covers_reply(found, "head(?:ing|er)s"):
            continue
        if followed_by(found, rf" (?:in|within) (?:the |your )?(?!markdown)(?:{_NAME})\b"):
            continue
        # "No tables, bullets please" turns at the comma.
        if found[0].count(",") == 1 and not re.search(" (?:n?or|and) ", found[0]) and followed_by(found, r" \w"):
            kinds = kinds[:1]
        if found[0].lower() in _JARGON and re.search(_PROGRAMMING, clause.nearby, re.I):
            continue
        wanted = stance(found)
        if wanted == "ban":
            yield from (Check(kind, {"max": 0}) for kind in kinds)
        elif wanted == "require" and _is_plain_demand(clause, found):
            yield from (Check(kind, {"min": 1}) for kind in kinds if kind in _CAN_BE_REQUIRED)
    if not clause.in_task:
        yield from _by_other_names(clause, named_a_list)


def _by_other_names(clause: Clause, named_a_list: bool) -> Iterator[Check]:
    for pattern, kind in ((_PROSE, "list_items"), (r"\bplain[ -]?text\b", "markdown")):
        found = clause.has(pattern)
        if not found or (kind == "list_items" and named_a_list):
            continue
        if stance(found) == "require" and followed_by(found, _CLOSES) and clause.covers_reply(found):
            yield Check(kind, {"max": 0})
    for found in clause.find(r"\bemoji-free\b"):
        if clause.covers_reply(found) and preceded_by(found, r"^(?:please )?keep (?:\w+ ){1,2}"):
            yield Check("emoji", {"max": 0})


def _is_plain_demand(clause: Clause, found: re.Match[str]) -> bool:
    """Not a choice ("bullets or a table"), a matter of degree ("more emoji"), or the subject of a task."""
    choice = " or " in found[0] or followed_by(found, " or ") or preceded_by(found, r" or (?:\w+ ){0,2}")
    return (
        not choice
        and not clause.in_task
        and not followed_by(found, r"(?: \w+)? (?:for|on) (?!me\b|all\b|every|your\b)")
    )
