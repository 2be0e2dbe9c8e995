"""Read a user's message as feedback, with a small learned classifier and no language model."""

from hardwon.learning.reading.cues import announces_rule
from hardwon.learning.reading.reader import borderline_rule, describe_rule, read_message

__all__ = ["announces_rule", "borderline_rule", "describe_rule", "read_message"]
