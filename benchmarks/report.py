"""Time `hardwon report --html` on a small store and on one ten times its size, and measure its peak memory.

The stores are filled in bulk with generated episodes and synthetic vectors. Each report is the whole command in a
process of its own; the time of a report on an empty store is shown too, so that start-up cannot flatter the ratio.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hardwon import Hardwon
from hardwon.embedding.embedder import unit
from hardwon.records.episodes import Served
from hardwon.records.identity import new_id, now
from hardwon.store.schema.core import credits, episodes
from hardwon.store.tables import rows

_TOPICS = 60
_DIMENSIONS = 384
_LESSONS = ("Ask for the order number first.", "Quote the delivery date.", "Offer a voucher for late parcels.")


def generated(count: int, lessons: list[str]) -> Iterator[dict[str, Any]]:
    dice, noise, start = random.Random(0), np.random.default_rng(0), now() - timedelta(days=180)
    centres = noise.normal(size=(_TOPICS, _DIMENSIONS))
    words = ["".join(dice.choices("bdgklmnprtaeiou", k=7)) for _ in range(5_000)]
    for position in range(count):
        topic, at = dice.randrange(_TOPICS), start + timedelta(days=180 * position / count)
        success = dice.random() < (0.4 if topic < 5 else 0.75 + 0.15 * position / count)
        step = {"tool": f"tool{topic % 12}", "arguments": {"order": position}, "result": "x" * 300}
        yield {
            "id": new_id("epi"),
            "user": f"user{dice.randrange(2_000)}",
            "at": at,
            "created_at": at,
            "outcome_at": at,
            "workflow": "support",
            "workflow_version": 1 + 2 * position // count,
            "cost": dice.random() / 50,
            "seconds": dice.expovariate(0.2),
            "success": success,
            "outcome_metadata": {"satisfaction": dice.randint(3, 5) if success else dice.randint(1, 3)},
            "task": " ".join(dice.sample(words[10 * topic : 10 * topic + 10], 5) + dice.choices(words, k=20)),
            "reply": " ".join(dice.choices(words, k=50)),
            "metadata": {"capabilities": ["problem solving"], "skills": [words[topic % 8]]},
            "served": rows.columns_of(Served(lessons=dict.fromkeys(lessons, 0.5))),
            "steps": [step, step],
            "vector": unit((centres[topic] + noise.normal(size=_DIMENSIONS)).astype("<f4")).tobytes(),
            "embedder": f"synthetic/{_DIMENSIONS}",
        }


def fill(path: Path, count: int) -> None:
    with Hardwon(path, embedder=None) as hardwon:
        agent, dice = hardwon.agent("default"), random.Random(1)
        lessons = [agent.lessons.propose(text).id for text in _LESSONS]
        for text in ("1. Answer.", "1. Look it up.\n2. Answer."):
            agent.workflows.save("support", text)
        key = rows.key(agent._env.scope())
        for chunk in rows.chunked(generated(count, lessons), 2_000):
            credited = [
                key
                | {"lesson": lesson, "episode": it["id"], "user": it["user"], "at": it["at"], "value": it["success"]}
                | {"served": dice.random() < 0.5, "probability": 0.5}
                for it in chunk
                for lesson in lessons
            ]
            with agent._env.database.write(durable=False) as connection:
                connection.execute(episodes.insert(), [key | it for it in chunk])
                connection.execute(credits.insert(), credited)


def run_report(path: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time, and peak megabytes."""
    command = ["report", "--db", str(path), "--html", str(path.with_suffix(".html")), "--json"]
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "hardwon", *command], stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"The report on {path.name} failed.")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1_024)
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100_000, help="in the larger store")
    parser.add_argument("--runs", type=int, default=3, help="how many of each, taking turns; the quickest counts")
    given = parser.parse_args()
    sizes = (0, given.episodes // 10, given.episodes)
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{size}.db") for size in sizes]
        for path, size in zip(paths, sizes, strict=True):
            fill(path, size)
        runs = np.array([[run_report(path) for path in paths] for _ in range(given.runs)])
    clock, processor, peak = runs[..., 0].min(axis=0), runs[..., 1].min(axis=0), runs[..., 2].max(axis=0)
    for size, *figures in zip(sizes, clock, processor, peak, strict=True):
        print("{:>9,} episodes: {:.2f} s, {:.2f} s of processor time, {:.0f} MB".format(size, *figures))
    net = (processor[2] - processor[0]) / (processor[1] - processor[0])
    print(f"ten times the episodes took {clock[2] / clock[1]:.1f} times as long ({net:.1f} without start-up)")


if __name__ == "__main__":
    main()
