"""Find the prose in a Markdown draft, and its words, sentences and paragraphs.

Code is blanked rather than cut, so a position in the prose is the same position in the draft.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Span = tuple[int, int]

OPAQUE = "\ufffc"
"""Stands in for inline code and addresses: they count as a word, but have no spelling, case or punctuation."""

URL = r"(?:https?://|www\.)[^\s<>)\]\"]*[^\s<>)\]\".,;:!?*]"
RULE_LINE = r"[ \t]*+(?:[-*_][ \t]*+){3,}+\r?$"
BULLET = rf"^(?!{RULE_LINE})[ \t]*+(?:[-*+–][ \t]++|[•◦▪‣●][ \t]*+)(?=\S)"
NUMBER = r"^[ \t]*+(?:\*\*)?\d{1,3}[.)][ \t]++(?=\S)"
HEADING = r"^ {0,3}#{1,6}[ \t]++(?=\S)"

_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)$", re.M)
_VERBATIM = re.compile(rf"`[^`\n]{{1,500}}+`|{URL}|(?<![\w.+-])[\w.+-]{{1,64}}+@[\w-]++(?:\.[\w-]++)++")
_MARKER = re.compile(f"{BULLET}|{NUMBER}|{HEADING}", re.M)
_NOT_BODY = re.compile(rf"{HEADING}.*|^{RULE_LINE}|^[ \t]*+<<.*>>[ \t\r]*+$", re.M)
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[\w{OPAQUE}][^\s—{_UNSPACED}]*+")
_SENTENCE_END = re.compile(r"(?<![.!?…])[.!?…]++[\"'”’)\]*_]*+(?=\s|$)|[。！？।]++|\n")
_ABBREVIATION = re.compile(
    r"(?:\b(?i:mrs?|ms|dr|prof|st|vs|approx|fig|e\.g|i\.e|cf)|\b[A-HJ-Z]|\b[A-Za-z]\.[A-Za-z])\Z"
)
_GOES_ON = re.compile(r"[ \t]++[a-z]")
_PARAGRAPH = re.compile(r"\S.*+(?:\n[ \t]*+\S.*+)*+")


@dataclass(frozen=True, slots=True)
class CodeBlock:
    span: Span
    language: str
    code: str


def code_blocks(draft: str) -> Iterator[CodeBlock]:
    """The fenced blocks. One that is never closed runs to the end, as it does when rendered."""
    opening = None
    for fence in _FENCE.finditer(draft):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            code = draft[opening.end() + 1 : fence.start()]
            yield CodeBlock((opening.start(), fence.end()), opening[2].strip().lower(), code)
            opening = None
    if opening:
        yield CodeBlock((opening.start(), len(draft)), opening[2].strip().lower(), draft[opening.end() + 1 :])


def without_blocks(draft: str) -> str:
    blanks = [(block.span, re.sub(".", " ", draft[slice(*block.span)])) for block in code_blocks(draft)]
    return splice(draft, blanks)


def prose(draft: str) -> str:
    return _VERBATIM.sub(lambda found: OPAQUE * len(found[0]), without_blocks(draft))


def splice(text: str, replacements: list[tuple[Span, str]]) -> str:
    """Replace spans, which must be in order and apart."""
    pieces, position = [], 0
    for (start, end), replacement in replacements:
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def replace_in_prose(draft: str, pattern: str, replacement: str | Callable[[str], str]) -> str:
    """Replace what matches outside code. A function is given the draft's own text of each match."""
    spans = [found.span() for found in re.finditer(pattern, prose(draft), re.M)]
    if isinstance(replacement, str):
        return splice(draft, [(span, replacement) for span in spans])
    return splice(draft, [(span, replacement(draft[slice(*span)])) for span in spans])


def words(draft: str) -> list[Span]:
    return [word.span() for word in _WORD.finditer(_blank(_MARKER, prose(draft)))]


def sentences(draft: str) -> list[Span]:
    text = _blank(_MARKER, _blank(_NOT_BODY, prose(draft)))
    capitalises = text != text.lower()
    spans, start = [], 0
    for end in _SENTENCE_END.finditer(text + "\n"):
        if end[0] == "." and _ABBREVIATION.search(text, max(0, end.start() - 7), end.start()):
            continue
        if end[0] != "\n" and capitalises and _GOES_ON.match(text, end.end()):
            continue
        # A line that ends in a comma is a greeting, or part of a sentence that is counted where it ends.
        if end[0] == "\n" and end.end() < len(text) and text[start : end.start()].rstrip().endswith(","):
            start = end.end()
            continue
        if first := _WORD.search(text, start, end.end()):
            spans.append((first.start(), min(end.end(), len(text))))
        start = end.end()
    return spans


def paragraphs(draft: str) -> list[Span]:
    return [found.span() for found in _PARAGRAPH.finditer(_blank(_NOT_BODY, prose(draft)))]


def locate(draft: str, span: Span) -> str:
    """Say where a span is, with a few words around it."""
    start, end = span
    before = draft[max(0, start - 20) : start].rpartition("\n")[2]
    after = draft[start : min(end, start + 30) + 20].partition("\n")[0]
    line = draft.count("\n", 0, start) + 1
    return f'line {line}: "{" ".join((before + after).split())}"'


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)
