"""Keep the lessons, workflow versions and episodes that are made from the memories of Dakera's and Papr's clients."""

from hardwon.memories.linked.dialects import LESSON_TAG
from hardwon.memories.linked.following import follow, withdraw

__all__ = ["LESSON_TAG", "follow", "withdraw"]
