"""Run the agent, and proposals, on the proposing cases."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.evals.briefings import Prepared, prepare
from hardwon.evals.cases import case_key
from hardwon.evals.running import Harness, mean_score
from hardwon.improve.candidates import Candidate, arms_of
from hardwon.improve.journal import Journal, Try
from hardwon.improve.pool import unstored
from hardwon.improve.proposals import Proposal, Result
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.records.errors import InputError
from hardwon.records.evaluations import Run


class Screening:
    def __init__(
        self, env: AgentEnv, harness: Harness, journal: Journal, cases: Sequence[Case], is_hidden: Callable[[str], bool]
    ) -> None:
        self._env, self._harness, self._journal = env, harness, journal
        prepared = prepare(env, cases, max_tokens=harness.max_tokens)
        self._prepared = {case_key(it.case): _without_hidden(it, is_hidden) for it in prepared}

    def baseline(self) -> list[Result]:
        return self._results([(it.case, it.briefing()) for it in self._prepared.values()])

    def crash(self) -> str | None:
        """How the agent as it is crashed, if it did so on every run."""
        runs = [run for its in self._runs([(it.case, it.briefing()) for it in self._prepared.values()]) for run in its]
        return "".join(runs[-1].failures) if runs and all(run.crashed for run in runs) else None

    def score(self, proposal: Proposal, cases: Sequence[Case] | None = None) -> list[Result]:
        keys = list(self._prepared if cases is None else map(case_key, cases))
        if not self._prepared.keys() >= set(keys):
            raise InputError("A proposal can be scored only on the proposing cases: those in `evidence.results`.")
        chosen = [self._prepared[key] for key in keys]
        served = {id(it.case): it.after for it in arms_of(self._env, unstored(self._env, proposal), chosen)}
        return self._results([(it.case, served.get(id(it.case)) or it.briefing()) for it in chosen])

    def gain(self, candidate: Candidate) -> tuple[float | None, bool]:
        """Its mean gain, or None if there are no cases; and whether it spoils a protected case on every try."""
        arms = arms_of(self._env, candidate, list(self._prepared.values()))
        before = self._runs([(it.case, it.before) for it in arms])
        after = self._runs([(it.case, it.after) for it in arms])
        pairs = list(zip(arms, before, after, strict=True))
        gained = sum((mean_score(new) or 0) - (mean_score(old) or 0) for _, old, new in pairs)
        spoils = any(
            it.case.protected and all(run.passed for run in old) and not any(run.passed for run in new)
            for it, old, new in pairs
        )
        return round(gained / len(self._prepared), 9) if self._prepared else None, spoils

    def _runs(self, briefed: Sequence[tuple[Case, Briefing]]) -> list[list[Run]]:
        tries = self._harness.tries
        runs = self._journal.run(self._harness, [Try(*it, number) for it in briefed for number in range(tries)])
        return [runs[start : start + tries] for start in range(0, len(runs), tries)]

    def _results(self, briefed: Sequence[tuple[Case, Briefing]]) -> list[Result]:
        return [_result(*it, runs) for it, runs in zip(briefed, self._runs(briefed), strict=True)]


def _result(case: Case, briefing: Briefing, runs: Sequence[Run]) -> Result:
    worst = min(runs, key=lambda run: run.score or 0)
    return Result(
        case=case,
        score=mean_score(runs) or 0.0,
        reply=worst.reply,
        failures=worst.failures,
        steps=worst.steps,
        workflow=briefing.workflow.name if briefing.workflow else None,
    )


def _without_hidden(prepared: Prepared, is_hidden: Callable[[str], bool]) -> Prepared:
    """A reply that echoed a past episode with a deciding task would show that task to the proposer."""
    material = prepared.material
    examples = [it for it in material.examples if not is_hidden(it.task)]
    if suggestion := material.suggestion:
        suggestion = replace(suggestion, examples=tuple(it for it in suggestion.examples if not is_hidden(it.task)))
    return replace(prepared, material=replace(material, examples=examples, suggestion=suggestion))
