"""Tell whether a new lesson repeats, reverses or narrows the ones in force."""

import re
from collections.abc import Sequence

from hardwon.learning.relations.words import content_stems
from hardwon.recall.embedder import Vectors
from hardwon.records.lessons import Lesson, Relation

__all__ = ["relate"]

_NEGATION = re.compile(r"\b(?:never|not|no|stop|avoid|don'?t)\b", re.IGNORECASE)


def relate(
    new: Lesson, vector: Vectors | None, existing: Sequence[tuple[Lesson, Vectors | None]]
) -> list[tuple[Lesson, Relation]]:
    """Every existing lesson that is not unrelated to the new one, strongest first."""
    subject = content_stems(_NEGATION.sub(" ", new.text))
    forbids = bool(_NEGATION.search(new.text))
    return [
        (old, "repeat" if bool(_NEGATION.search(old.text)) == forbids else "reversal")
        for old, _ in existing
        if subject and old.context == new.context and content_stems(_NEGATION.sub(" ", old.text)) == subject
    ]
