"""Measure the diagnosis on the recorded runs of tau-bench's airline agent.

It asks what comes first, how often a link to failure is claimed when outcomes are shuffled, and whether findings drawn
from half the tasks predict failure in the other half. Only the errors of every third task (ids 0, 3, 6 ...) were read
while the templates were written, so the prediction is also given without those.
"""

import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean, quantiles
from tempfile import TemporaryDirectory

from benchmarks.data import arguments
from hardwon import Hardwon
from hardwon.improve.diagnosis import Run, diagnose, latest_runs
from hardwon.improve.diagnosis.sightings import sightings
from hardwon.improve.diagnosis.weighing import id_of
from hardwon.improve.themes import Observation, observe, study

_FIRST = 5


def shuffled(runs: list[Run], observed: list[Observation], rounds: int, *, whole_tasks: bool) -> int:
    """In how many rounds a finding or a tool step is said to go with failure."""
    claims, studied = 0, study(observed)
    by_task = sorted(range(len(runs)), key=lambda at: runs[at].task_id)
    size = len(runs) // len({it.task_id for it in runs}) if whole_tasks else 1
    for seed in range(rounds):
        blocks = [by_task[start : start + size] for start in range(0, len(runs), size)]
        random.Random(seed).shuffle(blocks)
        donors = [at for block in blocks for at in block]
        bad = {runs[at].id: runs[donor].went_badly for at, donor in zip(by_task, donors, strict=True)}
        findings = diagnose([replace(it, went_badly=bad[it.id]) for it in runs]).findings
        steps = replace(studied, observations=[replace(it, failed=bad[it.id]) for it in observed]).steps()
        claims += any(it.linked for it in findings) or bool(steps)
    return claims


def predicted(runs: list[Run], rounds: int) -> None:
    """A run of the other half is flagged if it shows one of the first five findings."""
    shown = {id_of(sign): set(it.steps) for sign, it in sightings(runs).items()}
    tasks = sorted({it.task_id for it in runs})
    flagged_rates, base_rates, caught, errors, base_errors = [], [], [], [], []
    for seed in range(rounds):
        half = set(random.Random(seed).sample(tasks, len(tasks) // 2))
        known = [it for it in runs if it.task_id in half]
        first = diagnose(known).findings[:_FIRST]
        hit = set().union(*(shown.get(it.id, ()) for it in first))
        sides = {
            (is_known, is_hit): [
                it.went_badly for at, it in enumerate(runs) if (it.task_id in half, at in hit) == (is_known, is_hit)
            ]
            for is_known in (True, False)
            for is_hit in (True, False)
        }
        unseen, base = sides[False, True] + sides[False, False], fmean(it.went_badly for it in known)
        chance = {is_hit: (sum(sides[True, is_hit]) + 2 * base) / (len(sides[True, is_hit]) + 2) for is_hit in (0, 1)}
        errors.append(fmean((chance[is_hit] - bad) ** 2 for is_hit in (0, 1) for bad in sides[False, is_hit]))
        base_errors.append(fmean((base - bad) ** 2 for bad in unseen))
        base_rates.append(fmean(unseen))
        caught.append(sum(sides[False, True]) / sum(unseen))
        flagged_rates += [fmean(sides[False, True])] if sides[False, True] else []
    low, *_, high = quantiles(flagged_rates, n=10)
    print(f"  {len(tasks)} tasks, {rounds} random halves, of which {len(flagged_rates)} flag any run")
    print(f"  flagged runs fail {fmean(flagged_rates):.0%} of the time (in 8 halves of 10, {low:.0%} to {high:.0%})")
    print(f"  the base rate is {fmean(base_rates):.0%}, and {fmean(caught):.0%} of failures are flagged")
    print(f"  Brier score {fmean(errors):.3f}, against {fmean(base_errors):.3f} for the base rate")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    given = parser.parse_args()
    with TemporaryDirectory() as folder, Hardwon(Path(folder) / "tau.db") as hardwon:
        agent = hardwon.agent()
        agent.replay(given.data / "tau_airline/episodes.jsonl")
        findings, runs, observed = agent.diagnose().findings, latest_runs(agent._env), observe(agent._env)
    print("The first findings")
    for it in findings[:_FIRST]:
        print(f"  {it.went_badly} of {it.judged} failed, against {it.rate_of_others:.0%}, p = {it.p_value}: {it.title}")
    for name, whole_tasks in (("runs", False), ("tasks", True)):
        claims = shuffled(runs, observed, given.rounds, whole_tasks=whole_tasks)
        print(f"Outcomes shuffled among {name}: a link is claimed in {claims} of {given.rounds} rounds")
    print("Findings from half the tasks, on the other half")
    predicted(runs, given.rounds)
    print("The same, without every third task")
    predicted([it for it in runs if int(it.task_id) % 3], given.rounds)


if __name__ == "__main__":
    main()
