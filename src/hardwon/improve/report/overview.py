"""The report's main figures, quickly enough for a page that is opened often. Nothing is kept, and nothing is stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from hardwon.agent_env import AgentEnv
from hardwon.improve.report.capabilities import LEARNING, capabilities_of, trend_runs
from hardwon.improve.report.ledger import Ledger
from hardwon.improve.report.making import repetitions_of
from hardwon.improve.report.recent import Recent, recent
from hardwon.improve.report.results import all_results
from hardwon.improve.report.trends import Trend, curve_of, place_of, span_of, trend_of
from hardwon.records.lessons import Change
from hardwon.records.overview import MAX_MARKED, Curve, Span
from hardwon.records.reports import Capability, Repetition
from hardwon.store.queries import surveys
from hardwon.store.tables import lessons

_MAX_REPEATED = 8
_MAX_CAPABILITIES = 12
_IN_EFFECT = ("added", "replaced", "retired", "saved", "approved", "promoted", "rolled back", "undone")
"""The changes that alter what the agent is told."""


@dataclass(frozen=True, slots=True)
class MarkedChange:
    change: Change
    lesson: str | None
    """The lesson's text. None for a change to a workflow."""


@dataclass(frozen=True, slots=True)
class Mark:
    """Changes that were made between the same two results."""

    place: float
    changes: tuple[MarkedChange, ...]


@dataclass(frozen=True, slots=True)
class CapabilityTrend:
    capability: Capability
    runs: tuple[Span, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Overview:
    trend: Trend | None
    success: Curve
    satisfaction: Curve
    marks: tuple[Mark, ...]
    recent: Recent
    """The episodes that the figures below cover. Those above cover all."""
    cost: Curve
    capabilities: tuple[CapabilityTrend, ...]
    repeated: tuple[Repetition, ...]
    repeaters: Mapping[str, Sequence[str]]
    """The users who repeated each lesson."""
    with_repeats: int
    """How many episodes drew a correction that had been given before."""


def make_overview(env: AgentEnv, *, user: str | None = None) -> Overview:
    """On every user's episodes or, with `user`, on that user's alone."""
    with all_results(env, user) as held:
        results = held.ledger()
        success, satisfaction = curve_of(results, "success"), curve_of(results, "satisfaction")
        trend, marks = trend_of(results), _marks(env, user, results, success)
    latest = recent(env, user)
    ledger, repeats = latest.ledger(), latest.repeats()
    return Overview(
        trend=trend,
        success=success,
        satisfaction=satisfaction,
        marks=marks,
        recent=latest,
        cost=curve_of(ledger, "cost"),
        capabilities=_capabilities(ledger),
        repeated=repetitions_of(env, user, repeats, _MAX_REPEATED),
        repeaters={lesson: sorted({it.user for it in given} - {None}) for lesson, given in repeats.items()},
        with_repeats=len({it.episode for given in repeats.values() for it in given}),
    )


def _marks(env: AgentEnv, user: str | None, results: Ledger, curve: Curve) -> tuple[Mark, ...]:
    scope = env.scope(user)
    with env.database.snapshot() as connection:
        changes = [it for it in surveys.latest_changes(connection, scope, _IN_EFFECT, MAX_MARKED) if not it.is_to_fact]
        places = {it.id: place_of(surveys.time_of_next(connection, scope, it), results.times, curve) for it in changes}
        texts = {it.id: it.text for it in lessons.get_many(connection, scope, {it.subject for it in changes})}
    return tuple(
        Mark(place, tuple(MarkedChange(it, texts.get(it.subject)) for it in found))
        for place, found in groupby(sorted(changes, key=lambda it: places[it.id]), lambda it: places[it.id])
    )


def _capabilities(ledger: Ledger) -> tuple[CapabilityTrend, ...]:
    scored = [it for it in capabilities_of(ledger) if it.score.count and (it.kind, it.name) != ("capability", LEARNING)]
    return tuple(
        CapabilityTrend(it, tuple(span_of(ledger, "success", run) for run in trend_runs(graded)))
        for it in scored[:_MAX_CAPABILITIES]
        for graded in [ledger.recorded("success", ledger.tags[it.kind, it.name])]
    )
