"""How well feedback is read with no model: `python -m benchmarks.feedback --data FOLDER`.

Nothing here is trained on. The reader was diagnosed and its thresholds were set on the tuning part (`--tuning`): every
third row or dialogue, from the first, of PrefEval, MemoryCode, the feedback messages, LoCoMo, IFEval and the airline
runs, and every third row of the Banking77 and HWU64 training files. The default is the rest, and those two test files.

PrefEval's preferences, Banking77 and the feedback messages are measured whole. The other figures use a seeded sample:
150 texts of each set, and 25 sessions of the dialogues with a rule and 25 without.
`--words-alone` measures the reader that has no embedder.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from scipy.stats import binomtest

from benchmarks.data import arguments, read_jsonl, read_labelled
from hardwon import Agent, Hardwon

SAMPLED_TEXTS = 150
SAMPLED_SESSIONS = 25

T = TypeVar("T")
Read = Callable[[str, str | None], tuple[str, list[str]]]
"""From a message and the reply before it, to its kind and the texts of its rules."""


@dataclass(frozen=True)
class Data:
    folder: Path
    tuning: bool

    def part(self, rows: Sequence[T]) -> list[T]:
        return [row for at, row in enumerate(rows) if (at % 3 == 0) == self.tuning]

    def rows(self, name: str) -> list[dict[str, Any]]:
        return self.part(read_jsonl(self.folder / name))

    def requests(self, name: str) -> list[str]:
        rows = read_labelled(self.folder / name / ("train.csv" if self.tuning else "test.csv"))
        return [text for text, _ in (self.part(rows) if self.tuning else rows)]


def sample(rows: Sequence[T], size: int = SAMPLED_TEXTS) -> list[T]:
    return random.Random(0).sample(rows, min(size, len(rows)))


def through_episodes(agent: Agent) -> Read:
    users = count()

    def read(message: str, reply: str | None) -> tuple[str, list[str]]:
        # A new user each time, so that no message is taken for a repeat of another.
        episode = agent.begin("Help me with something", user=str(next(users)))
        episode.finish(reply or "Here you are.")
        learned = episode.feedback(message)
        return learned.kind, [result.lesson.text for result in learned.results if result.lesson]

    return read


def measure(data: Data, read: Read) -> Iterator[tuple[str, list[bool]]]:
    def lessons(texts: Sequence[str]) -> list[bool]:
        return [read(text, None)[0] == "correction" for text in texts]

    preferences = [row["preference"] for row in data.rows("prefeval/explicit.jsonl")]
    yield "PrefEval preferences that become lessons", lessons(preferences)
    yield "Banking77 messages that become lessons", lessons(data.requests("banking77"))
    messages = data.rows("feedback/messages.jsonl")
    yield "feedback messages read rightly", [read(row["message"], row["reply"])[0] == row["kind"] for row in messages]
    yield "HWU64 commands that become lessons", lessons(sample(data.requests("hwu64")))
    instructions = [
        version["text"] for row in data.rows("memorycode/instructions.jsonl") for version in row["versions"]
    ]
    yield "MemoryCode instructions found, as plain texts", lessons(sample(instructions))
    yield from measure_dialogues(data, read)
    questions = [row["question"] for row in data.rows("prefeval/explicit.jsonl")]
    yield "PrefEval questions that become lessons", lessons(sample(questions))
    turns = [row["text"] for row in data.rows("locomo/turns.jsonl")]
    yield "LoCoMo chat turns that become lessons", lessons(sample(turns))
    prompts = [row["prompt"] for row in data.rows("ifeval/prompts.jsonl")]
    yield "IFEval tasks that become lessons", lessons(sample(prompts))


def measure_dialogues(data: Data, read: Read) -> Iterator[tuple[str, list[bool]]]:
    found: list[bool] = []
    needless: list[bool] = []
    sessions = [(each, row["mentor"]) for row in data.rows("memorycode/dialogues.jsonl") for each in row["sessions"]]
    with_rules = [(each, mentor) for each, mentor in sessions if each["instructions"]]
    without = [
        (each, mentor)
        for each, mentor in sessions
        if not each["instructions"] and not any("instruction" in filler["type"] for filler in each["fillers"])
    ]
    for session, mentor in sample(with_rules, SAMPLED_SESSIONS) + sample(without, SAMPLED_SESSIONS):
        turns = [read(turn, reply)[1] for turn, reply in mentor_turns(session["text"], mentor)]
        rules = [rule for turn in turns for rule in turn]
        found += [any(states(rule, given["text"]) for rule in rules) for given in session["instructions"]]
        if not session["instructions"]:
            needless += [bool(turn) for turn in turns]
    yield "MemoryCode instructions found, in the mentor's turns", found
    yield "mentor's turns that become lessons, in sessions with no rule", needless


def mentor_turns(text: str, mentor: str) -> Iterator[tuple[str, str | None]]:
    """Each of the mentor's turns, with the turn before it."""
    _, *parts = re.split(r"^([\w-]+): ", text, flags=re.MULTILINE)
    reply = None
    for speaker, turn in zip(parts[::2], parts[1::2], strict=True):
        if speaker == mentor:
            yield turn.strip(), reply
        reply = turn.strip()


def states(rule: str, instruction: str) -> bool:
    """Whether a rule holds the instruction's quoted literal, or else the word that sets the instruction apart."""
    if literal := re.search(r"'@?([^']+)'", instruction):
        return re.search(rf"(?<![^\W_]){re.escape(literal[1])}(?![^\W_])", rule) is not None
    marks = ("upper", "camel", "snake", "digit", "annotat", "docstring", "try", "assert", "comment")
    return any(mark in instruction.lower() and mark in rule.lower() for mark in marks)


def report(title: str, data: Data, read: Read) -> None:
    print(title)
    for name, results in measure(data, read):
        interval = binomtest(sum(results), len(results)).proportion_ci(method="wilson")
        share = f"{sum(results) / len(results):6.1%} of {len(results):<5,} ({interval.low:.1%} to {interval.high:.1%})"
        print(f"  {name:<62}{share}", flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tuning", action="store_true", help="measure the tuning part instead of the rest")
    parser.add_argument("--words-alone", action="store_true", help="read with no embedder")
    options = parser.parse_args()
    data = Data(options.data, options.tuning)
    title, embedder = ("On words alone", None) if options.words_alone else ("With the default embedder", "default")
    with TemporaryDirectory() as folder, Hardwon(Path(folder) / "feedback.db", embedder=embedder) as hw:
        report(f"{title} (95% intervals)", data, through_episodes(hw.agent()))


if __name__ == "__main__":
    main()
