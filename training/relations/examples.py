"""Labelled pairs, read from the text files beside this one and multiplied where that is safe.

pairs.txt has `older | newer` under each relation. compatible.txt lists statements that all hold together, and
choices.txt options that exclude each other. In the other files an unmarked line is an older text, and the lines
below it are newer ones, marked as in `MARKS`.
"""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from training.relations.slots import slot_pair

HERE = Path(__file__).parent
LABELS = ("repeat", "reversal", "exception", "unrelated", "doubtful")
MARKS = dict(zip("=->+?", LABELS, strict=True))

# These go on every class alike, so that none of them becomes a cue.
_LEAD_INS = (
    "actually ", "actually, ", "from now on ", "From now on, ", "these days ", "ok so ", "btw ", "going forward, ",
    "oh and ", "hey, ", "fyi ", "remember: ", "no, ", "hmm ", "just so you know, ", "nowadays ", "one thing: ",
)  # fmt: skip
_TAILS = (" now", " from now on", " thanks", ", ok?", " these days", " please", " going forward", "!", " lol")
_NOT_OF_RULES = {"i", "im", "my", "our", "we", "for", "when"}
_CASES = (
    "for the Vienna office", "on weekends", "when I'm travelling", "for new clients", "in the legacy project",
    "if it's urgent", "for internal stuff", "during the holidays", "with my team", "for Acme", "in drafts",
    "when I ask for it", "for the board", "just for this week", "for school work", "when the customer is abroad",
)  # fmt: skip


class Pair(NamedTuple):
    older: str
    newer: str
    label: str


@dataclass(frozen=True)
class Examples:
    written: list[Pair]
    derived: list[Pair]
    compatible: list[Pair]

    def epoch(self, rng: random.Random) -> list[Pair]:
        """Every written pair, the rare classes more often, and a fresh draw of the others."""
        size = len(self.written)
        texts = [pair.older for pair in self.written]
        crossed = [Pair(*rng.sample(texts, 2), "unrelated") for _ in range(size // 25)]
        decisive = [pair for pair in self.written if pair.label in ("repeat", "reversal")]
        rules = [pair for pair in decisive if pair.label == "reversal" and not _words(pair.older) & _NOT_OF_RULES]
        choices = [[line.split(" | ") for line in lines] for _, lines in _sections("choices.txt")]
        pairs = [
            *self.written,
            *(_choose(choices, rng) for _ in range(size // 7)),
            *(pair for pair in self.written if pair.label in ("exception", "doubtful") and rng.random() < 0.6),
            *(_compound(pair, rng.choice(texts), rng) for pair in rng.sample(decisive, size // 10)),
            *(_narrow(pair, rng) for pair in rng.sample(rules, size // 12)),
            *rng.sample(self.derived, size * 2 // 5),
            *rng.sample(self.compatible, size // 9),
            *(Pair(*slot_pair(rng)) for _ in range(size // 5)),
            *(pair for pair in crossed if pair.older != pair.newer),
            *(Pair(text, text, "repeat") for text in rng.sample(texts, size // 60)),
        ]
        return [Pair(_vary(older, rng, 0.1), _vary(newer, rng, 0.3), label) for older, newer, label in pairs]


def read_examples(*, held_out: bool) -> Examples:
    """One side of a split that keeps all pairs of an older text together."""
    written = [pair for pair in _listed() if _is_held_out(pair.older) == held_out]
    derived = [Pair(pair.newer, pair.older, pair.label) for pair in written if _is_symmetric(pair)]
    for group in _groups():
        if _is_held_out(group[0].older) == held_out:
            written += group
            derived += _derive(group)
    compatible = [
        Pair(older, newer, "unrelated")
        for _, lines in _sections("compatible.txt")
        for older, newer in permutations([line for line in lines if _is_held_out(line, one_in=4) == held_out], 2)
    ]
    return Examples(written, derived, compatible)


def _is_held_out(text: str, one_in: int = 7) -> bool:
    return zlib.crc32(text.lower().rstrip(".").encode()) % one_in == 0


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").splitlines() if line and not line.startswith("#")]


def _sections(name: str) -> list[tuple[str, list[str]]]:
    sections: list[tuple[str, list[str]]] = []
    for line in _lines(HERE / name):
        if line.startswith("["):
            sections.append((line.strip("[]"), []))
        else:
            sections[-1][1].append(line)
    return sections


def _listed() -> Iterator[Pair]:
    for label, lines in _sections("pairs.txt"):
        for line in lines:
            older, newer = line.split(" | ")
            yield Pair(older, newer, label)


def _groups() -> list[list[Pair]]:
    groups: list[list[Pair]] = []
    older = ""
    for path in sorted(set(HERE.glob("*.txt")) - {HERE / "pairs.txt", HERE / "compatible.txt", HERE / "choices.txt"}):
        for line in _lines(path):
            if line[0] in MARKS:
                groups[-1].append(Pair(older, line[2:], MARKS[line[0]]))
            else:
                older = line
                groups.append([])
    return groups


def _derive(group: list[Pair]) -> Iterator[Pair]:
    """A paraphrase stands in for the older text, and most pairs can be read backwards."""
    original = group[0].older
    for same in [original, *(pair.newer for pair in group if pair.label == "repeat")]:
        for _, newer, label in group:
            if newer == same:
                continue
            if same != original:
                yield Pair(same, newer, label)
            if _is_symmetric(Pair(original, newer, label)):
                yield Pair(newer, same, label)
            elif label == "exception" and same == original:
                # A general rule said after its exception may or may not be meant to end it.
                yield Pair(newer, same, "doubtful")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _is_symmetric(pair: Pair) -> bool:
    if pair.label == "unrelated":
        # Read backwards, a text that adds a detail would be a repeat.
        return not _words(pair.older) <= _words(pair.newer)
    return pair.label in ("repeat", "reversal") and not _words(f"{pair.older} {pair.newer}") & {"and", "or"}


def _choose(choices: list[list[list[str]]], rng: random.Random) -> Pair:
    options, other_options = rng.sample(choices, 2)
    option, rival = rng.sample(options, 2)
    older, same = rng.sample(option, 2)
    reversal = Pair(older, rng.choice(rival), "reversal")
    unrelated = Pair(older, rng.choice(rng.choice(other_options)), "unrelated")
    return rng.choice([reversal, reversal, unrelated, Pair(older, same, "repeat")])


def _compound(pair: Pair, other: str, rng: random.Random) -> Pair:
    """With another text joined on, a reversal hits only half, and a repeat says something new."""

    def join(text: str) -> str:
        first, second = rng.sample([text.rstrip("."), other.rstrip(".")], 2)
        return first + rng.choice((" and ", " and ", ", and ", ". Also ", "; ")) + second[0].lower() + second[1:]

    if rng.random() < (0.75 if pair.label == "reversal" else 0.25):
        return Pair(join(pair.older), pair.newer, "doubtful" if pair.label == "reversal" else "repeat")
    return Pair(pair.older, join(pair.newer), "reversal" if pair.label == "reversal" else "unrelated")


def _narrow(reversal: Pair, rng: random.Random) -> Pair:
    """A reversal for some cases only is an exception, unless the older text was about just those cases."""
    older, newer = (text[0].lower() + text[1:].rstrip(".") for text in reversal[:2])
    case, other_case = rng.sample(_CASES, 2)
    narrowed = rng.choice((f"{newer} {case}", f"{case}, {newer}", f"{case} {newer}"))
    return rng.choice(
        [Pair(older, narrowed, "exception")] * 4
        + [Pair(f"{older} {case}", narrowed, "reversal"), Pair(f"{older} {other_case}", narrowed, "unrelated")]
    )


def _vary(text: str, rng: random.Random, chatty: float) -> str:
    text = text.rstrip(".")
    if rng.random() < chatty:
        if rng.random() < 0.7:
            text = rng.choice(_LEAD_INS) + text[0].lower() + text[1:]
        else:
            text += rng.choice(_TAILS)
    if rng.random() < 0.04 and (long := re.findall(r"\b[a-z]{7,}\b", text)):
        word = rng.choice(long)
        cut = rng.randrange(2, len(word) - 1)
        text = text.replace(word, word[:cut] + word[cut + 1 :], 1)
    manner = rng.random()
    if manner < 0.25:
        return text.lower().replace("n't", "nt")
    if manner < 0.7:
        return re.sub(r"\bi\b", "I", text[0].upper() + text[1:]) + ("." if manner < 0.55 and text[-1].isalnum() else "")
    return text
