"""Sum up the suggestions that a replay made: the curve, the recurring mistakes, and what needed no person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from hardwon.records.answers import same_answer
from hardwon.records.replays import Mistake, Point, Unattended

PRECISION = 0.95
_FEWEST_UNATTENDED = 20
_MOST_POINTS = 40
_ROWS_PER_POINT = 35
_MOST_MISTAKES = 10


@dataclass(frozen=True, slots=True)
class Guess:
    """What was suggested for a task before its answer was known."""

    task: str
    expected: str
    answer: str | None
    confidence: float

    @property
    def right(self) -> bool:
        return self.answer is not None and same_answer(self.answer, self.expected)


def accuracy(guesses: Sequence[Guess]) -> float:
    return sum(guess.right for guess in guesses) / len(guesses)


def curve(guesses: Sequence[Guess]) -> tuple[Point, ...]:
    """Accuracy over runs of rows. They start short, where learning is quick, and lengthen to steady the line."""
    total = len(guesses)
    points = min(max(total // _ROWS_PER_POINT, min(total, 4)), _MOST_POINTS)
    ends = {round(total * (step / points) * (0.3 + 0.7 * step / points)) for step in range(points + 1)}
    return tuple(Point(end, accuracy(guesses[start:end])) for start, end in pairwise(sorted(ends)))


def recurring_mistakes(guesses: Sequence[Guess]) -> tuple[Mistake, ...]:
    """The commonest confusions, each with its latest task."""
    wrong = [(guess.expected, guess.answer, guess.task) for guess in guesses if guess.answer and not guess.right]
    latest = {(expected, answer): task for expected, answer, task in wrong}
    counts = Counter((expected, answer) for expected, answer, _ in wrong)
    return tuple(
        Mistake(expected=pair[0], suggested=pair[1], count=count, example=latest[pair])
        for pair, count in counts.most_common(_MOST_MISTAKES)
        if count > 1
    )


def unattended(guesses: Sequence[Guess]) -> Unattended:
    """The lowest confidence at and above which the suggestions were right often enough, seen in hindsight."""
    surest_first = sorted((guess for guess in guesses if guess.answer is not None), key=lambda it: -it.confidence)
    best = Unattended(share=0.0, confidence=None, precision=None)
    taken = right = 0
    for confidence, tied in groupby(surest_first, lambda guess: guess.confidence):
        for guess in tied:
            taken, right = taken + 1, right + guess.right
        if taken >= _FEWEST_UNATTENDED and right / taken >= PRECISION:
            best = Unattended(share=taken / len(guesses), confidence=confidence, precision=right / taken)
    return best
