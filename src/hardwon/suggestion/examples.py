"""Past episodes as precedents for a task: the suggestion, and similar successes and failures."""

from collections.abc import Sequence
from datetime import UTC
from itertools import islice

from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import hashed_words
from hardwon.records.answers import same_answer, without_reasoning
from hardwon.records.briefing import Example, Suggestion
from hardwon.records.episodes import EpisodeRecord, success_of
from hardwon.records.secrets import mask
from hardwon.store.queries.judged import Judged
from hardwon.suggestion import Experience, suggest

_SIMILAR = 0.35
_NEAREST = 4
_PRECEDENTS = 3


def recall_precedents(
    scopes: Sequence[Experience], task: str, vector: Vectors | None
) -> tuple[Suggestion | None, list[Example]]:
    """Take the shared scope and perhaps a user's own. The examples come nearest first."""
    vector = hashed_words([task])[0] if vector is None else vector
    found = suggest(task, vector, *scopes)
    # An episode that its user shared is in both scopes.
    nearest = list({pair[0].id: pair for pair in found.nearest}.values())
    examples = [_example(*pair) for pair in _contrasting([pair for pair in nearest if pair[1] >= _SIMILAR])]
    if found.answer is None:
        return None, examples
    agreeing = islice((pair for pair in nearest if same_answer(pair[0].answer or "", found.answer)), _PRECEDENTS)
    precedents = tuple(_example(*pair) for pair in agreeing)
    return Suggestion(answer=found.answer, confidence=found.confidence, examples=precedents), examples


def example_of(episode: EpisodeRecord, similarity: float) -> Example:
    return _example(Judged.of(episode, reader=episode.user), similarity)


def _example(episode: Judged, similarity: float) -> Example:
    return Example(
        id=episode.id,
        # An earlier release stored them as they were said.
        task=mask(episode.task),
        reply=episode.reply and mask(without_reasoning(episode.reply)),
        expected=episode.expected and mask(episode.expected),
        success=success_of(episode),
        liked=(episode.rating or 0) > 0.5 and episode.success is not False,
        similarity=similarity,
        at=episode.at.replace(tzinfo=UTC),
    )


def _contrasting(similar: Sequence[tuple[Judged, float]]) -> list[tuple[Judged, float]]:
    """The nearest few distinct ones, with a success and a failure among them where there are such."""
    distinct: dict[str, tuple[Judged, float]] = {}
    # Of several runs of one task, the latest holds its newest right answer.
    for pair in sorted(similar, key=lambda pair: (round(pair[1] * 10_000), pair[0].id), reverse=True):
        if pair[0].expected or success_of(pair[0]) is not None:
            distinct.setdefault(pair[0].task, pair)
    ranked = list(distinct.values())
    chosen = ranked[:_NEAREST]
    for wanted in (True, False):
        if all(success_of(episode) is not wanted for episode, _ in chosen):
            chosen += islice((pair for pair in ranked if success_of(pair[0]) is wanted), 1)
    return chosen
