"""Past episodes as precedents for a task: the suggestion, and similar successes and failures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from hardwon.learning.experience import Experience, Past, recollect
from hardwon.recall.embedder import Vectors
from hardwon.records.briefing import Example, Suggestion
from hardwon.records.episodes import EpisodeRecord, succeeded

_SIMILAR = 0.35
_NEAREST = 4
_PRECEDENTS = 3
_EXAMPLE_BYTES = 400


class Precedents:
    """The judged episodes of one scope."""

    def __init__(self, encode: Callable[[Sequence[str]], Vectors]) -> None:
        self.experience = Experience(encode)
        self.examples: dict[str, Example] = {}
        self._text_bytes = 0

    def put(self, judged: Sequence[Any], vectors: Sequence[Vectors], *, reader: str | None) -> None:
        """Take rows of `store.episodes.judged_since`. Of another user's, only those shared as examples can be shown."""
        past = []
        for row, vector in zip(judged, vectors, strict=True):
            shown = row.user == reader or row.share == "example"
            if shown:
                self.examples[row.id] = _example(row, row.expected, row.success, row.score)
                self._text_bytes += len(row.reply or "")
            answer = row.expected or (row.reply if row.success else None)
            past.append(Past(id=row.id, task=row.task, vector=vector, answer=answer or None, visible=shown))
        self.experience.put(past)

    def remove(self, ids: Sequence[str]) -> None:
        self.experience.remove(ids)
        for id in ids:
            self.examples.pop(id, None)

    def __len__(self) -> int:
        return len(self.experience)

    @property
    def nbytes(self) -> int:
        return self.experience.nbytes + self._text_bytes + _EXAMPLE_BYTES * len(self.examples)


def recall_precedents(
    scopes: Sequence[Precedents], task: str, vector: Vectors
) -> tuple[Suggestion | None, list[Example]]:
    """Take the shared scope and perhaps a user's own. The examples come nearest first."""
    shared, own = scopes[0], scopes[1] if len(scopes) > 1 else None
    found = recollect(task, vector, shared.experience, own.experience if own else None)
    nearest = [
        ((own and own.examples.get(id)) or shared.examples[id], similarity)
        for id, similarity in dict(found.nearest).items()
    ]
    examples = _rated(_contrasting([pair for pair in nearest if pair[1] >= _SIMILAR]))
    if found.answer is None:
        return None, examples
    agreeing = [pair for pair in nearest if (pair[0].expected or (pair[0].success and pair[0].reply)) == found.answer]
    precedents = tuple(_rated(agreeing[:_PRECEDENTS]))
    return Suggestion(answer=found.answer, confidence=found.confidence, examples=precedents), examples


def example_of(episode: EpisodeRecord, similarity: float) -> Example:
    outcome = episode.outcome
    judged = (outcome.expected, outcome.success, outcome.score) if outcome else (None, None, None)
    return replace(_example(episode, *judged), similarity=similarity)


def _example(episode: Any, expected: str | None, success: bool | None, score: float | None) -> Example:
    value = next((value for value in (success, score, episode.rating) if value is not None), None)
    return Example(
        id=episode.id,
        task=episode.task,
        reply=episode.reply,
        expected=expected,
        success=succeeded(value),
        liked=(episode.rating or 0) > 0.5 and success is not False,
        similarity=0.0,
        at=episode.at,
    )


def _contrasting(similar: Sequence[tuple[Example, float]]) -> list[tuple[Example, float]]:
    """The nearest few distinct ones, with a success and a failure among them where there are such."""
    distinct: dict[str, tuple[Example, float]] = {}
    # Of several runs of one task, the latest holds its newest right answer.
    for pair in sorted(similar, key=lambda pair: (round(pair[1], 4), pair[0].id), reverse=True):
        if pair[0].success is not None or pair[0].expected:
            distinct.setdefault(pair[0].task, pair)
    ranked = list(distinct.values())
    chosen = ranked[:_NEAREST]
    for wanted in (True, False):
        if all(example.success is not wanted for example, _ in chosen):
            chosen += [pair for pair in ranked if pair[0].success is wanted][:1]
    return chosen


def _rated(pairs: Iterable[tuple[Example, float]]) -> list[Example]:
    return [replace(example, similarity=similarity) for example, similarity in pairs]
