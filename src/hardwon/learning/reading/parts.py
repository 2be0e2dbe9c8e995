"""A sentence or clause with what the classifier made of it, and the scores that it has to reach."""

from dataclasses import dataclass, replace

from hardwon.learning.reading import wording
from hardwon.learning.reading.classifier import Scores
from hardwon.learning.reading.cues import is_explicit
from hardwon.learning.reading.features import words_of
from hardwon.learning.reading.sentences import Span

BAR = 0.0
"""The log-odds at which a lone sentence is a rule."""
CLAUSE_BAR = -1.5
"""For a command beside a rule, which is likely to be one too."""


@dataclass(frozen=True, slots=True)
class Part:
    span: Span
    text: str
    """What the classifier read, without its lead-in."""
    scores: Scores
    explicit: bool
    """It is likely a rule, and its wording announces one."""
    outlasts_task: bool
    """It speaks of more than one piece of work."""


def part_of(span: Span, seen: str, scores: Scores) -> Part:
    if wording.FROM_NOW_ON.match(seen):
        # The command that follows may sound like a one-off, but needs no more evidence than one beside a rule.
        scores = replace(scores, lasting=scores.lasting + BAR - CLAUSE_BAR)
    explicit = scores.lasting > BAR and is_explicit(words_of(seen))
    return Part(span, wording.stand_alone(seen), scores, explicit, wording.OUTLASTS_TASK.search(seen) is not None)
