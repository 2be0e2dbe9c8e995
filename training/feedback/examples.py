"""Load the labelled messages, and vary them as people do."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hardwon.learning.reading.sentences import Message, Span, asks

MESSAGES = Path(__file__).parent / "messages"
_FILLINGS = 8

_LEAD_INS = (
    "ok ",
    "hey, ",
    "so ",
    "btw ",
    "also, ",
    "oh and ",
    "well, ",
    "Now, ",
    "Actually, ",
    "and ",
    "hmm, ",
    "Hi, ",
)
_COMPLAINTS = ("no, ", "ugh, ", "nope, ", "No. ", "come on, ", "seriously, ", "wrong, ", "dude ", "sorry but ")
_COMPLIMENTS = ("thanks, but ", "looks good, but ", "great, though ", "nice. ", "Thanks! ", "love it, just ")


@dataclass(frozen=True, kw_only=True)
class Example:
    text: str
    kind: str
    domain: str | None = None
    standing: bool | None = None
    asked: bool = False
    weight: float = 1.0
    source: int
    """Variants share the number of the message they came from, so that validation can keep them together."""


def load(seed: int) -> list[Example]:
    """Read every file. A line in square brackets gives the labels of the lines below it."""
    examples: list[Example] = []
    phrases: dict[str, list[str]] = {}
    for source, (labels, line) in enumerate(_lines()):
        if labels[0] == "phrases":
            phrases.setdefault(labels[1], []).extend(line.split("|"))
        elif labels[0] == "frames":
            filled = _fill(line, phrases, random.Random(f"{seed} {line}"))
            examples += [replace(_example(text, labels[1:], source), weight=0.4) for text in filled]
        else:
            examples.append(_example(line, labels, source))
    return examples


def _lines() -> Iterator[tuple[list[str], str]]:
    for path in sorted(MESSAGES.glob("*.txt")):
        labels: list[str] = []
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                labels = line.strip("[]").split()
            elif line and not line.startswith("#"):
                yield labels, line


def _fill(frame: str, phrases: dict[str, list[str]], chance: random.Random) -> list[str]:
    return [re.sub(r"\{(\w+)\}", lambda slot: chance.choice(phrases[slot[1]]), frame) for _ in range(_FILLINGS)]


def _example(line: str, labels: list[str], source: int) -> Example:
    reply, _, text = line.rpartition(" ==> ")
    kind, *rule = labels
    return Example(
        text=Message(text).seen(Span(0, len(text))),
        kind=kind,
        domain=rule[0] if rule else None,
        standing=rule[1] == "standing" if rule else None,
        asked=asks(reply),
        source=source,
    )


def with_variants(examples: list[Example], seed: int) -> list[Example]:
    """Add a variant of each example, so that lead-ins, typos and a closing question in the reply mean little."""
    return examples + [_vary(example, random.Random(f"{seed} {example.text}")) for example in examples]


def _vary(example: Example, chance: random.Random) -> Example:
    text = example.text
    if chance.random() < 0.3 and len(text) > 15:
        at = chance.randrange(1, len(text) - 2)
        text = text[:at] + chance.choice((text[at + 1] + text[at], text[at + 1])) + text[at + 2 :]
    if text.isascii():
        critical = example.kind in ("correction", "fix") and chance.random() < 0.5
        text = chance.choice(_COMPLAINTS + _COMPLIMENTS if critical else _LEAD_INS) + text
    if chance.random() < 0.5:
        text = text.replace(",", "").rstrip("?")
    return replace(example, text=text, asked=example.asked or chance.random() < 0.2, weight=example.weight / 2)
