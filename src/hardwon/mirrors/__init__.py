"""Keep the lessons, workflow versions and episodes that mirror the memories of Dakera's and Papr's clients."""

from hardwon.mirrors.dialects import LESSON_TAG
from hardwon.mirrors.following import MARK, follow, withdraw

__all__ = ["LESSON_TAG", "MARK", "follow", "withdraw"]
