"""A replay that is previewed first, whose curve can be read while it runs, and that can be taken back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hardwon.admin.uploads import uploading
from hardwon.api.agent import Agent
from hardwon.records.episodes import REPLAYED
from hardwon.records.identity import new_id
from hardwon.records.lessons import Change
from hardwon.records.replays import ChatReplay, Point, Preview, TableReplay
from hardwon.replay import ReplayOptions, load, preview, run, scores
from hardwon.replay.history import TablePlan


class PlannedReplay:
    def __init__(self, agent: Agent, file: Path, **options: Any) -> None:
        """The options are those of `Agent.replay`. The file is not needed afterwards."""
        self.agent, self._handle, self._name = agent.name, agent, file.name
        self.change: Change | None = None
        """Once it has run and added anything: the change that `Agent.undo` takes it back by."""
        self._plan = load(file, ReplayOptions(**options))
        self._tasks = {it.task for it in self._plan.tasks} if isinstance(self._plan, TablePlan) else set()
        self._guesses: list[scores.Guess] = []
        self._seen = new_id("epi")

    @property
    def columns(self) -> Mapping[str, str]:
        return self._plan.columns if isinstance(self._plan, TablePlan) else {}

    def preview(self) -> Preview:
        return preview(self._plan)

    def run(self, progress: Callable[[str, int, int], None]) -> TableReplay | ChatReplay:
        with uploading(self._handle._env, self._name) as upload:
            result = run(upload.env, self._plan, progress=progress)
        self.change = upload.change
        return result

    def curve(self) -> tuple[Point, ...]:
        """Of the rows that have been learned so far."""
        if not self._tasks:
            return ()
        for episode in self._handle.episodes.list(all_users=True, after=self._seen):
            it, self._seen = episode.record, episode.id
            if REPLAYED in it.metadata and it.task in self._tasks and it.outcome:
                self._guesses.append(scores.Guess(it.task, it.outcome.expected or "", it.suggestion, 0))
        return scores.curve(self._guesses) if self._guesses else ()
