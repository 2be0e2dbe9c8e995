"""One episode as a case, for a person to complete."""

import json

from hardwon.api.agent import Agent
from hardwon.evals.case_files import as_written
from hardwon.improve import casemaking
from hardwon.records.cases import Case
from hardwon.records.episodes import EpisodeRecord


def bare_case(agent: Agent, episode: EpisodeRecord, step: int | None) -> Case:
    return casemaking.case_of(agent._env, episode, step)


def as_line(case: Case) -> str:
    return json.dumps(as_written(case), ensure_ascii=False) + "\n"
