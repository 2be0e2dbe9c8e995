"""Score texts with the shipped weights: their kind of feedback, their domain, and whether a rule is standing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from hardwon.learning.reading.features import features_of
from hardwon.recall.embedder import Encoder, Vectors, unit
from hardwon.records.lessons import FeedbackKind

TRAINED_EMBEDDER = "all-MiniLM-L6-v2"
KINDS: tuple[FeedbackKind, ...] = ("correction", "fix", "praise", "none")
DOMAINS = ("formatting", "language", "tone", "code", "structure", "general")
_MOST_EMBEDDED = 64
_CERTAIN = 0.8


@dataclass(frozen=True, slots=True)
class Scores:
    lasting: float
    """The log-odds that the text is a correction."""
    otherwise: FeedbackKind
    """The likeliest of the other kinds."""
    verdict: FeedbackKind | None
    """That other kind, if it is all but certain."""
    domain: str
    standing: bool


def weigh(text: str, vocabulary: Mapping[str, int], *, asked: bool) -> tuple[list[int], list[float]]:
    """A text's sparse row, as columns and values."""
    features = features_of(text, asked=asked)
    row = sorted((vocabulary[name], value) for name, value in features.items() if name in vocabulary)
    return [column for column, _ in row], [value for _, value in row]


def closeness(vectors: Vectors, anchors: Vectors) -> Vectors:
    """A Gaussian kernel on unit vectors."""
    kernel: Vectors = np.exp(2 * (vectors @ anchors.T - 1))
    return kernel


def score(texts: Sequence[str], *, asked: bool, encoder: Encoder | None) -> list[Scores]:
    """Score every text by its words, then the likeliest corrections again by their words and meaning."""
    vocabulary, weights = _load()
    rows = [weigh(text, vocabulary, asked=asked) for text in texts]

    def by_words(head: str, index: int) -> Vectors:
        columns, values = rows[index]
        logits: Vectors = np.asarray(values, np.float32) @ weights[f"{head}_words"][columns] + weights[f"{head}_bias"]
        return logits

    scores = [_scores(by_words("plain", index)) for index in range(len(texts))]
    if texts and encoder is not None and encoder.name == TRAINED_EMBEDDER:
        likeliest = sorted(range(len(texts)), key=lambda index: -scores[index].lasting)[:_MOST_EMBEDDED]
        vectors = encoder.encode([texts[index] for index in likeliest])
        if vectors.shape[1] == weights["anchors"].shape[1]:
            meanings = closeness(vectors, weights["anchors"]) @ weights["full_anchors"]
            for index, meaning in zip(likeliest, meanings, strict=True):
                scores[index] = _scores(by_words("full", index) + meaning)
    return scores


def _scores(logits: Vectors) -> Scores:
    kinds, domains, standing = logits[: len(KINDS)], logits[len(KINDS) : -1], logits[-1]
    other = 1 + int(kinds[1:].argmax())
    return Scores(
        lasting=float(kinds[0] - np.logaddexp.reduce(kinds[1:])),
        otherwise=KINDS[other],
        verdict=KINDS[other] if np.exp(kinds[other] - np.logaddexp.reduce(kinds)) > _CERTAIN else None,
        domain=DOMAINS[int(domains.argmax())],
        standing=bool(standing > 0),
    )


@cache
def _load() -> tuple[dict[str, int], dict[str, Vectors]]:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        names = arrays["vocabulary"].tobytes().decode().split("\n")
        weights = {name: arrays[name].astype(np.float32) for name in arrays.files if name != "vocabulary"}
    weights["anchors"] = unit(weights["anchors"])
    return {name: column for column, name in enumerate(names)}, weights
