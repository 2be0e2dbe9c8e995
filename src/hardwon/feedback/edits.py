"""Learn from the difference between a reply and the user's edit of it."""

import re
from collections.abc import Iterator

from hardwon.checks.counts import COUNTABLES
from hardwon.checks.prose import prose, words
from hardwon.checks.spelling import convert, misspellings
from hardwon.records.answers import without_reasoning
from hardwon.records.lessons import Reading, Rule

# Each feature: how many the reply must have lost, all that it had, for that to be a habit; the rule; its domain.
_REMOVED = {
    "headings": (1, "Do not use headings.", "formatting"),
    "tables": (1, "Do not use tables.", "formatting"),
    "bold": (2, "Do not use bold text.", "formatting"),
    "emoji": (1, "Do not use emoji.", "tone"),
    "hashtags": (2, "Do not use hashtags.", "formatting"),
    "exclamation_marks": (2, "Do not use exclamation marks.", "tone"),
    "em_dashes": (2, "Do not use em dashes.", "formatting"),
    "semicolons": (2, "Do not use semicolons.", "formatting"),
    "contractions": (3, "Do not use contractions.", "tone"),
}
_GREETING = re.compile(r"(hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening))\b[^\n.!?,]{0,40}[,!]?", re.I)
_SIGN_OFF = re.compile(
    r"^((?:(?:best|kind|warm|warmest) )?regards|best(?: wishes)?|all the best|cheers|(?:many )?thanks|thank you"
    r"|(?:yours )?sincerely|yours(?: truly| faithfully)?|warmly|take care)[,.!]?(?:[ \n]++[^\n.!?]{1,40}){0,3}\Z",
    re.I | re.M,
)
_OPENER = re.compile(r"(sure|certainly|absolutely|of course|(?:great|good|excellent) question)(?=[!,.])", re.I)
_TOKEN = re.compile(r"\w++(?:['’-]\w++)*+")


def read_edit(reply: str, edited: str) -> Reading:
    """A correction when the edit shows a lasting wish about style, a fix when only the content changed."""
    reply, edited = (without_reasoning(text).replace("\r\n", "\n").strip() for text in (reply, edited))
    if _lines(reply) == _lines(edited):
        return Reading("none")
    before, after = _vocabulary(reply), _vocabulary(edited)
    # A different text altogether says nothing about how this one should have been written.
    if not after or len(before & after) < 0.3 * min(len(before), len(after)):
        return Reading("fix")
    readers = (_lists, _removals, _spelling, _case, _length, _opening, _closing)
    rules = tuple(rule for reader in readers for rule in reader(reply, edited))
    return Reading("correction", rules) if rules else Reading("fix")


def _rule(text: str, difference: str, domain: str) -> Rule:
    return Rule(text=text, words=f"Edited the reply: {difference}.", domain=domain, standing=True)


def _lines(text: str) -> list[list[str]]:
    return [line.split() for line in text.splitlines() if line.strip()]


def _vocabulary(text: str) -> set[str]:
    return {convert(word, "american") or word for word in _TOKEN.findall(text.lower())}


def _count(kind: str, text: str) -> int:
    return len(COUNTABLES[kind].find(text))


def _survives(kind: str, reply: str, edited: str) -> bool:
    """Whether the lines that held a feature are still there. Deleting a passage is no verdict on its format."""
    lines = reply.split("\n")
    starts = iter(start for start, _ in COUNTABLES[kind].find(reply))
    held, position, start = [], 0, next(starts, None)
    for number, line in enumerate(lines):
        position += len(line) + 1
        if start is not None and start < position:
            held += lines[number + 1 : number + 3] if kind == "tables" else [line]
        while start is not None and start < position:
            start = next(starts, None)
    vocabulary = _vocabulary(" ".join(held))
    return len(vocabulary & _vocabulary(edited)) >= 0.4 * len(vocabulary)


def _lists(reply: str, edited: str) -> Iterator[Rule]:
    bullets, numbers = _count("bullets", reply), _count("numbered_items", reply)
    new_bullets, new_numbers = _count("bullets", edited), _count("numbered_items", edited)
    if bullets + numbers >= 2 and not new_bullets + new_numbers:
        if _survives("list_items", reply, edited) and not _count("tables", edited):
            named = "lists" if numbers else "bullet points"
            yield _rule(f"Write in prose, not {named}.", "turned a list into prose", "formatting")
    elif new_bullets >= 2 and not bullets and not new_numbers and _survives("bullets", edited, reply):
        text = "Use bullet points, not numbered lists." if numbers else "Use bullet points."
        yield _rule(text, "put it into bullet points", "formatting")
    elif new_numbers >= 2 and not numbers and not new_bullets and _survives("numbered_items", edited, reply):
        text = "Use numbered lists, not bullet points." if bullets else "Use numbered lists."
        yield _rule(text, "put it into a numbered list", "formatting")


def _removals(reply: str, edited: str) -> Iterator[Rule]:
    for kind, (enough, text, domain) in _REMOVED.items():
        count = _count(kind, reply)
        if count < enough or _count(kind, edited):
            continue
        # A heading's words go with it, so the sign is that the text beneath stayed.
        if _survives("lines" if kind == "headings" else kind, reply, edited):
            yield _rule(text, f"removed the {COUNTABLES[kind].noun.partition(' (')[0]}", domain)


def _spelling(reply: str, edited: str) -> Iterator[Rule]:
    before, after = (set(_TOKEN.findall(text.lower())) for text in (reply, edited))
    for variety in ("british", "american"):
        wrong = {reply[slice(*span)].lower(): right.lower() for span, right in misspellings(reply, variety)}
        changed = [f'"{old}" to "{new}"' for old, new in wrong.items() if new in after - before and old not in after]
        if changed and len(changed) >= len(wrong.keys() & after):
            yield _rule(f"Use {variety.title()} spelling.", f"changed {', '.join(changed[:3])}", "language")
            return


def _case(reply: str, edited: str) -> Iterator[Rule]:
    if prose(edited).islower() and sum(map(str.isupper, prose(reply))) >= 3 and len(edited) > 0.7 * len(reply):
        yield _rule("Write in all lowercase letters.", "made every letter lowercase", "formatting")


def _length(reply: str, edited: str) -> Iterator[Rule]:
    before, after = len(words(reply)), len(words(edited))
    # One edit shows a direction and not a limit, so this rule has no number and gets no check.
    if before >= 40 and after <= before / 2:
        yield _rule("Keep replies short and to the point.", f"cut it from {before} words to {after}", "structure")


def _opening(reply: str, edited: str) -> Iterator[Rule]:
    opener = _OPENER.match(reply)
    if opener and not _OPENER.match(edited):
        yield _rule(f'Do not start with "{opener[1]}".', f'removed the opening "{opener[1]}"', "tone")
    old, new = _GREETING.match(reply), _GREETING.match(edited)
    if new and (not old or old[1].lower() != new[1].lower()):
        yield _rule(f'Greet people with "{new[1]}".', f'made the greeting "{new[1]}"', "tone")
    elif old and not new:
        yield _rule(f'Skip the greeting. Do not start with "{old[1]}".', "removed the greeting", "tone")


def _closing(reply: str, edited: str) -> Iterator[Rule]:
    old, new = (_SIGN_OFF.search(text, max(1, len(text) - 160)) for text in (reply, edited))
    if new and (not old or old[1].lower() != new[1].lower()):
        yield _rule(f'Sign off with "{new[1]}".', f'made the sign-off "{new[1]}"', "tone")
    elif old and not new and old[1].lower() not in edited[-160:].lower():
        yield _rule("Do not add a sign-off.", "removed the sign-off", "tone")
