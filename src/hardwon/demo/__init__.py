"""Fill a database by running the examples, so that there is something real to look at."""

from hardwon.demo.scenes import SCENES, Scene

__all__ = ["SCENES", "Scene"]
