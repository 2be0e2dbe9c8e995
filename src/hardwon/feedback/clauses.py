"""Cut a message wherever a rule or a fact could begin or end. The reader decides which cuts are real."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST = 400
_MOST_BREAKS = 8
_QUOTATION = re.compile(
    r"\"[^\"]{1,2000}\"|“[^“”]{1,2000}”|«[^«»]{1,2000}»|`[^`\n]{1,300}`"
    r"|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}['’](?!\w)"
)
_SHORT_QUOTATION = 3
"""Words. A longer one is hidden from the reader, since it may hold someone else's rule."""
_CUT = re.compile(
    r"\n\s*|(?<=[.!?…,;:])[ \t]+|(?<=[.!?][\"”’)])[ \t]+|(?<=[。！？，])|(?<=[ \t][-–—])[ \t]+|(?<=\w—)"
    r"|(?<![ \t])[ \t]++(?=\(|(?:and|but|so|also|btw|because|since|cause|from now on|going forward)\s)",
    re.IGNORECASE,
)
_REMINDER = re.compile(r"\b(?:don['’]?t|do not|never) forget\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?]+(?:\s+|$)|[。！？\n]\s*")
_LEAD_IN = re.compile(
    r"(?:(?:[-*•–]|\(?\d{1,3}[.)])\s+"
    r"|(?:and|but|so|also|actually|btw|by the way|because|since|cause|oh|ok(?:ay)?|u+gh+|from now on"
    r"|going forward)[\s,:]+"
    r"|(?:just )?(?:for|in|during) (?:the rest of )?(?:this|our) (?:chat|conversation|session)[\s,:]+"
    r"|(?:please )?(?:don['’]?t|do not|never) forget(?: that)?[\s,:]+(?=(?:i|my|we|our)\b)"
    r"|(?:i(?:['’]ve| have)? changed my mind|on second thoughts?)[\s,.:]+"
    r"|(?:no+|nope|yes|well|actually|sorry|thanks|in (?:the )?future)[,.:!]+\s*)*",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Clause:
    start: int
    end: int
    seen: str
    """What the reader is shown: the clause, after a mark for each of up to two line breaks before it."""


def clauses_of(text: str) -> list[Clause]:
    found: list[Clause] = []
    for start, end in _stretches(without_quotations(text)):
        breaks = text.count("\n", found[-1].end, start) if found else 0
        # So many stand for what was blanked out. Unmarked, the words after it would look like the pasted text.
        before = '"…". ' if breaks > _MOST_BREAKS else "¶ " * min(breaks, 2)
        seen = _REMINDER.sub("remember", _QUOTATION.sub(_hide_if_long, text[start:end]))
        found.append(Clause(start, end, before + seen))
    return found


def without_quotations(text: str) -> str:
    """At the same length."""
    return _QUOTATION.sub(lambda match: match[0][0] + "x" * (len(match[0]) - 2) + match[0][-1], text)


def sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """The whole sentences that hold a stretch, or as much of them as is near."""
    near = (max(start - _LONGEST, 0), min(end + _LONGEST, len(text)))
    marks = [mark.end() for mark in _SENTENCE_END.finditer(text, *near)]
    start = max((at for at in marks if at <= start), default=near[0])
    end = min((at for at in marks if at >= end), default=near[1])
    return next(_trimmed(text, start, end))


def standing_alone(words: str) -> str:
    """Without what only led up to it, and otherwise as it was written."""
    bare = _LEAD_IN.sub("", words, count=1).rstrip(",;:，-–— ") or words
    if bare.count(")") > bare.count("("):
        return bare.rstrip(".)") or bare
    return bare[1:].rstrip(".)") or bare if bare[0] == "(" and bare.count("(") == 1 else bare


def only_leads_in(clause: Clause) -> bool:
    return bool(_LEAD_IN.fullmatch(f"{clause.seen} "))


def _stretches(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end, following in [*(cut.span() for cut in _CUT.finditer(text)), (len(text), len(text))]:
        while end - start > _LONGEST:
            limit = text.rfind(" ", start + _LONGEST // 2, start + _LONGEST) + 1 or start + _LONGEST
            yield from _trimmed(text, start, limit)
            start = limit
        yield from _trimmed(text, start, end)
        start = following


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    if words := text[start:end].strip():
        start = text.index(words[0], start)
        yield start, start + len(words)


def _hide_if_long(quotation: re.Match[str]) -> str:
    return quotation[0] if len(quotation[0].split()) <= _SHORT_QUOTATION else '"…"'
