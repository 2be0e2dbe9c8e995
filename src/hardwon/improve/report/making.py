"""Make the report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hardwon.agent_env import AgentEnv
from hardwon.briefing.crowding import crowded_out
from hardwon.improve.diagnosis import diagnose, latest_runs
from hardwon.improve.report import archive
from hardwon.improve.report.capabilities import capabilities_of
from hardwon.improve.report.desks import settled_in
from hardwon.improve.report.ledger import Ledger, read_ledger
from hardwon.improve.report.periods import periods_of
from hardwon.improve.report.recent import by_lesson, recent
from hardwon.improve.themes import observe, study
from hardwon.lessons import holdouts
from hardwon.records import inputs
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.reports import LeftOut, LessonEffect, Repetition, Report, RuleCounts, VersionFigures
from hardwon.records.themes import MAX_CITED
from hardwon.store.queries import stopped_calls, surveys
from hardwon.store.tables import lessons, workflows

_MAX_LISTED = 50
_FINDINGS = ("hurts", "helps", "not enough evidence")


def make_report(env: AgentEnv, *, user: str | None = None, keep: bool = True) -> Report:
    """Report on every user's episodes or, with `user`, on that user's alone. It calls no model and no embedder."""
    keep = inputs.flag(keep, "keep")
    ledger = read_ledger(env, user)
    overall = ledger.figures(np.arange(len(ledger.ids)))
    desk = settled_in(recent(env, user))
    report = Report(
        id=None,
        agent=env.agent,
        user=user,
        at=now(),
        episodes=overall.episodes,
        successes=overall.successes,
        overall=overall,
        settled=desk.share if desk else None,
        periods=periods_of(ledger),
        versions=_versions(env, ledger),
        capabilities=capabilities_of(ledger),
        lessons=_effects(env, user),
        repeated=_repetitions(env, user),
        rules=_rule_counts(env, user),
        weak_areas=study(observe(env, user)).findings(),
        diagnosis=diagnose(latest_runs(env, user)),
        left_out=tuple(LeftOut(lesson=it.id, text=it.text) for it in crowded_out(env, user)),
    )
    # An empty one is not worth keeping, and would leave a trace of a mistyped agent or of an erased user.
    if keep and report.episodes:
        report = replace(report, id=new_id("rep"))
        archive.keep(env, report)
    return report


def _versions(env: AgentEnv, ledger: Ledger) -> tuple[VersionFigures, ...]:
    with env.database.read() as connection:
        known = workflows.versions(connection, env.scope())
    return tuple(
        VersionFigures(workflow=it.name, version=it.version, status=it.status, figures=ledger.figures(served))
        for it in known
        for served in [ledger.versions.get((it.name, it.version), np.zeros(0, np.intp))]
        if len(served) or it.status == "live"
    )


def _effects(env: AgentEnv, user: str | None) -> tuple[LessonEffect, ...]:
    """Only inferred lessons are ever withheld, so only theirs can be measured."""
    with env.database.read() as connection:
        found = lessons.with_status(connection, _readable(env, user), ("probation", "active", "replaced", "retired"))
        measured = [
            LessonEffect(
                text=lesson.text,
                status=lesson.status,
                effect=effect,
                episodes=surveys.latest_credited(connection, env.scope(user), lesson.id, MAX_CITED),
            )
            for lesson in found
            if lesson.origin == "inferred"
            for effect in [holdouts.effect(connection, env.scope(), lesson.id)]
            if effect.served or effect.withheld or lesson.status == "probation"
        ]
    return tuple(sorted(measured, key=lambda it: (_FINDINGS.index(it.effect.finding), -it.effect.served))[:_MAX_LISTED])


def _rule_counts(env: AgentEnv, user: str | None) -> tuple[RuleCounts, ...]:
    with env.database.read() as connection:
        held = lessons.with_status(connection, _readable(env, user), ("active",))
        stopped = stopped_calls.by_lesson(connection, _readable(env, user))
    counts = [RuleCounts(lesson=it.id, text=it.text, stopped=stopped[it.id], said_again=it.support - 1) for it in held]
    ranked = sorted((it for it in counts if it.stopped or it.said_again), key=lambda it: (-it.stopped, -it.said_again))
    return tuple(ranked[:_MAX_LISTED])


def _repetitions(env: AgentEnv, user: str | None) -> tuple[Repetition, ...]:
    scope = env.scope(user)
    given = env.paged(lambda connection, after: surveys.reinforcing(connection, scope, after))
    return repetitions_of(env, user, by_lesson(given), _MAX_LISTED)


def repetitions_of(
    env: AgentEnv, user: str | None, repeats: Mapping[str, Sequence[Any]], limit: int
) -> tuple[Repetition, ...]:
    most = sorted(repeats, key=lambda id: (len(repeats[id]), id), reverse=True)[:limit]
    with env.database.read() as connection:
        found = lessons.get_many(connection, _readable(env, user), most)
    return tuple(
        Repetition(
            lesson=lesson.id,
            text=lesson.text,
            repeats=len(repeats[lesson.id]),
            last_at=repeats[lesson.id][-1].at,
            episodes=tuple(dict.fromkeys(given.episode for given in repeats[lesson.id][::-1]))[:MAX_CITED],
        )
        for lesson in found
    )


def _readable(env: AgentEnv, user: str | None) -> Scope:
    return env.scope(user, all_users=user is None)
