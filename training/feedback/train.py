"""Train the feedback reader's weights: `python -m training.feedback.train`.

Each head is a kernel ridge regression on labels of ±1. The kernel is linear in the word features, so their part folds
into one weight a feature. The full head adds a Gaussian kernel on sentence vectors, expressed through the vectors of
the written messages (the anchors), which ship coarsely rounded.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.kernel_ridge import KernelRidge  # type: ignore[import-untyped]

from hardwon.learning import reading
from hardwon.learning.reading.classifier import DOMAINS, KINDS, closeness, weigh
from hardwon.learning.reading.features import features_of
from hardwon.recall.embedder import Encoder, Vectors, unit
from hardwon.recall.onnx import OnnxEmbedder
from training.feedback.examples import Example, load, with_variants

WEIGHTS = Path(reading.__file__).with_name("weights.npz")
SEED = 7
PENALTY = 0.2
WORDS_SHARE = 0.4
BIAS_SHARE = 0.1
LOGIT_SCALE = 3.0
"""Brings scores of ±1 to about the scale of log-odds."""
ANCHOR_STEPS = 40


def vocabulary_of(examples: Sequence[Example]) -> dict[str, int]:
    """The features that at least two different messages have."""
    seen = {(name, each.source) for each in examples for name in features_of(each.text, asked=each.asked)}
    counts = Counter(name for name, _ in seen)
    return {name: column for column, name in enumerate(sorted(name for name in counts if counts[name] > 1))}


def word_rows(examples: Sequence[Example], vocabulary: dict[str, int]) -> sparse.csr_array:
    rows = [weigh(example.text, vocabulary, asked=example.asked) for example in examples]
    starts = np.cumsum([0, *(len(columns) for columns, _ in rows)])
    columns = [column for row, _ in rows for column in row]
    values = np.array([value for _, row in rows for value in row], np.float32)
    return sparse.csr_array((values, columns, starts), shape=(len(rows), len(vocabulary)))


def solve(kernel: Vectors, examples: Sequence[Example]) -> Vectors:
    """Each example's coefficients: a column for each kind, each domain, and standing."""
    weights = np.array([example.weight for example in examples], np.float32)
    kinds = np.array([[example.kind == kind for kind in KINDS] for example in examples])
    traits = np.array([[*(each.domain == domain for domain in DOMAINS), bool(each.standing)] for each in examples])
    rules = kinds[:, 0]

    def fit(kernel: Vectors, labels: NDArray[np.bool_], weights: Vectors) -> Vectors:
        model = KernelRidge(alpha=PENALTY, kernel="precomputed")
        model.fit(kernel, np.where(labels, LOGIT_SCALE, -LOGIT_SCALE).astype(np.float32), sample_weight=weights)
        return np.asarray(model.dual_coef_, np.float32)

    of_traits = np.zeros(traits.shape, np.float32)
    of_traits[rules] = fit(kernel[np.ix_(rules, rules)], traits[rules], weights[rules])
    return np.hstack([fit(kernel, kinds, weights), of_traits])


def train(written: list[Example], encoder: Encoder, out: Path) -> None:
    examples = with_variants(written, SEED)
    vocabulary = vocabulary_of(examples)
    words = word_rows(examples, vocabulary)
    vectors = encoder.encode([example.text for example in examples])
    one_for_each_line = list({example.source: at for at, example in enumerate(written)}.values())
    anchors = np.round(vectors[one_for_each_line] * ANCHOR_STEPS).astype(np.int8)
    basis = unit(anchors.astype(np.float32))
    root = linalg.cholesky(closeness(basis, basis) + np.eye(len(basis), dtype=np.float32) / 1_000, lower=True)
    meanings = linalg.solve_triangular(root, closeness(basis, vectors), lower=True)

    word_kernel = WORDS_SHARE * (words @ words.T).toarray() + BIAS_SHARE
    plain = solve(word_kernel, examples)
    full = solve(word_kernel + meanings.T @ meanings, examples)
    arrays = {
        "plain_words": WORDS_SHARE * (words.T @ plain),
        "plain_bias": BIAS_SHARE * plain.sum(axis=0),
        "full_words": WORDS_SHARE * (words.T @ full),
        "full_bias": BIAS_SHARE * full.sum(axis=0),
        "full_anchors": linalg.solve_triangular(root.T, meanings @ full),
    }
    np.savez_compressed(
        out,
        allow_pickle=False,
        vocabulary=np.frombuffer("\n".join(vocabulary).encode(), np.uint8),
        anchors=anchors,
        **{name: array.astype(np.float16) for name, array in arrays.items()},
    )
    print(f"{len(anchors):,} messages, {len(vocabulary):,} features: {out.stat().st_size // 1024:,} kB in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    train(load(SEED), Encoder(OnnxEmbedder()), parser.parse_args().out)
