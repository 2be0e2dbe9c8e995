"""Find the sentences of a message that are the user's own: not quoted, pasted, code or an echo of the reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hardwon.learning.reading.features import words_of

_LONGEST_SENTENCE = 600
_LONG_ECHO = 8
_FILLER = "\ue000"
"""Stands for each character of a quotation, so that offsets stay true."""

_HIDDEN = re.compile(f"[\"“«`'‘]?{_FILLER}+[\"”»`'’]?")
_FENCE = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_BLOCK_QUOTE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_TAGGED = re.compile(r"<([a-z][\w-]{2,30})(?: [^<>\n]{0,200})?>(?=\s*\n).*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_PASTE_FOLLOWS = re.compile(
    r"\b(?:(?:translate|summari[sz]e|proofread|rewrite|rephrase|edit|review|check|explain|shorten|reply to|answer)"
    r" (?:this|these|the following|the \w+ below)\b[^:.\n]{0,60}"
    r"|(?:tool|result|output|page|site|e-?mail|letter|document|file|message|sign|label|he|she|they)"
    r" (?:says?|said|reads|wrote|returned)):",
    re.IGNORECASE,
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
_QUOTATION = re.compile(
    r"\"[^\"]{1,2000}\"|“[^“”]{1,2000}”|«[^«»]{1,2000}»|`[^`\n]{1,300}`"
    r"|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}['’](?!\w)"
)
_BOUNDARY = re.compile(r"(?<=[.!?…])[ \t]+|(?<=[.!?][\"”’)])[ \t]+(?=[A-Z])|(?<=[。！？])|\n")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|vs|mrs?|ms|dr|prof|approx|incl|u\.s|u\.k|cf)|\s)\.\Z", re.IGNORECASE)
_ITEM_GAP = re.compile(r"[ \t\r]*\n\s*(?:[-*•–]|\(?\d{1,3}[.)])\s+")
_GOVERNS = re.compile(
    r"\b(?:never|don['’]?t|do not|avoid|stop|no more|banned)\b|\A(?:in|for|when|whenever|if"
    r"|until)\b(?!.*\b(?:future|general)\b)",
    re.IGNORECASE,
)
_LIST_MARKER = re.compile(r"\s*(?:(?:[-*•–]|\(?\d{1,3}[.)])(?:\s+|\Z))?")


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of the message."""

    start: int
    end: int


class Message:
    """A message, and a copy of the same length in which what is not the user's own is blanked."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.own = _QUOTATION.sub(_hide_quotation, _without_pasted(text))

    def seen(self, span: Span) -> str:
        """What the classifier reads of a span."""
        return " ".join(_HIDDEN.sub('"x"', self.own[span.start : span.end]).split())

    def sentences(self, reply: str | None = None) -> list[Span]:
        echoes = _Echoes(reply or "")
        spans: list[Span] = []
        in_list = False
        for span in _split(self.own):
            if self.text[span.start : span.end] in echoes:
                in_list = False
                continue
            gap = self.text[spans[-1].end : span.start] if spans else "\n"
            is_item = _ITEM_GAP.fullmatch(gap) is not None
            # "Use emoji" under "Never:" would say the opposite on its own.
            if spans and ((in_list and (is_item or not gap.strip(" "))) or (is_item and governs(self.seen(spans[-1])))):
                spans[-1], in_list = Span(spans[-1].start, span.end), True
            else:
                spans.append(span)
                in_list = False
        return spans


def governs(heading: str) -> bool:
    """Whether a line that leads into a list forbids its items or puts a condition on them."""
    return heading.endswith(":") and _GOVERNS.search(heading) is not None


def asks(reply: str | None) -> bool:
    """Whether the reply ends on a question, which the message may only be answering."""
    return reply is not None and reply.rstrip(" \n\t*_)\"'").endswith(("?", "？"))


class _Echoes:
    def __init__(self, reply: str) -> None:
        self._sentences = {_bare(reply[span.start : span.end]) for span in _split(reply)}
        words = _bare(reply)
        self._runs = set(_runs(words))

    def __contains__(self, sentence: str) -> bool:
        if not self._sentences:
            return False
        words = _bare(sentence)
        # A short rule may well stand inside the reply's promise to keep it; only a long run is surely a copy.
        copied = len(words) >= _LONG_ECHO and self._runs.issuperset(_runs(words))
        return copied or (len(words) > 2 and words in self._sentences)


def _bare(text: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(text) if word[0].isalnum())


def _runs(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    return (words[at : at + _LONG_ECHO] for at in range(len(words) - _LONG_ECHO + 1))


def _without_pasted(text: str) -> str:
    for pattern in (_FENCE, _TAGGED, _BLOCK_QUOTE):
        text = pattern.sub(lambda match: "\n" * len(match[0]), text)
    if intro := _PASTE_FOLLOWS.search(text):
        # What was pasted has no marked end. A last paragraph of its own is likely to be the user again.
        pasted = text[intro.end() :].lstrip()
        start = len(text) - len(pasted)
        if not pasted.startswith(('"', "“", "'")):
            end = start + max((gap.start() for gap in _PARAGRAPH_BREAK.finditer(pasted.rstrip())), default=len(pasted))
            text = text[:start] + "\n" * (end - start) + text[end:]
    return text


def _hide_quotation(match: re.Match[str]) -> str:
    quotation = match[0]
    return quotation[0] + _FILLER * (len(quotation) - 2) + quotation[-1]


def _split(text: str) -> Iterator[Span]:
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        end = boundary.start()
        if boundary[0] == "\n" or not _ABBREVIATION.search(text, max(start, end - 8), end):
            yield from _trimmed(text, start, end)
            start = boundary.end()
    yield from _trimmed(text, start, len(text))


def _trimmed(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentence without its list marker; in pieces, if it runs on for longer than any rule does."""
    if marker := _LIST_MARKER.match(text, start, end):
        start = marker.end()
    end = start + len(text[start:end].rstrip())
    while end - start > _LONGEST_SENTENCE:
        limit = start + _LONGEST_SENTENCE
        cuts = (text.rfind(gap, start + _LONGEST_SENTENCE // 2, limit) for gap in (", ", " "))
        cut = next((at + 1 for at in cuts if at > 0), limit)
        yield Span(start, cut)
        start = cut
    if start < end:
        yield Span(start, end)
