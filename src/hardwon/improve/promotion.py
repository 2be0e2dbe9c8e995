"""Carry out a verdict. The change and the record of its trial are one transaction, so neither exists alone."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from hardwon.agent_env import AgentEnv
from hardwon.improve.candidates import Candidate, staleness, stored
from hardwon.lessons.revision import Draft, Revision, revising
from hardwon.records import inputs
from hardwon.records.lessons import Change, Lesson
from hardwon.records.trials import Verdict
from hardwon.records.workflows import Workflow
from hardwon.store.tables import paid_runs, trials
from hardwon.workflows.versions import amend, make_live


@dataclass(frozen=True, slots=True)
class Terms:
    approval: bool = False
    """A candidate that passes is left pending, for a person to approve."""
    final: bool = False
    """A lesson that fails is retired, even if it did no harm."""

    def __post_init__(self) -> None:
        inputs.flag(self.approval, "approval")


def conclude(env: AgentEnv, candidate: Candidate, verdict: Verdict, terms: Terms, tasks: Collection[str]) -> Verdict:
    admitting = isinstance(candidate, Lesson) and verdict.promoted
    drafts = [Draft(candidate, env.embed(candidate.text))] if isinstance(candidate, Lesson) and admitting else []
    scope, id = env.scope(all_users=True), verdict.id or ""
    with revising(env, verdict.user, drafts) as revision:
        connection = revision.connection
        trials.lock(connection, scope)
        unerased = {None, *paid_runs.users(connection, scope, id)}
        paid_runs.forget(connection, scope, id)
        if (recorded := trials.get(connection, scope, id)).decision != "unfinished":
            # Another process ran the same trial, and finished first.
            return recorded
        candidate = stored(connection, env, candidate)
        if verdict.decision == "crashed":
            trials.count_use(connection, scope, tasks, by=-1)
        elif stale := staleness(connection, env, candidate):
            verdict = replace(verdict, decision="stale", reason=stale)
        elif isinstance(candidate, Workflow):
            verdict = _for_workflow(revision, candidate, verdict, terms)
        else:
            verdict = _for_lesson(revision, Draft(candidate, drafts[0].vector if drafts else None), verdict, terms)
        kept = tuple(case for case in verdict.cases if case.user in unerased)
        trials.finish(connection, scope, replace(verdict, cases=kept))
    return verdict


def _for_workflow(revision: Revision, workflow: Workflow, verdict: Verdict, terms: Terms) -> Verdict:
    where = revision.connection, revision.env, workflow
    if not verdict.promoted:
        return _changed(verdict, amend(*where, {"status": "rejected"}, action="rejected", **_grounds(verdict)))
    if terms.approval:
        return _held(_changed(verdict, amend(*where, {"status": "pending"}, action="passed", **_grounds(verdict))))
    change = make_live(*where, over=workflow.parent, action="promoted", watched=True, **_grounds(verdict))
    return _changed(verdict, change)


def _for_lesson(revision: Revision, draft: Draft, verdict: Verdict, terms: Terms) -> Verdict:
    lesson = draft.lesson
    if verdict.promoted and lesson.status == "probation":
        return _changed(verdict, revision.change(lesson, {}, action="passed", **_grounds(verdict)))
    if verdict.promoted and terms.approval:
        return _held(_changed(verdict, revision.change(lesson, {}, action="passed", **_grounds(verdict))))
    if verdict.promoted:
        if change := revision.admit(draft, **_grounds(verdict)).change:
            return _changed(verdict, change)
        verdict = replace(verdict, decision="rejected", reason="It would override an operator's rule or a user's wish.")
    # A trial that shows no gain has not shown that there is none, and a retired lesson cannot be proposed again.
    harmful = verdict.interval[1] < 0 or any(case.broken for case in verdict.cases)
    if not (harmful or terms.final):
        return verdict
    return _changed(verdict, revision.change(lesson, {"status": "retired"}, action="retired", **_grounds(verdict)))


def _grounds(verdict: Verdict) -> dict[str, Any]:
    figures = {name: getattr(verdict, name) for name in ("gain", "interval", "p_value", "level", "cost")}
    return {"by": "inferred", "reason": verdict.reason, "evidence": {"trial": verdict.id, **figures}}


def _changed(verdict: Verdict, change: Change) -> Verdict:
    return replace(verdict, change=change.id)


def _held(verdict: Verdict) -> Verdict:
    return replace(verdict, decision="awaiting_approval", reason=f"{verdict.reason} It waits for a person's approval.")
