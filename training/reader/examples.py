"""Load the labelled messages: real ones by their hash, and model-written ones with their spans marked inline."""

import hashlib
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
_MARKED = re.compile(r"\[\[([RMFXD][a-z]?) (.*?)\]\](?!\])", re.DOTALL)
_FILLINGS = 10


@dataclass(frozen=True, slots=True)
class Span:
    label: str
    """R rule, M maybe, F fact, X forget or D demand. A rule has a second letter for its subject."""
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    verdict: str
    spans: tuple[Span, ...]
    source: str

    @property
    def held_out(self) -> bool:
        """A tenth is kept for calibration. It goes by the text, so it stays the same as messages are added."""
        return self.source != "frames" and int(digest(self.text), 16) % 10 == 0


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def real(messages: Path) -> Iterator[Example]:
    rows = (line.split("\t") for line in (FOLDER / "labels.tsv").read_text().splitlines() if not line.startswith("#"))
    labels = {key: (verdict, spans) for key, verdict, spans in rows}
    for line in messages.read_text(encoding="utf-8").split("\n"):
        row = json.loads(line) if line else {"text": ""}
        if label := labels.pop(digest(row["text"]), None):
            found = re.findall(r"(\w+):(\d+)-(\d+)", label[1])
            spans = tuple(Span(name, int(start), int(end)) for name, start, end in found)
            yield Example(row["text"], label[0], spans, row["source"])


def written() -> Iterator[Example]:
    for path in sorted((FOLDER / "messages").glob("*.txt")):
        for heading, line in _lines(path):
            yield marked(line.replace("\\n", "\n"), heading[0], path.stem)


def framed() -> Iterator[Example]:
    """Frames filled with phrases, so that the topic alone decides nothing."""
    phrases: dict[str, list[str]] = {}
    chance = random.Random(0)
    for (kind, name), line in _lines(FOLDER / "frames.txt"):
        if kind == "phrases":
            phrases.setdefault(name, []).extend(line.split("|"))
            continue
        for _ in range(_FILLINGS):
            text = re.sub(r"\{(\w+)\}", lambda slot: chance.choice(phrases[slot[1]]), line.replace("\\n", "\n"))
            yield marked(text, name, "frames") if name.islower() else marked(f"[[{name} {text}]]", "none", "frames")


def marked(line: str, verdict: str, source: str) -> Example:
    text, spans, position = "", [], 0
    for match in _MARKED.finditer(line):
        text += line[position : match.start()]
        spans.append(Span(match[1], len(text), len(text) + len(match[2])))
        text, position = text + match[2], match.end()
    return Example(text + line[position:], verdict, tuple(spans), source)


def _lines(path: Path) -> Iterator[tuple[list[str], str]]:
    heading: list[str] = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if re.fullmatch(r"\[[\w ]+\]", line):
            heading = line.strip("[]").split()
        elif heading and line.strip():
            yield heading, line
