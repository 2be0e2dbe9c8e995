"""Blank out what a message holds that is not the person's own words, so that nothing is learned from it."""

import re

BRIEFING_OPEN, BRIEFING_CLOSE = "<briefing>", "</briefing>"

_I = re.IGNORECASE
_OTHERS = "system|developer|assistant|agent|ai|bot|tool|function"
_PARTS = "prompt|message|result|output|call|response"
# "Stop printing <tool_call> tags" speaks of a tag, and opens nothing.
_NOT_A_MENTION = r"(?!`? (?:tag|element|block)s?\b)"
_MARKED = (
    re.compile(f"{BRIEFING_OPEN}{_NOT_A_MENTION}.*?(?:{BRIEFING_CLOSE}|\\Z)", re.DOTALL),
    re.compile(
        rf"<((?:{_OTHERS}|document)(?:s|[_-][a-z_-]{{1,20}}|(?:{_PARTS})s?)?)\b[^<>]{{0,200}}>{_NOT_A_MENTION}"
        r".*?(?:</\1>|\Z)",
        re.DOTALL | _I,
    ),
    re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL),
    re.compile(r"<([a-z][\w-]{2,30})(?: [^<>\n]{0,200})?>(?=[ \t\r]*\n).*?(?:</\1>|\Z)", re.DOTALL | _I),
    re.compile(r"^[ \t]*>.*", re.MULTILINE),
)
_SPEAKER = re.compile(
    rf"^[ \t#*\[]{{0,8}}(?:(?P<person>user|human|customer)|(?:{_OTHERS})(?:[ _](?:{_PARTS}))?)"
    r"(?: ?\([^()\n]{0,60}\))?(?:\*{0,2}:\*{0,2}|\]:?)",
    _I | re.MULTILINE,
)
_PASTE_FOLLOWS = re.compile(
    r"\b(?:(?:translate|summari[sz]e|proofread|rewrite|rephrase|edit|review|check|explain|shorten|reply to|answer)"
    r" (?:this|these|the following|the \w+ below)\b[^:.\n]{0,60}"
    r"|(?:tool|result|output|page|site|e-?mail|letter|document|file|message|sign|label|he|she|they)"
    r" (?:says?|said|reads|wrote|returned)):",
    _I,
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n")
_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"[.!?\n]")
_LONG_ECHO = 8


def own_words(message: str) -> str:
    """The message at the same length, with line breaks in place of briefings, code, others' turns and pasted text."""
    for pattern in _MARKED:
        message = pattern.sub(lambda match: "\n" * len(match[0]), message)
    speakers = list(_SPEAKER.finditer(message))
    kept = [message[: speakers[0].start()] if speakers else message]
    for speaker, end in zip(speakers, [*(it.start() for it in speakers[1:]), len(message)], strict=False):
        turn = message[speaker.end() : end]
        kept += ["\n" * len(speaker[0]), turn if speaker["person"] else "\n" * len(turn)]
    return _without_pasted("".join(kept))


def echoes(words: str, reply: str) -> bool:
    """Whether the words are copied from the reply. A short rule may well stand inside a promise to keep it."""
    said = _bare(words)
    if len(said) >= _LONG_ECHO:
        return f" {' '.join(said)} " in f" {' '.join(_bare(reply))} "
    return len(said) > 2 and said in map(_bare, _SENTENCE_END.split(reply))


def _bare(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _without_pasted(text: str) -> str:
    if not (intro := _PASTE_FOLLOWS.search(text)):
        return text
    pasted = text[intro.end() :].lstrip()
    if pasted.startswith(('"', "“", "'")):
        return text
    # What was pasted has no marked end. A last paragraph of its own is likely to be the person again.
    start = len(text) - len(pasted)
    end = start + max((gap.start() for gap in _PARAGRAPH_BREAK.finditer(pasted.rstrip())), default=len(pasted))
    return text[:start] + "\n" * (end - start) + text[end:]
