"""Keep the lessons, workflow versions and episodes that mirror the memories of Dakera's and Papr's clients."""

from hardwon.learning.mirrors.dialects import LESSON_TAG
from hardwon.learning.mirrors.following import MARK, UNMIRRORED, follow, withdraw

__all__ = ["LESSON_TAG", "MARK", "UNMIRRORED", "follow", "withdraw"]
