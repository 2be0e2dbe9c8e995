"""A replay whose file is checked first, and whose curve can be read while it runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hardwon.api.agent import Agent
from hardwon.records.episodes import REPLAYED
from hardwon.records.identity import new_id
from hardwon.records.replays import ChatReplay, Point, TableReplay
from hardwon.replay import ReplayOptions, load, run, scores
from hardwon.replay.history import TablePlan


class PlannedReplay:
    def __init__(self, agent: Agent, file: Path, **options: Any) -> None:
        """The options are those of `Agent.replay`. The file is not needed afterwards."""
        self.agent, self._handle = agent.name, agent
        self._plan = load(file, ReplayOptions(**options))
        self._tasks = {it.task for it in self._plan.tasks} if isinstance(self._plan, TablePlan) else set()
        self._guesses: list[scores.Guess] = []
        self._seen = new_id("epi")

    def run(self, progress: Callable[[str, int, int], None]) -> TableReplay | ChatReplay:
        return run(self._handle._env, self._plan, progress=progress)

    def curve(self) -> tuple[Point, ...]:
        """Of the rows that have been learned so far."""
        if not self._tasks:
            return ()
        for episode in self._handle.episodes.list(all_users=True, after=self._seen):
            it, self._seen = episode.record, episode.id
            if REPLAYED in it.metadata and it.task in self._tasks and it.outcome:
                self._guesses.append(scores.Guess(it.task, it.outcome.expected or "", it.suggestion, 0))
        return scores.curve(self._guesses) if self._guesses else ()
