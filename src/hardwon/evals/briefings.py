"""Gather the briefings for cases, as the live agent would, writing nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Material, Request, compose, gather
from hardwon.evals.cases import source_tasks, task_key
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.store.queries import surveys
from hardwon.suggestion.precedents import HeldOut


@dataclass(frozen=True, slots=True)
class Prepared:
    """A case with all that the agent knows about its task."""

    case: Case
    request: Request
    material: Material

    def briefing(self, material: Material | None = None) -> Briefing:
        return compose(self.request, material or self.material)[0]


def prepare(env: AgentEnv, cases: Sequence[Case], *, max_tokens: int, unborn: str | None = None) -> list[Prepared]:
    """Cases may name the workflow `unborn`, although it has no live version yet."""
    tasks = [case.task for case in cases]
    vectors = [None] * len(cases) if env.encoder is None or not tasks else list(env.encoder.encode(tasks))
    requests = [
        Request(it.task, it.user, it.context, it.shown, None if it.workflow == unborn else it.workflow, max_tokens)
        for it in cases
    ]
    held_out = _held_out(env, cases)
    return [
        Prepared(case, request, gather(env, request, vector, held_out=held_out if _sources(case) else None))
        for case, request, vector in zip(cases, requests, vectors, strict=True)
    ]


def _sources(case: Case) -> Sequence[str]:
    """A case that the dashboard makes goes by its episode's id."""
    return case.source or ([case.id] if case.id and case.id.startswith("epi_") else ())


def _held_out(env: AgentEnv, cases: Sequence[Case]) -> HeldOut | None:
    """Also by their tasks, since the same history replayed into another database has other ids."""
    if not (made := [case for case in cases if _sources(case)]):
        return None
    tasks = {key for case in made for key in source_tasks(case)}
    found = env.paged(lambda connection, after: surveys.measures(connection, env.scope(), after))
    return HeldOut(
        {id for case in made for id in _sources(case)} | {it.id for it in found if task_key(it.task) in tasks}
    )
