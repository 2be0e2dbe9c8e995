"""How well messages are read with no language model: `python -m benchmarks.feedback --data FOLDER`.

Nothing here is trained on. The reader was diagnosed, and its thresholds set, on the tuning part (`--tuning`): every
third row or dialogue, from the first, of each set, and every third row of the Banking77 and HWU64 training files. The
default is the rest, and those two test files. Each message comes from a new user, in a session of its own.
"""

import random
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from scipy.stats import binomtest

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_jsonl, read_labelled
from hardwon import Agent, Hardwon
from hardwon.feedback.reader import read_message

SAMPLED_TEXTS = 150
SAMPLED_SESSIONS = 25

T = TypeVar("T")
Figures = Iterator[tuple[str, list[bool]]]


@dataclass(frozen=True)
class Heard:
    kind: str
    lasting: list[str]
    for_session: list[str]
    facts: list[str]


Read = Callable[[str, str | None], Heard]
"""Takes a message and the reply before it."""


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

    def read(message: str, reply: str | None) -> Heard:
        user = str(next(users))
        episode = agent.begin("Help me with something", user=user, session="one")
        episode.finish(reply or "Here you are.")
        kind = episode.feedback(message).kind
        held = agent.lessons.list(user=user, session="one")
        return Heard(
            kind,
            [it.text for it in held if not it.session],
            [it.text for it in held if it.session],
            [it.text for it in agent.memories.list(user=user)],
        )

    return read


def real_turns(data: Data, read: Read) -> Figures:
    """False rates come from the random turns alone, since the others were picked for their wording."""
    rows = [row | {"set": name} for name in ("chat", "coding") for row in data.rows(f"turns/{name}.jsonl")]
    heard = [(row, read(row["message"], row["reply"])) for row in rows if row["label"] != "maybe"]
    randoms = [(row, it) for row, it in heard if row["sample"] == "random"]
    for name in ("chat", "coding"):
        ordinary = [(row, it) for row, it in randoms if row["set"] == name and row["label"] != "rule"]
        yield f"{name}: ordinary turns that make a lasting lesson", [bool(it.lasting) for _, it in ordinary]
        yield f"{name}: ordinary turns that make one for the session", [bool(it.for_session) for _, it in ordinary]
        yield (
            f"{name}: ordinary turns that make a fact",
            [bool(it.facts) for row, it in ordinary if row["label"] != "fact"],
        )
    rules = [it for row, it in heard if row["label"] == "rule"]
    yield "rules that make a lasting lesson", [bool(it.lasting) for it in rules]
    yield "rules that hold only for the session", [bool(it.for_session and not it.lasting) for it in rules]
    yield "fixes found", [it.kind == "fix" for row, it in heard if row["label"] == "fix"]
    yield "called fixes, and are", [row["label"] == "fix" for row, it in heard if it.kind == "fix"]
    yield "the same, of the random turns", [row["label"] == "fix" for row, it in randoms if it.kind == "fix"]
    yield "facts kept", [bool(it.facts) for row, it in heard if row["label"] == "fact"]


def facts_served(data: Data, agent: Agent) -> Figures:
    """Each user says the fact that is needed, and ten others."""
    everything = read_jsonl(data.folder / "feedback/facts.jsonl")
    served = []
    for number, row in enumerate(data.part(everything)):
        chance, user = random.Random(number), f"facts-{number}"
        said = [row, *chance.sample([other for other in everything if other != row], 10)]
        chance.shuffle(said)
        for it in said:
            agent.observe(it["said"], user=user)
        served.append(row["needle"].casefold() in agent.brief(row["later"], user=user).text.casefold())
    yield "a fact in a later briefing, among ten others", served


def speed(data: Data) -> None:
    bare, moment = BareEmbedder(), datetime.now(UTC)
    rows = [row for name in ("chat", "coding") for row in data.rows(f"turns/{name}.jsonl") if row["label"] == "none"]
    embedding, reading = [], []
    for row in rows:
        started = time.perf_counter()
        bare.one(row["message"])
        embedded = time.perf_counter()
        read_message(row["message"], reply=row["reply"], now=moment)
        embedding.append(embedded - started)
        reading.append(time.perf_counter() - embedded)
    embed, read = (1_000 * statistics.median(times) for times in (embedding, reading))
    print(f"Reading an ordinary message: median {read:.2f} ms, {read / embed:.2f} times the {embed:.2f} ms to embed it")


def other_sets(data: Data, read: Read) -> Figures:
    """PrefEval and the feedback messages are measured whole. The others are seeded samples."""

    def lessons(texts: Sequence[str]) -> list[bool]:
        return [bool(read(text, None).lasting) for text in texts]

    preferences = [row["preference"] for row in data.rows("prefeval/explicit.jsonl")]
    yield "PrefEval preferences that become lessons", lessons(preferences)
    yield "Banking77 messages that become lessons", lessons(sample(data.requests("banking77"), 1_000))
    messages = data.rows("feedback/messages.jsonl")
    yield "feedback messages read rightly", [read(row["message"], row["reply"]).kind == row["kind"] for row in messages]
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


def measure_dialogues(data: Data, read: Read) -> Figures:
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
        turns = [read(turn, reply).lasting for turn, reply in mentor_turns(session["text"], mentor)]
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


def report(figures: Figures) -> None:
    for name, results in figures:
        interval = binomtest(sum(results), len(results)).proportion_ci(method="wilson")
        share = f"{sum(results) / len(results):6.1%} of {len(results):<5,} ({interval.low:.1%} to {interval.high:.1%})"
        print(f"  {name:<66}{share}", flush=True)


def main(parts: Sequence[str] = ("turns", "facts", "others", "speed")) -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tuning", action="store_true", help="measure the tuning part instead of the rest")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    data = Data(options.data, options.tuning)
    with TemporaryDirectory() as folder, Hardwon(Path(folder) / "feedback.db") as hw:
        read = through_episodes(hw.agent())
        figures = {
            "turns": real_turns(data, read),
            "facts": facts_served(data, hw.agent()),
            "others": other_sets(data, read),
        }
        for part in options.only:
            speed(data) if part == "speed" else report(figures[part])


if __name__ == "__main__":
    main()
