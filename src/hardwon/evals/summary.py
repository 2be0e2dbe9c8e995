"""An evaluation in Markdown, for a pull request or a CI job's page."""

import re
from collections.abc import Iterator

from hardwon.evals.saving import problems_of
from hardwon.records.evaluations import Evaluation, GateResult

_MOST_LISTED = 50
_LONGEST = 300
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def as_markdown(evaluation: Evaluation, gate: GateResult) -> str:
    return "\n".join(_lines(evaluation, gate)) + "\n"


def _lines(evaluation: Evaluation, gate: GateResult) -> Iterator[str]:
    yield f"## The gate {'passed' if gate.passed else 'failed'} for {_literal(evaluation.agent)}\n"
    yield from (f"- **{reason}**" for reason in gate.reasons)
    low, high = evaluation.interval
    yield f"- {sum(it.passed for it in evaluation.cases):,} of {len(evaluation.cases):,} cases passed."
    if evaluation.pass_rate is not None:
        yield f"- The pass rate is {evaluation.pass_rate:.1%} (95% interval {low:.1%} to {high:.1%})."
    if it := gate.comparison:
        reach = " to ".join(f"{100 * end:+.1f}" for end in it.interval)
        yield (
            f"- Against the baseline, on {it.cases:,} cases: {it.finding}, {100 * it.gain:+.1f} points (95% interval "
            f"{reach}). {len(it.improved):,} improved, {len(it.regressed):,} regressed "
            f"and {it.unmatched:,} are not in both."
        )
    regressed = set(gate.comparison.regressed if gate.comparison else ())
    failing = [case for case in evaluation.cases if not case.passed]
    if failing:
        yield "\n| case | | tries passed | what it missed |\n| --- | --- | --- | --- |"
    for case in sorted(failing, key=lambda case: (not case.protected, case.id not in regressed))[:_MOST_LISTED]:
        marks = ", ".join(
            name for name, holds in (("protected", case.protected), ("regressed", case.id in regressed)) if holds
        )
        passes = f"{sum(run.passed for run in case.runs)} of {len(case.runs)}"
        yield f"| {_literal(case.id)} | {marks} | {passes} | {_literal(' '.join(problems_of(case)))} |"
    if len(failing) > _MOST_LISTED:
        yield f"\n{len(failing) - _MOST_LISTED:,} more cases failed."


def _literal(text: str) -> str:
    """Only in a code span is text safe from links, pictures, markup and mentions. No bar may end its cell."""
    line = " ".join(_UNPRINTABLE.sub(" ", text[:_LONGEST]).split()).replace("|", "¦")
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line or '-'} {fence}" if "`" in line or not line else f"`{line}`"
