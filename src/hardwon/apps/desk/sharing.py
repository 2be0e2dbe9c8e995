"""Decide whether an answer to one customer may be suggested to others. In doubt it may not."""

import re

from hardwon.apps.desk.phrases import folded, sentences
from hardwon.records.desk import Handover

_LONGEST = 2_000
_QUOTED_WORDS = 7
_WORD = re.compile(r"[^\W_]+")
_GREETING = re.compile(r"\A(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))(?: \w+){0,2}[,.!:\n]\s*", re.I)
_SIGN_OFF = re.compile(r"(?<=[.!\n])\s*(?:best|kind|warm|regards|thanks|cheers|yours)(?: \w+)?,[^.!?]{0,60}\Z", re.I)
_ANYONES = "order|parcel|package|items?|gifts?|purchase|basket|receipt|account|bank|choice|own|door|money|payment"
_SIGNS = {
    "It holds a number or an address that may be the customer's.": re.compile(
        r"@|\d{4}|\d[ -]\d{3}|#\d|\border \w*\d|\b[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}\b|\b(?=\w*\d)(?=\w*[a-z]{2})\w{7,}"
        r"|\b\d+\w? (?:\w+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|close|drive|way|place|square)\b|\?\w+="
    ),
    "It is about this customer's own case.": re.compile(
        rf"\byour (?!(?:{_ANYONES})\b)|\byour \w+ (?:has|had|was|were|is|went|left)\b"
        r"|\b(?:i|we)(?:'ve| have| just)? (?:\w+ly |now |just )?(?:\w{2,}[^e\W]ed|sent|put|made|given)\b"
        r"|\b(?:i'll|i will|he|she|his|her|him|mrs?|ms|dr|for you|this once|this time|exception|goodwill|code)\b"
        r"|\byou(?:'re|'ve| are| were| have| had| said| live| \w{2,}[^e\W]ed)\b"
    ),
}
_ADDRESSED = re.compile(
    r"(?:\A|[.!?] )(?!Yes|No|Sorry|Sadly|Sure|\w+ly|However)[A-Z][a-z]+, "
    r"|\b(?i:yes|no|sorry|sure|course|thanks|you),? [A-Z][a-z]+[,.!]"
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|our|we)\b", re.I)
_NAME = re.compile(r"(?<=\s)[^\W\d_]{3,}")
_FULL_NAME = re.compile(r"(?<=\s)[A-Z]\w+ [A-Z]\w+")


def general_wording(answer: str) -> str:
    """Without its greeting and its sign-off, where the names usually are."""
    text = _SIGN_OFF.sub("", _GREETING.sub("", answer.strip())).strip() if len(answer) <= _LONGEST else answer
    return text[:1].upper() + text[1:]


def why_personal(text: str) -> str | None:
    """What shows, in the text alone, that it was meant for one customer."""
    if not 0 < len(text) <= _LONGEST:
        return f"It is empty, or longer than {_LONGEST:,} characters."
    if _ADDRESSED.search(text):
        return "It names a person."
    return next((reason for reason, sign in _SIGNS.items() if sign.search(folded(text))), None)


def why_revealing(text: str, handover: Handover) -> str | None:
    """What the text gives away of this customer's name or message."""
    words = _words(text)
    names = _words(f"{(handover.user or '').partition('@')[0]} {handover.name}")
    if set(words).intersection(name for name in names if len(name) > 2 and name not in ("customer", "user")):
        return "It names the customer."
    if _runs(words) & _runs(_words(handover.message)):
        return "It quotes the customer."
    # "Do you ship to Norway?" tells nothing of who asks. "I live in Tromsø" does.
    about_them = " ".join(it for it in sentences(handover.message) if _FIRST_PERSON.search(it))
    proper = {name.casefold() for name in _NAME.findall(about_them) if name[0].isupper()}
    proper.update(_words(" ".join(_FULL_NAME.findall(handover.message))))
    return "It repeats a name from the customer's message." if proper.intersection(words) else None


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(_QUOTED_WORDS)), strict=False))
