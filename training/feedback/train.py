"""Train the feedback reader's weights: `python -m training.feedback.train`."""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from hardwon.learning import reading
from hardwon.learning.reading.classifier import DOMAINS, KINDS, weigh
from hardwon.learning.reading.features import features_of
from hardwon.recall.embedder import Encoder, Vectors
from hardwon.recall.onnx import OnnxEmbedder
from training.feedback.examples import Example, load, with_variants

WEIGHTS = Path(reading.__file__).with_name("weights.npz")
SEED = 7
INVERSE_PENALTY = 10.0
VECTOR_SCALE = 1.5


def vocabulary_of(examples: Sequence[Example]) -> dict[str, int]:
    """The features that at least two different messages have."""
    seen = {
        (name, example.source)
        for example in examples
        for family in features_of(example.text, asked=example.asked)
        for name in family
    }
    counts = Counter(name for name, _ in seen)
    return {name: column for column, name in enumerate(sorted(name for name in counts if counts[name] > 1))}


def word_rows(examples: Sequence[Example], vocabulary: dict[str, int]) -> sparse.csr_array:
    rows = [weigh(example.text, vocabulary, asked=example.asked) for example in examples]
    starts = np.cumsum([0, *(len(columns) for columns, _ in rows)])
    columns, values = ([item for row in rows for item in row[part]] for part in (0, 1))
    return sparse.csr_array((values, columns, starts), shape=(len(rows), len(vocabulary)))


def fit_head(rows: sparse.csr_array, examples: Sequence[Example]) -> tuple[Vectors, Vectors]:
    """Weights and biases, with a column for each kind, each domain, and standing."""
    weights = np.array([example.weight for example in examples])
    rules = np.flatnonzero([example.domain is not None for example in examples])
    tasks = [
        (np.arange(len(examples)), [KINDS.index(example.kind) for example in examples]),
        (rules, [DOMAINS.index(examples[at].domain) for at in rules]),
        (rules, [examples[at].standing for at in rules]),
    ]
    models = [
        LogisticRegression(C=INVERSE_PENALTY, max_iter=500).fit(rows[chosen], labels, sample_weight=weights[chosen])
        for chosen, labels in tasks
    ]
    return np.vstack([model.coef_ for model in models]).T, np.concatenate([model.intercept_ for model in models])


def train(encoder: Encoder, out: Path) -> None:
    examples = with_variants(load(), SEED)
    vocabulary = vocabulary_of(examples)
    words = word_rows(examples, vocabulary)
    vectors = encoder.encode([example.text for example in examples])
    plain, plain_bias = fit_head(words, examples)
    full, full_bias = fit_head(sparse.hstack([words, sparse.csr_array(vectors * VECTOR_SCALE)], "csr"), examples)
    arrays = {
        "plain_words": plain,
        "plain_bias": plain_bias,
        "full_words": full[: len(vocabulary)],
        "full_vectors": full[len(vocabulary) :] * VECTOR_SCALE,
        "full_bias": full_bias,
    }
    np.savez_compressed(
        out,
        allow_pickle=False,
        vocabulary=np.frombuffer("\n".join(vocabulary).encode(), np.uint8),
        **{name: array.astype(np.float16) for name, array in arrays.items()},
    )
    print(f"{len(examples)} examples, {len(vocabulary)} features, {out.stat().st_size // 1024} kB in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    train(Encoder(OnnxEmbedder()), parser.parse_args().out)
