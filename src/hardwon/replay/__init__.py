"""Learn from history, through the same code as live tasks: a table of right answers, a chat log, or traces."""

from hardwon.replay.options import Progress, ReplayOptions
from hardwon.replay.plans import load, replay, run
from hardwon.replay.previews import preview

__all__ = ["Progress", "ReplayOptions", "load", "preview", "replay", "run"]
