"""Measure whether the report's themes predict failure on unseen tasks.

Three sets: the recorded runs of tau-bench's airline agent, which nothing was tuned on; Banking77 training messages with
failures planted in six intents, where there is something to find; and the same messages with failures at random, where
there is nothing. The thresholds were tuned on planted sets like this one, and on the refund example's messages.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import arguments, read_labelled
from hardwon.embedding.embedder import Encoder
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.improve.themes import Observation, study

_PLANTED = 6
_TOOLS = 20


def hardwon(*command: str) -> str:
    ran = subprocess.run([sys.executable, "-m", "hardwon", *command], capture_output=True, check=True, text=True)
    return ran.stdout


def airline(data: Path) -> None:
    with TemporaryDirectory() as folder:
        hardwon("replay", str(data / "tau_airline/episodes.jsonl"), "--db", f"{folder}/tau.db")
        report = json.loads(hardwon("report", "--json", "--db", f"{folder}/tau.db"))
    print(f"tau airline: {report['successes']} of {report['episodes']} succeeded")
    print(f"  {report['weak_areas']['forecast']['summary']}")
    for step in report["weak_areas"]["steps"]:
        rates = f"{step['rate']:.0%} fail against {step['rate_of_others']:.0%}"
        print(f"  {step['tool']} {step['event']}: {rates}, p = {step['p_value']:.3f}")


def planted(messages: list[Observation], intents: list[str]) -> None:
    dice = random.Random(0)
    hard = dice.sample(sorted(set(intents)), _PLANTED)
    failed = [dice.random() < (0.7 if intent in hard else 0.1) for intent in intents]
    findings = study([replace(it, failed=result) for it, result in zip(messages, failed, strict=True)]).findings()
    print(f"Banking77, {len(messages):,} messages, failing 70% of the time in {_PLANTED} intents and 10% in the rest")
    print(f"  {findings.forecast.summary}")
    found = set()
    for theme in findings.themes:
        ((usual, _),) = Counter(intents[int(id)] for id in theme.episodes).most_common(1)
        found.add(usual)
        print(
            f"  {theme.went_badly:>3} of {theme.count:<3} {theme.name}: mostly {usual}{' (planted)' * (usual in hard)}"
        )
    print(f"  planted intents that lead a theme: {len(found.intersection(hard))} of {_PLANTED}")


def at_random(messages: list[Observation], rounds: int) -> None:
    """Fifty tasks of four runs that mostly agree, like the airline set, but with no cause of failure to find."""
    predicts = steps = 0
    for seed in range(rounds):
        dice, runs = random.Random(seed), []
        for message in dice.sample(messages, 50):
            chance = dice.betavariate(0.5, 0.5)
            events = frozenset((f"tool{tool}", "called") for tool in range(_TOOLS) if dice.random() < 0.3)
            runs += [replace(message, failed=dice.random() < chance, events=events) for _ in range(4)]
        findings = study(runs).findings()
        predicts += findings.forecast.predicts
        steps += bool(findings.steps)
    print(f"Failures at random, {rounds} rounds: themes said to predict in {predicts}, a tool step named in {steps}")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=1_500)
    parser.add_argument("--rounds", type=int, default=200)
    given = parser.parse_args()
    airline(given.data)
    rows = random.Random(0).sample(read_labelled(given.data / "banking77/train.csv"), given.rows)
    vectors = Encoder(OnnxEmbedder()).encode([text for text, _ in rows])
    messages = [
        Observation(id=str(at), task=text, failed=False, vector=vectors[at]) for at, (text, _) in enumerate(rows)
    ]
    planted(messages, [intent for _, intent in rows])
    at_random(messages, given.rounds)


if __name__ == "__main__":
    main()
