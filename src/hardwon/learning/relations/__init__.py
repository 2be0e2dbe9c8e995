"""Tell whether a new lesson repeats, reverses or narrows the ones in force."""

from hardwon.learning.relations.judge import relate

__all__ = ["relate"]
