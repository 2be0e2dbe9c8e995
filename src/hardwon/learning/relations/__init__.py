"""Tell whether a new lesson repeats, reverses or narrows the ones in force."""

from hardwon.learning.relations.judge import relate
from hardwon.learning.relations.revisiting import departs_once, revisits

__all__ = ["departs_once", "relate", "revisits"]
