"""Weigh each sign of trouble against failure, allowing for how many are weighed, and put the worst first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hardwon.evals.cases import digest
from hardwon.evals.statistics import gap_interval, student_tail, wilson
from hardwon.improve.diagnosis.runs import Run, Sign
from hardwon.improve.diagnosis.sightings import Sighting, sightings
from hardwon.improve.diagnosis.wording import lesson_for, title_of
from hardwon.improve.themes.associations import score_test
from hardwon.improve.themes.observations import number_tasks
from hardwon.records.diagnosis import Diagnosis, Finding, Occurrence
from hardwon.records.themes import MAX_CITED

_LEVEL = 0.025
"""One-sided. The report's other claims, on tool steps, leave as much again."""
_MAX_LISTED = 30
_ENOUGH_USERS = 3
_RARE = 0.1
_ONLY_SUSPECT = ("missing_step", "empty_result")
"""These may be quite in order, which an error or a loop never is."""


def diagnose(runs: Sequence[Run]) -> Diagnosis:
    diagnosis = weigh(runs, sightings(runs))
    return replace(diagnosis, findings=diagnosis.findings[:_MAX_LISTED])


def weigh(runs: Sequence[Run], seen: Mapping[Sign, Sighting]) -> Diagnosis:
    tasks = number_tasks(runs)
    judged = np.array([run.went_badly is not None for run in runs], np.bool_)
    bad = np.array([bool(run.went_badly) for run in runs], np.bool_)
    weighed = [(_finding(sign, it, runs, tasks, judged, bad), it) for sign, it in seen.items()]
    comparisons = sum(finding.p_value is not None for finding, _ in weighed)
    findings = [_corrected(it, comparisons) for it, sighting in weighed if _is_worth_a_look(it, sighting)]
    return Diagnosis(
        count=len(runs),
        judged=int(judged.sum()),
        went_badly=int(bad.sum()),
        comparisons=comparisons,
        findings=tuple(sorted(findings, key=_rank)),
    )


def is_sure(finding: Finding) -> bool:
    """An error, a loop, or whatever else is shown to matter."""
    return finding.linked or finding.kind in ("error", "loop")


def id_of(sign: Sign) -> str:
    return f"fnd_{digest(*sign)[:12]}"


def _finding(
    sign: Sign,
    sighting: Sighting,
    runs: Sequence[Run],
    tasks: NDArray[np.intp],
    judged: NDArray[np.bool_],
    bad: NDArray[np.bool_],
) -> Finding:
    positions = list(sighting.steps)
    has = np.zeros(len(runs), np.bool_)
    has[positions] = True
    compared = judged if sighting.among is None else judged & np.isin(np.arange(len(runs)), sighting.among)
    sides = compared & has, compared & ~has
    rate, rate_of_others = (float(bad[side].mean()) if side.any() else None for side in sides)
    interval = p_value = None
    if rate is not None and rate_of_others is not None:
        own, others = (int(np.count_nonzero(np.bincount(tasks[side]))) for side in sides)
        interval = gap_interval(rate, wilson(rate * own, own), rate_of_others, wilson(rate_of_others * others, others))
        if (z := score_test(has[compared], bad[compared], tasks[compared])) is not None:
            tail = student_tail(abs(z), len(np.unique(tasks[compared])) - 2)
            p_value = tail if z > 0 else 1 - tail
    # An error can hold a user's details, which must not reach a lesson for everyone.
    users = {runs[at].user for at in positions}
    worst_first = sorted(positions, key=lambda at: (not bad[at], at))
    return Finding(
        id=id_of(sign),
        kind=sign.kind,
        tool=sign.tool,
        title=title_of(sign),
        count=len(positions),
        tasks=len(np.unique(tasks[positions])),
        judged=int(sides[0].sum()),
        went_badly=int(bad[positions].sum()),
        rate=rate,
        others=int(sides[1].sum()),
        rate_of_others=rate_of_others,
        interval=interval,
        p_value=p_value,
        linked=False,
        examples=tuple(Occurrence(id, sighting.steps[at]) for at in worst_first if (id := runs[at].id))[:MAX_CITED],
        lesson=lesson_for(sign, quote=None in users or len(users) >= _ENOUGH_USERS),
    )


def _corrected(finding: Finding, comparisons: int) -> Finding:
    """By Bonferroni's rule."""
    if finding.p_value is None:
        return finding
    p_value = min(1.0, finding.p_value * comparisons)
    return replace(finding, p_value=p_value, linked=p_value <= _LEVEL)


def _is_worth_a_look(finding: Finding, sighting: Sighting) -> bool:
    if finding.kind not in _ONLY_SUSPECT:
        return True
    if finding.rate is not None and finding.rate_of_others is not None:
        return finding.tasks > 1 and finding.rate > finding.rate_of_others
    return sighting.among is not None and finding.count <= _RARE * len(sighting.among)


def _rank(finding: Finding) -> tuple[bool, bool, float, int, str]:
    """Within each sort, by the failures beyond those that the other episodes would have had."""
    excess = finding.went_badly - finding.judged * (finding.rate_of_others or 0)
    suspect = finding.kind in _ONLY_SUSPECT and not finding.linked
    return not finding.linked, suspect, -max(0.0, excess), -finding.count, finding.title
