"""Candidates, and the pair of briefings that sets one against the agent as it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Material
from hardwon.evals.briefings import Prepared
from hardwon.lessons import precedence
from hardwon.lessons.relating import relate
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.records.errors import NotFoundError
from hardwon.records.lessons import Lesson
from hardwon.records.workflows import Workflow, live_version
from hardwon.store.tables import lessons, workflows

Candidate = Lesson | Workflow


@dataclass(frozen=True, slots=True)
class Arms:
    case: Case
    before: Briefing
    after: Briefing
    forced: bool
    """The live agent is known not to recall the candidate for this task."""


def stored(connection: Connection, env: AgentEnv, candidate: Candidate) -> Candidate:
    """The candidate as it is now."""
    if isinstance(candidate, Lesson):
        return lessons.get(connection, env.scope(candidate.user), candidate.id)
    for version in workflows.versions(connection, env.scope(), candidate.name):
        if version.id == candidate.id:
            return version
    raise NotFoundError(f"This agent has no workflow version {candidate.id!r}. Propose it to this agent first.")


def staleness(connection: Connection, env: AgentEnv, candidate: Candidate) -> str | None:
    """Why a stored candidate can no longer be promoted, if it cannot."""
    if candidate.review and candidate.status != "probation":
        return "It is under review, so only an operator can put it in force."
    if isinstance(candidate, Lesson):
        return None if candidate.status in ("pending", "probation") else f"The lesson is already {candidate.status}."
    if candidate.status in ("live", "replaced"):
        return f"Version {candidate.version} is already {candidate.status}."
    live = live_version(workflows.versions(connection, env.scope(), candidate.name))
    if (live.version if live else None) != candidate.parent:
        return f"The live version has changed since version {candidate.version} was written. Propose it again."
    return None


def arms_of(env: AgentEnv, candidate: Candidate, prepared: Sequence[Prepared]) -> list[Arms]:
    """For the cases that the candidate reaches. On the rest both arms are alike, and a difference would be noise."""
    if isinstance(candidate, Workflow):
        with env.database.read() as connection:
            live = live_version(workflows.versions(connection, env.scope(), candidate.name))
        pairs = [
            (it, replace(it.material, workflow=live or it.material.workflow), replace(it.material, workflow=candidate))
            for it in prepared
            if it.case.workflow in (None, candidate.name)
        ]
    else:
        clashing = _clashing(env, candidate, prepared)
        pairs = [
            (it, _without(it.material, {candidate.id}), _with(it.material, candidate, clashing))
            for it in prepared
            if _applies(candidate, it, clashing)
        ]
    arms = [
        Arms(it.case, it.briefing(before), it.briefing(after), _forced(candidate, it)) for it, before, after in pairs
    ]
    return [it for it in arms if candidate in (it.after.workflow, *it.after.lessons)]


def _forced(candidate: Candidate, prepared: Prepared) -> bool:
    """Known only of what is already in the running: a lesson on probation, or a workflow that has a live version."""
    material = prepared.material
    if isinstance(candidate, Lesson):
        return candidate.status == "probation" and all(it.id != candidate.id for it in material.lessons)
    return candidate.parent is not None and (material.workflow is None or material.workflow.name != candidate.name)


def _clashing(env: AgentEnv, candidate: Lesson, prepared: Sequence[Prepared]) -> set[str]:
    """The served lessons that a candidate repeats or reverses. One in force was reconciled with them already."""
    served = {lesson.id: lesson for it in prepared for lesson in it.material.lessons}
    if candidate.status == "probation" or not served:
        return set()
    related = relate(candidate, env.embed(candidate.text), [(it, env.embed(it.text)) for it in served.values()])
    return {lesson.id for lesson, relation in related if relation in ("repeat", "reversal")}


def _applies(candidate: Lesson, prepared: Prepared, clashing: set[str]) -> bool:
    case, material = prepared.case, prepared.material
    elsewhere = candidate.context and case.context and candidate.context.casefold() != case.context.casefold()
    overruled = any(omission.id == candidate.id for omission in material.passed_over) or any(
        lesson.id in clashing and precedence.rank(lesson) > precedence.rank(candidate) for lesson in material.lessons
    )
    return candidate.user in (None, case.user) and not elsewhere and not overruled


def _without(material: Material, ids: set[str]) -> Material:
    return replace(material, lessons=[lesson for lesson in material.lessons if lesson.id not in ids])


def _with(material: Material, candidate: Lesson, clashing: set[str]) -> Material:
    """It goes where the newest lesson would: after the operator's rules."""
    others = _without(material, {candidate.id, *clashing}).lessons
    place = next((at for at, lesson in enumerate(others) if lesson.origin != "operator"), len(others))
    return replace(material, lessons=[*others[:place], candidate, *others[place:]])
