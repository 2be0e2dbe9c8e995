"""The reader's network: all-MiniLM-L6-v2 with a low-rank adapter, which scores each clause in its message."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.bert import in_eight_bits
from hardwon.embedding.downloads import EIGHT_BIT, FULL_PRECISION, MINILM
from hardwon.embedding.sessions import Session, load_tokenizer, loaded_once
from hardwon.feedback.clauses import Clause

Tag = Literal["none", "rule", "maybe", "fact", "forget", "demand"]
Verdict = Literal["none", "fix", "praise"]
Scores = NDArray[np.float32]

TAGS: tuple[Tag, ...] = get_args(Tag)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
SUBJECTS = ("formatting", "language", "tone", "structure", "conduct", "code", "general")
ADAPTER = Path(__file__).with_name("reader.npz")
START, END = 101, 102
"""The tokens around a text."""
WINDOW = 128
"""Tokens read at once."""
_MOST_WINDOWS = 64
"""Of a longer message, the start and the end are read. The middle of such a text is pasted."""


@dataclass(frozen=True, slots=True)
class Scored:
    """Logits, with a row for each clause that was read."""

    clauses: Sequence[Clause]
    tags: Scores
    subjects: Scores
    joins: Scores
    """That a clause goes on from the one before, as part of one rule or fact."""
    verdicts: Scores
    """With a row for the start of the message and, if it is long, one for its end."""


class Tokens:
    def __init__(self) -> None:
        self._tokenizer = load_tokenizer(MINILM.file("tokenizer.json"))

    def windows(self, clauses: Sequence[Clause]) -> Iterator[list[tuple[Clause, list[int]]]]:
        window: list[tuple[Clause, list[int]]] = []
        size = 0
        for clause in clauses:
            ids = self._tokenizer.encode(clause.seen, add_special_tokens=False, encode_special_tokens=True).ids[:WINDOW]
            if size + len(ids) > WINDOW:
                yield window
                window, size = [], 0
            if ids:
                window.append((clause, ids))
                size += len(ids)
        if window:
            yield window


class _Network:
    def __init__(self) -> None:
        self._tokens, graph = Tokens(), MINILM.file(EIGHT_BIT, FULL_PRECISION)
        with np.load(ADAPTER) as stored:
            self._parts = {name: stored[name].astype(np.float32) for name in stored if name.startswith("head ")}
            self._session = Session(graph, dict(_adapted(graph, stored)))

    def score(self, clauses: Sequence[Clause]) -> Scored | None:
        windows = list(self._tokens.windows(clauses))
        if not windows:
            return None
        del windows[_MOST_WINDOWS // 2 : max(_MOST_WINDOWS // 2, len(windows) - _MOST_WINDOWS // 2)]
        states = [self._states([ids for _, ids in window]) for window in windows]
        logits = self._head("clause", np.concatenate([of_clauses for of_clauses, _ in states]))
        return Scored(
            clauses=[clause for window in windows for clause, _ in window],
            tags=logits[:, : len(TAGS)],
            subjects=logits[:, len(TAGS) : -1],
            joins=logits[:, -1],
            verdicts=self._head("verdict", np.stack([whole for _, whole in states[:1] + states[1:][-1:]])),
        )

    def _states(self, clauses: Sequence[list[int]]) -> tuple[Scores, Scores]:
        """For each clause, the mean of its tokens beside its first token; and the mean of the window."""
        ids = np.array([[START, *(id for clause in clauses for id in clause), END]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        hidden = self._session.run(feed)[0][0]
        lengths = [len(clause) for clause in clauses]
        starts = list(accumulate(lengths[:-1], initial=1))
        means = np.add.reduceat(hidden[:-1], starts) / np.array(lengths, np.float32)[:, None]
        return np.hstack([means, hidden[starts]]), hidden.mean(axis=0)

    def _head(self, name: str, states: Scores) -> Scores:
        logits: Scores = states @ self._parts[f"head {name}"] + self._parts[f"head {name} bias"]
        return logits


def _adapted(graph: Path, adapter: Mapping[str, NDArray[Any]]) -> Iterator[tuple[str, NDArray[Any]]]:
    """The weights that the adapter changes. It says where each lies in the file, which saves parsing the graph."""
    data = np.asarray(np.memmap(graph, mode="r"))
    if len(data) not in (adapter["size"], adapter["size in 8 bits"]):
        raise ValueError(f"{graph} is not the file of revision {MINILM.revision}")
    places = zip(
        adapter["names"].tolist(), adapter["offsets"].tolist(), adapter["offsets in 8 bits"].tolist(), strict=True
    )
    is_full = len(data) == adapter["size"]
    for name, offset, (of_codes, of_scales) in places:
        weight = adapter[f"down {name}"].astype(np.float32) @ adapter[f"up {name}"].astype(np.float32)
        if is_full:
            yield name, weight + np.frombuffer(data, "<f4", weight.size, offset).reshape(weight.shape)
        else:
            codes = np.frombuffer(data, np.int8, weight.size, of_codes).reshape(weight.shape)
            weight += codes * np.frombuffer(data, "<f4", weight.shape[1], of_scales)
            yield from zip((f"{name}_quantized", f"{name}_scale"), in_eight_bits(weight), strict=True)


_network = loaded_once(_Network)


def score(clauses: Sequence[Clause]) -> Scored | None:
    """None if there is nothing to read."""
    return _network().score(clauses) if clauses else None
