"""Withhold lessons on probation at random, and confirm or retire them on what the outcomes show.

The test is a bet on the coin. If a lesson makes no difference, the outcome says nothing about whether it was served,
so every bet is fair and the chance that the bettors ever grow their money a hundredfold is at most 1%. That holds
however often one looks, and however the tasks drift.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean, pvariance

from sqlalchemy import Connection

from hardwon.records.effects import Effect, Finding
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.evaluations import Interval
from hardwon.records.identity import Scope
from hardwon.records.lessons import Lesson
from hardwon.store.tables import changes, credits, lessons
from hardwon.store.tables.changes import Edit
from hardwon.store.tables.credits import Credit, HoldoutTest

_PROBATION_CHANCE = 0.5
_STAKES = (0.05, 0.1, 0.2, 0.35, 0.6)
_PROOF = math.log(100)
_FRESH = HoldoutTest(on_harm=(0.0,) * len(_STAKES), on_help=(0.0,) * len(_STAKES))

_ENOUGH = 500
"""Outcomes after which probation ends, unless the bets on harm are ahead."""
_LONGEST = 2_000
_FEWEST_TO_COMPARE = 10
_TIGHTEST_AT = 200


def chance_of_serving(lesson: Lesson) -> float:
    """An operator's rule or a user's stated wish is never withheld."""
    return _PROBATION_CHANCE if lesson.status == "probation" else 1.0


def weigh(connection: Connection, scope: Scope, episode: EpisodeRecord, *, corrected: bool) -> None:
    """Settle the bets on an episode whose credits have just been written, and act on any that is won."""
    for id, chance in {**episode.served.lessons, **episode.served.withheld}.items():
        if chance == 1:
            continue
        standing = credits.holdout_test(connection, scope, id) or _FRESH
        if corrected or episode.value is None:
            # Each bet was sized by the outcomes before it, so a correction plays them all again.
            standing = _after(replace(_FRESH, acted=standing.acted), credits.of_lesson(connection, scope, id))
        else:
            standing = _after(standing, [Credit(episode.id, id in episode.served.lessons, chance, episode.value)])
        credits.save_holdout_test(connection, scope, id, _act(connection, scope, id, standing))


def effect(connection: Connection, scope: Scope, lesson: str) -> Effect:
    return _effect(connection, scope, lesson, credits.holdout_test(connection, scope, lesson))


def _after(standing: HoldoutTest, results: Iterable[Credit]) -> HoldoutTest:
    for result in (it for it in results if it.probability < 1):
        p, usual = result.probability, (standing.total + 0.5) / (standing.outcomes + 1)
        edge = (result.served - p) * (result.value - usual)
        # Each divisor is the most that the bet can lose, so no bettor is ever ruined.
        on_harm = _bet(standing.on_harm, -edge / max((1 - p) * (1 - usual), p * usual))
        on_help = _bet(standing.on_help, edge / max((1 - p) * usual, p * (1 - usual)))
        finding: Finding = (
            "hurts" if _wealth(on_harm) >= _PROOF else "helps" if _wealth(on_help) >= _PROOF else standing.finding
        )
        standing = HoldoutTest(
            on_harm, on_help, standing.outcomes + 1, standing.total + result.value, finding, standing.acted
        )
    return standing


def _bet(wealth: Sequence[float], payoff: float) -> list[float]:
    return [held + math.log1p(stake * payoff) for held, stake in zip(wealth, _STAKES, strict=True)]


def _wealth(logs: Sequence[float]) -> float:
    """The logarithm of the bettors' mean wealth."""
    most = max(logs)
    return most + math.log(sum(math.exp(held - most) for held in logs) / len(logs))


def _act(connection: Connection, scope: Scope, id: str, standing: HoldoutTest) -> HoldoutTest:
    """A lesson is given each status at most once, so an operator's undo sticks."""
    if (due := _due(standing)) is None or due[0] in standing.acted:
        return standing
    status, action, reason = due
    found = lessons.get_many(connection, Scope(scope.tenant, scope.agent, all_users=True), [id])
    if not found or found[0].status != "probation":
        return standing
    measured = _effect(connection, scope, id, standing)
    changes.make(
        connection,
        scope,
        [Edit("lessons", id, "status", "probation", status)],
        action=action,
        subject=id,
        by="inferred",
        user=found[0].user,
        reason=f"{reason} Measured effect: {measured}.",
        evidence={name: getattr(measured, name) for name in ("served", "withheld", "gain", "interval")},
    )
    return replace(standing, acted=[*standing.acted, status])


def _due(standing: HoldoutTest) -> tuple[str, str, str] | None:
    """The status that the evidence calls for, with the action and the reason to log."""
    overruled = "retired" in standing.acted
    if standing.finding == "hurts" and not overruled:
        return "retired", "retired", "Episodes went worse with it than without."
    if standing.finding == "helps":
        return "active", "confirmed", "Episodes went better with it than without."
    if overruled and standing.outcomes >= _ENOUGH:
        return "active", "kept", "An operator brought it back, so it is no longer withheld."
    if standing.outcomes >= (_ENOUGH if _wealth(standing.on_harm) < 0 else _LONGEST):
        return "active", "kept", "A long probation showed no harm, so it is no longer withheld."
    return None


def _effect(connection: Connection, scope: Scope, lesson: str, standing: HoldoutTest | None) -> Effect:
    results = credits.of_lesson(connection, scope, lesson)
    return effect_in(lesson, results, standing, *credits.folded(connection, scope, lesson))


def effect_in(
    lesson: str, results: Sequence[Credit], standing: HoldoutTest | None, pruned: int = 0, pruned_total: float = 0.0
) -> Effect:
    """What these results show, with the number and sum of those whose episodes have been pruned."""
    credited = [it.value for it in results if it.served]
    served = [it.value for it in results if it.served and it.probability < 1]
    withheld = [it.value for it in results if not it.served]
    comparable = min(len(served), len(withheld)) >= _FEWEST_TO_COMPARE
    return Effect(
        lesson=lesson,
        finding=(standing or _FRESH).finding,
        episodes=len(credited) + pruned,
        credit=math.fsum([*credited, pruned_total]) / (len(credited) + pruned) if credited or pruned else None,
        served=len(served),
        withheld=len(withheld),
        with_lesson=fmean(served) if served else None,
        without_lesson=fmean(withheld) if withheld else None,
        gain=fmean(served) - fmean(withheld) if comparable else None,
        interval=_interval(served, withheld) if comparable else None,
    )


def _interval(served: Sequence[float], withheld: Sequence[float]) -> Interval:
    """A 95% interval that allows for being looked at after every episode: Robbins's normal mixture."""
    # One made-up success and one failure a side keep a run of equal results from passing for certainty.
    error = math.sqrt(sum(pvariance([*side, 0.0, 1.0]) / len(side) for side in (served, withheld)))
    spread = 8 * (len(served) + len(withheld)) / _TIGHTEST_AT
    reach = error * math.sqrt((1 + 1 / spread) * math.log((1 + spread) / 0.05**2))
    gain = fmean(served) - fmean(withheld)
    return max(-1.0, gain - reach), min(1.0, gain + reach)
