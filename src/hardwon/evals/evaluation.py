"""Score an agent as it is, and compare two such results."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from statistics import fmean

from hardwon.agent_env import AgentEnv
from hardwon.evals.briefings import prepare
from hardwon.evals.cases import Cases, case_key, load_cases
from hardwon.evals.running import Harness, mean_score, total
from hardwon.evals.statistics import paired_interval, pass_k, sign_flip_p, wilson
from hardwon.llm.awaiting import awaited
from hardwon.records.cases import Case
from hardwon.records.errors import InputError
from hardwon.records.evaluations import CaseResult, Comparison, Evaluation, Run
from hardwon.records.identity import now

_LEVEL = 0.05


def evaluate(
    env: AgentEnv, cases: Cases, harness: Harness, progress: Callable[[int, int], None] | None = None
) -> Evaluation:
    loaded = load_cases(cases, scored=harness.score is not None)
    harness.require_judge(loaded)
    started = time.perf_counter()
    briefings = [it.briefing() for it in prepare(env, loaded, max_tokens=harness.max_tokens)]
    jobs = [index for index in range(len(loaded)) for _ in range(harness.tries)]
    runs: list[list[Run]] = [[] for _ in loaded]
    with closing(harness.each(jobs, lambda it: harness.run(loaded[it], briefings[it]))) as finished:
        for done, (index, run) in enumerate(finished, 1):
            runs[index].append(run)
            if progress:
                awaited(progress(done, len(jobs)))
    results = [_result(case, its) for case, its in zip(loaded, runs, strict=True)]
    return _summarise(env.agent, harness.tries, results, time.perf_counter() - started)


def compare(before: Evaluation, after: Evaluation) -> Comparison:
    """Pair the cases by content, so that their order and ids do not matter and an edited case is left out."""
    old, new = ({it.key: (it.id, it.score) for it in side.cases if it.score is not None} for side in (before, after))
    shared = [key for key in new if key in old]
    if not shared:
        raise InputError("The two results have no graded case in common. Run both on the same cases.")
    differences = {key: new[key][1] - old[key][1] for key in shared}
    gains = list(differences.values())
    p_better, p_worse = sign_flip_p(gains), sign_flip_p(-gain for gain in gains)
    return Comparison(
        finding="worse" if p_worse <= _LEVEL else "better" if p_better <= _LEVEL else "no clear difference",
        cases=len(shared),
        unmatched=len({it.key for it in (*before.cases, *after.cases)}) - len(shared),
        before=fmean(old[key][1] for key in shared),
        after=fmean(new[key][1] for key in shared),
        gain=fmean(gains),
        interval=paired_interval(gains),
        p_better=p_better,
        p_worse=p_worse,
        improved=tuple(new[key][0] for key in shared if differences[key] > 0),
        regressed=tuple(new[key][0] for key in shared if differences[key] < 0),
        broken=tuple(it.id for it in after.cases if it.protected and differences.get(it.key, 0) < 0),
    )


def _result(case: Case, runs: Sequence[Run]) -> CaseResult:
    return CaseResult(
        id=case.label,
        key=case_key(case),
        task=case.task,
        tags=tuple(case.tags),
        score=mean_score(runs),
        passed=all(run.passed for run in runs),
        runs=tuple(runs),
        protected=case.protected,
    )


def _summarise(agent: str, tries: int, results: Sequence[CaseResult], seconds: float) -> Evaluation:
    graded = [it for it in results if it.score is not None]
    counts = [(sum(run.passed for run in it.runs), sum(run.error is None for run in it.runs)) for it in graded]
    rates = [passes / made for passes, made in counts]
    tagged = defaultdict(list)
    for result, rate in zip(graded, rates, strict=True):
        for tag in result.tags:
            tagged[tag].append(rate)
    runs = [run for result in results for run in result.runs]
    return Evaluation(
        agent=agent,
        at=now(),
        tries=tries,
        passed=all(result.passed for result in results),
        pass_rate=fmean(rates) if rates else None,
        interval=wilson(math.fsum(rates), len(rates)),
        score=fmean(it.score or 0 for it in graded) if graded else None,
        pass_k={k: chance for k in range(1, tries + 1) if (chance := pass_k(counts, k)) is not None},
        by_tag={tag: fmean(tagged[tag]) for tag in sorted(tagged)},
        crashes=sum(run.crashed for run in runs),
        errors=sum(run.error is not None for run in runs),
        judged=sum(run.judged for run in runs),
        cost=total(run.cost for run in runs),
        tokens=total(run.tokens for run in runs),
        seconds=seconds,
        cases=tuple(results),
    )
