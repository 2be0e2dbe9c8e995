"""Withhold lessons on probation at random, so that their effect can be measured."""

from hardwon.records.lessons import Lesson

_PROBATION_CHANCE = 0.5


def chance_of_serving(lesson: Lesson) -> float:
    """An operator's rule or a user's stated wish is never withheld."""
    return _PROBATION_CHANCE if lesson.status == "probation" else 1.0
