"""Coding projects, for the dashboard. Each is an agent that is named by its folder."""

from collections import Counter
from dataclasses import dataclass

from hardwon.api.agent import Agent
from hardwon.calls import is_enforced
from hardwon.improve.report.recent import Recent, recent
from hardwon.records.lessons import Lesson
from hardwon.records.listings import StoppedCall
from hardwon.store.queries.listings import episodes


@dataclass(frozen=True, slots=True)
class Project:
    name: str
    rules: list[Lesson]
    """The lasting ones: its own, then those for everywhere."""
    shared: set[str]
    """The ids of the latter."""
    enforced: set[str]
    recent: Recent
    stopped: list[StoppedCall]
    """In the recent episodes, latest first."""

    @property
    def stopped_by(self) -> Counter[str]:
        return Counter(id for call in self.stopped for id in call.lessons)


def project_of(agent: Agent, everywhere: Agent | None) -> Project:
    shared = everywhere.lessons.list() if everywhere and everywhere.name != agent.name else []
    rules, latest = [*agent.lessons.list(), *shared], recent(agent._env, None)
    with agent._env.database.read() as connection:
        stopped = episodes.stopped_calls(connection, agent._env.scope(), latest.first) if latest.first else []
    enforced = {it.id for it in rules if is_enforced(it)}
    return Project(agent.name, rules, {it.id for it in shared}, enforced, latest, stopped)
