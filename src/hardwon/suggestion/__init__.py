"""Learn, with no model, which answer a task is likely to have, and how likely.

Nothing is trained ahead. Each task is settled by a small regression on the past tasks nearest to it (`vote`), and the
confidence comes from how that method did on the latest tasks (`calibration`). So everything is a function of the items
held and their order: a new item counts at once, a removed one leaves no trace, and a restart changes nothing.
"""

from hardwon.suggestion.answering import Suggested, suggest
from hardwon.suggestion.experience import Experience
from hardwon.suggestion.meanings import Meanings

__all__ = ["Experience", "Meanings", "Suggested", "suggest"]
