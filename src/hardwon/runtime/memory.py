"""Working memory: a session's named facts and its latest exchanges, each within a fixed budget."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hardwon.briefing.wording import count_tokens, inline
from hardwon.records.approvals import Approval
from hardwon.records.conversations import Exchange, Session
from hardwon.records.secrets import mask_json
from hardwon.runtime.context import Context
from hardwon.runtime.execution import storable

MAX_FACTS = 500
MAX_FACT_NAME, MAX_FACT_VALUE = 60, 300
FACT_TOKENS = 600
MAX_EXCHANGES = 20
_SCANNED = 20_000

_SENTENCE = re.compile(r"(?<=[.!?])\s+|[\n;]")
_CLAUSE = re.compile(r",?\s(?:and|but)\s(?=my\s|our\s)|,\s(?=my\s|our\s)", re.IGNORECASE)
_STATEMENT = re.compile(
    r"(?:(?:hi|hello|ok|okay|oh|no|actually|also|and|btw|by the way|fyi|now|sorry|please|remember|note)"
    r"(?: that)?[,:]? ){0,3}"
    r"(?:my|our) (?:new )?(?P<name>[\w'-]+(?: [\w'-]+){0,3}?)"
    r"(?: (?:is|are|will be|has changed to|changed to)|:| =) (?:now |actually )?(?!not )(?P<value>.+)",
    re.IGNORECASE,
)
_QUESTION_TAIL = re.compile(r",? (?:so |and )?(?:what|how|can you|could you|please)\b.*", re.IGNORECASE)
_WORD = re.compile(r"\w{3,}|\d+")


def stated_facts(message: str) -> dict[str, str]:
    """Plain English statements such as "My budget is 500", kept even if the model overlooks them."""
    facts = {}
    for sentence in _SENTENCE.split(message[:_SCANNED]):
        for clause in _CLAUSE.split(" ".join(sentence.split())):
            found = _STATEMENT.fullmatch(_QUESTION_TAIL.sub("", clause))
            if found and not found["value"].endswith("?") and (value := found["value"].rstrip(".!, ")):
                facts[found["name"]] = value
    return facts


def with_facts(facts: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """A new value replaces the old one and counts as the newest. An empty one forgets the fact."""
    merged = dict(facts)
    for given, value in new.items():
        name = storable(" ".join(given.replace("_", " ").casefold().split()), MAX_FACT_NAME).removeprefix("my ")
        merged.pop(name, None)
        if name and value.strip():
            merged[name] = storable(mask_json({name: value.strip()})[name], MAX_FACT_VALUE)
    return dict(list(merged.items())[-MAX_FACTS:])


def notes(context: Context, waiting: Sequence[Approval]) -> str:
    """The part of the prompt that changes with each message."""
    sections = {
        "Facts from this conversation:": _fact_lines(context.facts, context.message),
        "Still waiting for a person's approval, so not done yet:": [
            f"- {it.tool} {inline(storable(str(it.arguments), 200))}" for it in waiting[-10:]
        ],
    }
    blocks = ["\n".join([heading, *lines]) for heading, lines in sections.items() if lines]
    return "\n\n".join(filter(None, [context.briefing.text, *blocks]))


def _fact_lines(facts: Mapping[str, str], message: str) -> list[str]:
    """All that fit. Of too many, those that the message names come first, then the newest."""
    words = set(_WORD.findall(message[:_SCANNED].casefold()))
    lines, spent = {}, 0
    newest_first = list(facts)[::-1]
    for name in sorted(newest_first, key=lambda name: -len(words.intersection(_WORD.findall(name)))):
        line = f"- {inline(name)}: {inline(facts[name])}"
        spent += count_tokens(line)
        if spent > FACT_TOKENS:
            break
        lines[name] = line
    return [lines[name] for name in facts if name in lines]


def with_exchange(session: Session, exchange: Exchange, tokens: int) -> Session:
    """The latest exchange is always kept, since the next message is feedback on it."""
    # At four characters a token, one long exchange takes about half of the budget.
    longest = max(tokens, 100)
    clipped = Exchange(storable(exchange.message, longest), storable(exchange.reply, longest), exchange.episode)
    earlier = [it for it in session.history if it.episode != exchange.episode]
    return replace(session, history=(*earlier, clipped)[-MAX_EXCHANGES:])


def recent(history: Sequence[Exchange], tokens: int) -> tuple[Exchange, ...]:
    kept: list[Exchange] = []
    for exchange in reversed(history):
        tokens -= count_tokens(exchange.message) + count_tokens(exchange.reply)
        if tokens < 0:
            break
        kept.append(exchange)
    return tuple(reversed(kept))
