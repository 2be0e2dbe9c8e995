"""Learn from history, through the same code as live tasks: a table of right answers, or a chat log."""

from hardwon.replay.options import Progress, ReplayOptions
from hardwon.replay.plans import load, replay, run

__all__ = ["Progress", "ReplayOptions", "load", "replay", "run"]
