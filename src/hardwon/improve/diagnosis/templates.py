"""Reduce an error to its template: the words that stay the same from one call to the next."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from hardwon.records.secrets import mask

BLANK = "…"
_LONGEST_READ = 600
_MOST_WORDS = 30
_MOST_VALUES = 200
_MESSAGE_KEYS = ("error", "message", "error_message", "errorMessage", "detail", "msg", "content", "text")
_LEAD = re.compile(r"^(?:\W*(?:error|exception|failed)\s*[:-]\s*)+", re.IGNORECASE)
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception)\b.*", re.MULTILINE)
_QUOTED = re.compile(r"""(?<!\w)(['"`])(?:(?!\1).){0,200}\1(?!\w)(?!:)""")
_VARIES = re.compile(r"\d|@|://|^~?\.{0,2}/\w|\w/\w+[/.]\w|\\")
_STATUS = re.compile(r"[45]\d\d")
_BEFORE_STATUS = re.compile(r"https?|status|code|error|returned|^$", re.IGNORECASE)
_EDGES = ".,;:!?()[]{}<>"
_BLANKS = re.compile(rf"{BLANK}(?:[ ,]+{BLANK})+")


def template_of(error: str, arguments: Mapping[str, Any]) -> str:
    """Numbers, ids, addresses, quotations and whatever the call itself supplied are left blank."""
    text = _LEAD.sub("", mask(_message(error)[:_LONGEST_READ]))
    text = _QUOTED.sub(lambda found: BLANK if found[0].count(" ") < 3 else found[0][1:-1], text)
    for value in sorted(set(list(_values(arguments))[:_MOST_VALUES]), key=len, reverse=True):
        if value in text:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", BLANK, text)
    words, before = [], ""
    for word in text.split()[:_MOST_WORDS]:
        core = word.strip(_EDGES)
        # A 404 and a 500 are different faults.
        is_status = _STATUS.fullmatch(core) and _BEFORE_STATUS.search(before)
        words.append(word.replace(core, BLANK) if _VARIES.search(core) and not is_status else word)
        before = core
    return _BLANKS.sub(BLANK, " ".join(words)).rstrip(".") or "(no message)"


def merged(templates: Collection[str]) -> dict[str, str]:
    """Each of one tool's templates, with the wider one that it belongs to.

    Two that differ only in names are one. So are three or more that differ in a single word: with only two, that word
    may be the whole point, as in "card not found" and "flight not found".
    """
    wider = {template: template for template in templates}
    unnamed: dict[str, list[str]] = defaultdict(list)
    for template in templates:
        first, *rest = template.split()
        words = (word.replace(word.strip(_EDGES), BLANK) if word[0].isupper() else word for word in rest)
        unnamed[_BLANKS.sub(BLANK, " ".join([first, *words]))].append(template)
    for shape, alike in unnamed.items():
        if len(alike) > 1 and _fixed_words(shape) >= 3:
            wider |= dict.fromkeys(alike, shape)
    shapes: dict[str, set[str]] = defaultdict(set)
    for template in set(wider.values()):
        parts = template.split()
        for at in range(len(parts)):
            shapes[" ".join([*parts[:at], BLANK, *parts[at + 1 :]])].add(template)
    widest: dict[str, str] = {}
    for shape, members in sorted(shapes.items(), key=lambda it: (len(it[1]), it[0])):
        if len(members) >= 3 and _fixed_words(shape) >= 2:
            widest |= dict.fromkeys(members, shape)
    return {template: widest.get(shape, shape) for template, shape in wider.items()}


def _fixed_words(shape: str) -> int:
    return sum(BLANK not in word for word in shape.split())


def _message(error: str) -> str:
    """What a traceback or a JSON body comes down to."""
    if "Traceback (most recent call last)" in error and (raised := _EXCEPTION.findall(error[-20_000:])):
        return str(raised[-1])
    with suppress(ValueError, RecursionError):
        found = json.loads(error)
        while isinstance(found, dict | list) and found:
            inner = found if isinstance(found, list) else [found.get(key) for key in _MESSAGE_KEYS]
            found = next((it for it in inner if it and isinstance(it, str | dict | list)), None)
        if isinstance(found, str):
            return found
    return error


def _values(value: object) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _values(item)
    # A plain word, such as "economy", may as well be the tool's own.
    elif isinstance(value, str) and 1 < len(value) <= _LONGEST_READ and not (value.isalpha() and value.islower()):
        yield value
