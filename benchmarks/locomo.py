"""The share of LoCoMo's evidence turns that search puts in its top 20, beside vectors alone.

Each turn is added as "speaker: text" with its session and date; image captions are not used. The ranking was tuned on
conv-26 and conv-30 (231 of the 760 questions). The figure to quote is the one for the other conversations.
"""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_jsonl
from hardwon import Hardwon

TUNED_ON = ("conv-26", "conv-30")
TOP = 20
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

Rows = Sequence[dict[str, Any]]


def turn_text(turn: dict[str, Any]) -> str:
    return f"{turn['speaker']}: {turn['text']}"


def by_search(turns: Rows, questions: Rows, given: Namespace) -> Iterator[list[str]]:
    with TemporaryDirectory() as folder, Hardwon(Path(folder) / "locomo.db", embedder=given.embedder) as hw:
        memories = hw.agent("locomo").memories
        memories.add_many(
            [
                {
                    "text": turn_text(turn),
                    "session": turn["id"].split(":")[0],
                    "at": datetime.strptime(turn["date"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
                    "metadata": {"turn": turn["id"]},
                }
                for turn in turns
            ]
        )
        for question in questions:
            hits = memories.search(question["question"], limit=TOP, rerank=given.rerank)
            yield [hit.metadata["turn"] for hit in hits]


def by_vectors(embedder: BareEmbedder, turns: Rows, questions: Rows) -> Iterator[list[str]]:
    vectors = embedder.many([turn_text(turn) for turn in turns])
    for query in embedder.many([question["question"] for question in questions]):
        yield [turns[row]["id"] for row in np.argsort(-np.vecdot(vectors, query))[:TOP]]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rerank", action="store_true", help="with the cross-encoder, which takes ten minutes")
    parser.add_argument("--embedder", default="default")
    parser.add_argument("--tuning", action="store_true", help="only the conversations that were tuned on")
    given = parser.parse_args()
    folder = given.data / "locomo"
    all_turns, all_questions = read_jsonl(folder / "turns.jsonl"), read_jsonl(folder / "questions.jsonl")
    embedder = BareEmbedder()
    recalls: defaultdict[str, list[list[float]]] = defaultdict(list)
    for conversation in dict.fromkeys(
        turn["conversation"] for turn in all_turns if (turn["conversation"] in TUNED_ON) == given.tuning
    ):
        turns = [turn for turn in all_turns if turn["conversation"] == conversation]
        questions = [question for question in all_questions if question["conversation"] == conversation]
        tops = by_search(turns, questions, given), by_vectors(embedder, turns, questions)
        for question, *found in zip(questions, *tops, strict=True):
            evidence = set(question["evidence"])
            for group in ("all", CATEGORIES[question["category"]], conversation):
                recalls[group].append(
                    [len(evidence.intersection(top[:n])) / len(evidence) for n in (TOP, 5) for top in found]
                )

    print(f"{f'evidence in the top {TOP}':<26}{'questions':>10}{'hardwon':>10}{'vectors':>10}  and in the top 5")
    for group, rows in sorted(recalls.items()):
        print(f"{group:<26}{len(rows):>10}" + "".join(f"{fmean(column):>10.1%}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
