"""Test the shape of a whole draft: its case, how it starts and ends, and whether it is JSON."""

import json
import re

from hardwon.checks.counts import EMOJI, phrase_pattern
from hardwon.checks.prose import code_blocks, locate, paragraphs, prose

_DECORATION = " \t\r\n\"'“”‘’*_#>"


def check_case(draft: str, *, case: str) -> str | None:
    wrong = str.isupper if case == "lower" else str.islower
    for position, letter in enumerate(prose(draft)):
        if wrong(letter):
            return f"Write only {case}case letters ({locate(draft, (position, position + 1))})."
    return None


def check_start(draft: str, *, text: str, paragraph: int | None = None) -> str | None:
    if paragraph is None:
        return None if starts(draft, text) else f'Start with "{text}": the draft starts otherwise.'
    spans = paragraphs(draft)
    if len(spans) >= paragraph and starts(draft[slice(*spans[paragraph - 1])], text):
        return None
    return f'Start paragraph {paragraph} with "{text}".'


def check_end(draft: str, *, text: str) -> str | None:
    return None if ends(draft, text) else f'End with "{text}", and put nothing after it.'


def check_not_start(draft: str, *, text: str) -> str | None:
    return f'Do not start with "{text}".' if starts(draft, text) else None


def check_not_end(draft: str, *, text: str) -> str | None:
    return f'Do not end with "{text}".' if ends(draft, text) else None


def check_no_closing_question(draft: str) -> str | None:
    ending = prose(draft).rstrip()[-40:]
    asks = re.search(rf"[?？](?:[\s!*_)]|{EMOJI})*+\Z", ending)
    return "Do not end with a question: the last sentence is one." if asks else None


def check_one_of(draft: str, *, texts: list[str]) -> str | None:
    if any(re.search(phrase_pattern(text.rstrip(".") or text), draft) for text in texts):
        return None
    return "Include one of these: " + ", ".join(f'"{text}"' for text in texts) + "."


def check_postscript(draft: str, *, marker: str) -> str | None:
    letters = r"\.? ?".join(map(re.escape, marker.replace(".", "").replace(" ", "")))
    found = re.search(rf"(?<![\w.]){letters}(?!\w)", prose(draft), re.I)
    return None if found else f'Add a postscript that starts with "{marker}" at the end.'


def check_quoted(draft: str) -> str | None:
    body = draft.strip()
    if len(body) > 1 and body[0] in '"“' and body[-1] in '"”':
        return None
    return "Put the whole reply inside double quotation marks."


def check_json(draft: str) -> str | None:
    body = draft.strip()
    block = next(code_blocks(body), None)
    try:
        json.loads(
            block.code if block and block.span == (0, len(body)) else body, parse_int=str, parse_constant=_refuse
        )
    except (ValueError, RecursionError) as error:
        return f"Reply with valid JSON and nothing else ({error})."
    return None


def starts(draft: str, text: str) -> bool:
    return bool(re.match(rf"[{_DECORATION}]*?{phrase_pattern(_core(text))}", draft))


def ends(draft: str, text: str) -> bool:
    tail = draft.rstrip()[-2 * len(text) - 40 :]
    # The wording is the rule: a full stop after it, or emphasis around it, does not break it.
    return bool(re.search(rf"{phrase_pattern(_core(text))}(?:[{_DECORATION}.!?,]|{EMOJI})*+\Z", tail))


def _core(text: str) -> str:
    return text.strip(_DECORATION).rstrip(".!,").strip() or text


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")
