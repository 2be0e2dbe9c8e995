"""Gather the briefings for cases, as the live agent would, writing nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Material, Request, compose, gather
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case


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
        Request(it.task, it.user, it.context, it.metadata, None if it.workflow == unborn else it.workflow, max_tokens)
        for it in cases
    ]
    return [
        Prepared(case, request, gather(env, request, vector))
        for case, request, vector in zip(cases, requests, vectors, strict=True)
    ]
