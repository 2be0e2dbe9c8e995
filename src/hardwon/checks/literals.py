"""The parts of a draft that a repair must leave exactly as they are."""

import re
from collections.abc import Iterator

from hardwon.checks.counts import EMOJI
from hardwon.checks.prose import BULLET, HEADING, NUMBER, OPAQUE, code_blocks, prose, splice

COMMAND = r"(?:[b-df-hj-np-tv-xz]{2,}|git|pip|sudo|apt|yarn|uv|curl|grep|chmod|mkdir|docker|kubectl|python|pytest)\b"
_MARKER = re.compile(f"{BULLET}|{NUMBER}|{HEADING}|{EMOJI}", re.M)
_PIECE = re.compile(r"[^\s—]++")
_EDGES = "*\"'“”‘’()[],.;:!?"
_NO_PLAIN_WORD = re.compile(rf"[\d_{OPAQUE}]|[^\w'’\-\u3000-\u303f\uff00-\uff0f\uff1a-\uff1f]|^-|.[A-Z]")
_EXACT = re.compile(
    r'"[^"\n]{1,500}+"|“[^“”\n]{1,500}+”'
    r"|\b(?:pass(?:word|code|phrase)|user ?name|login|token|secret|key|code|id)\b[^\n.]{0,40}?(?: is|:)[ *]*+\s*+"
    r"(?P<value>[^\s*]*[^\s*.,])",
    re.I,
)


def keeps_literals(draft: str, mended: str) -> bool:
    """Whether every number, code span, address, identifier, quotation and password is still there, in order."""
    remaining = (text for text, _ in _pieces(mended))
    exact = [found["value"] or found[0] for found in _EXACT.finditer(draft)]
    return all(text in remaining for text, literal in _pieces(draft) if literal) and all(
        text in mended for text in (*exact, *(block.code.strip() for block in code_blocks(draft)))
    )


def _pieces(draft: str) -> Iterator[tuple[str, bool]]:
    """Each run of text between spaces, without the punctuation around it, and whether it is more than a word."""
    text = prose(draft)
    text = splice(text, [(found.span(), " " * len(found[0])) for found in _MARKER.finditer(text)])
    for piece in _PIECE.finditer(text):
        if core := piece[0].strip(_EDGES):
            start = piece.start() + piece[0].index(core)
            yield draft[start : start + len(core)], bool(_NO_PLAIN_WORD.search(core))
