"""Decide whether an evaluation lets a change through."""

from hardwon.evals.evaluation import compare
from hardwon.records import inputs
from hardwon.records.evaluations import Evaluation, GateResult


def gate(
    evaluation: Evaluation, *, baseline: Evaluation | None = None, min_pass_rate: float | None = None
) -> GateResult:
    """Unless told otherwise, every case must pass or, against a baseline, the score must not fall beyond chance."""
    least = float(baseline is None) if min_pass_rate is None else inputs.number(min_pass_rate, "min_pass_rate", high=1)
    comparison = compare(baseline, evaluation) if baseline and evaluation.pass_rate is not None else None
    reasons = []
    if broken := sum(it.protected and not it.passed for it in evaluation.cases):
        reasons.append(f"{broken:,} protected {'case fails' if broken == 1 else 'cases fail'}.")
    if comparison and comparison.finding == "worse":
        fall = f"from {comparison.before:.1%} to {comparison.after:.1%}"
        reasons.append(f"The score fell {fall}, which is beyond chance (p = {comparison.p_worse:.2g}).")
    if evaluation.errors:
        reasons.append(f"{evaluation.errors:,} of the tries could not be graded.")
    if round(rate := evaluation.pass_rate or 0, 9) < least:
        reasons.append(f"The pass rate is {rate:.1%}, and must be {least:.1%}.")
    return GateResult(passed=not reasons, reasons=tuple(reasons), comparison=comparison)
