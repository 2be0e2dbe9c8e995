"""Accuracy, calibration and cost of the model-free suggestion, beside nearest neighbour on the same vectors.

The settings were tuned on splits of the two training files, for accuracy over rows and over answers. The test files
are only scored.
"""

import resource
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.data import arguments, read_labelled
from hardwon.embedding.embedder import Encoder, Vectors
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.suggestion import Experience, Meanings, suggest

SIZES = (500, 2_000)
SURE = 0.95


@dataclass(frozen=True)
class Past:
    """What the suggestion reads of a judged episode."""

    id: str
    task: str
    vector: Vectors
    answer: str
    visible: bool = True

    @property
    def characters(self) -> int:
        return len(self.task) + len(self.answer)


@dataclass(frozen=True)
class Scores:
    accuracy: float
    nearest_neighbour: float
    sure_share: float
    sure_and_right_share: float
    calibration_error: float
    median_seconds: float


def embed(path: Path, encoder: Encoder) -> list[Past]:
    rows = read_labelled(path)
    vectors = encoder.encode([task for task, _ in rows])
    return [Past(str(row), task, vectors[row], answer) for row, (task, answer) in enumerate(rows)]


def shuffled(items: Sequence[Past], seed: int) -> list[Past]:
    return [items[index] for index in np.random.default_rng(seed).permutation(len(items))]


def score(experience: Experience, test: Sequence[Past]) -> Scores:
    found, seconds = [], []
    for item in test:
        start = time.process_time()
        found.append(suggest(item.task, item.vector, experience))
        seconds.append(time.process_time() - start)
    right = np.array([one.answer == item.answer for one, item in zip(found, test, strict=True)])
    neighbour_right = [one.nearest[0][0].answer == item.answer for one, item in zip(found, test, strict=True)]
    confidence = np.array([one.confidence for one in found])
    gap_by_tenth = np.bincount((confidence * 10).astype(int), confidence - right)
    return Scores(
        accuracy=right.mean(),
        nearest_neighbour=statistics.fmean(neighbour_right),
        sure_share=(confidence >= SURE).mean(),
        sure_and_right_share=(right & (confidence >= SURE)).mean(),
        calibration_error=np.abs(gap_by_tenth).sum() / len(test),
        median_seconds=statistics.median(seconds),
    )


def show(label: str, runs: Sequence[Scores]) -> None:
    mean = Scores(**{name: statistics.fmean(vars(run)[name] for run in runs) for name in vars(runs[0])})
    precision = f"{mean.sure_and_right_share / mean.sure_share:.1%}" if mean.sure_share else "none"
    print(
        f"  {label:>13}: {mean.accuracy:.2%} right, nearest neighbour {mean.nearest_neighbour:.2%}"
        f" ({100 * (mean.accuracy - mean.nearest_neighbour):+.2f} points); {mean.sure_share:.1%} at confidence"
        f" >= {SURE}, {precision} of them right; calibration error {mean.calibration_error:.3f}",
        flush=True,
    )


def learn(train: Sequence[Past], meanings: Meanings) -> Experience:
    experience = Experience(meanings)
    experience.put(train, np.array([item.vector for item in train]))
    return experience


def stream(train: Sequence[Past], meanings: Meanings) -> Experience:
    experience = Experience(meanings)
    for item in train:
        suggest(item.task, item.vector, experience)
        experience.put([item], item.vector[None])
    return experience


def measure(folder: Path, encoder: Encoder, shuffles: int) -> None:
    print(folder.name, flush=True)
    start = time.perf_counter()
    train = embed(folder / "train.csv", encoder)
    embedding = time.perf_counter() - start
    test = embed(folder / "test.csv", encoder)
    meanings = Meanings(encoder.encode)
    for size in SIZES:
        samples = [shuffled(train, seed)[:size] for seed in range(shuffles)]
        show(f"{size:,} rows", [score(learn(sample, meanings), test) for sample in samples])

    train = shuffled(train, 0)
    start = time.process_time()
    streamed = stream(train, meanings)
    streaming = time.process_time() - start
    scores = score(streamed, test)
    show("all, streamed", [scores])

    start = time.process_time()
    rebuilt = learn(train, meanings)
    suggest("A task that was never seen", test[0].vector, rebuilt)
    rebuilding = time.process_time() - start
    show("all, rebuilt", [score(rebuilt, test)])
    print(
        f"  processor time at {len(train):,} rows: streaming {1e3 * streaming / len(train):.2f} ms a row"
        f" ({streaming / embedding:.2f} of the time to embed them), median recollection"
        f" {1e3 * scores.median_seconds:.2f} ms, rebuilding {rebuilding:.2f} s; holds {rebuilt.nbytes / 1e6:.0f} MB"
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--shuffles", type=int, default=5)
    options = parser.parse_args()
    encoder = Encoder(OnnxEmbedder())
    for name in ("banking77", "hwu64"):
        measure(options.data / name, encoder, options.shuffles)
    print(f"peak memory, with the embedder: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
