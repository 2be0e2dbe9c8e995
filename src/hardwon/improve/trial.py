"""The gate: run cases with and without a candidate, and promote it only on evidence."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from hardwon.agent_env import AgentEnv
from hardwon.evals.briefings import prepare
from hardwon.evals.cases import case_key, digest, input_key, task_key
from hardwon.evals.running import Harness, mean_score
from hardwon.evals.statistics import cases_needed, paired_interval, sign_flip_p
from hardwon.improve.candidates import Arms, Candidate, arms_of, staleness, stored
from hardwon.improve.journal import Budget, EndedElsewhereError, Executor, Journal, Try
from hardwon.improve.promotion import Terms, conclude
from hardwon.lessons.regressions import regression_cases
from hardwon.llm.awaiting import stop_if_cancelled
from hardwon.records.cases import Case
from hardwon.records.errors import BudgetSpentError, InputError
from hardwon.records.identity import new_id, now
from hardwon.records.lessons import Lesson
from hardwon.records.trials import Decision, TrialCase, Verdict
from hardwon.records.workflows import Workflow
from hardwon.store.tables import trials
from hardwon.store.tables.rows import columns_of

ERROR_RATE = 0.05


def level_of(use: int) -> float:
    """Half of what is left each time, so that all the uses of a case together stay under the error rate."""
    return ERROR_RATE * 0.5**use


def shortfall(deciding: int, use: int) -> str | None:
    """Why this many cases could not promote even a perfect candidate, if they could not."""
    if deciding >= (needed := cases_needed(level_of(use))):
        return None
    advice = "Add cases." if use == 1 else f"This would be their use number {use}: add cases, or bring new ones."
    return f"Too few cases to decide: there are {deciding} distinct deciding cases, and it takes {needed}. {advice}"


@dataclass(frozen=True, slots=True)
class Gate:
    env: AgentEnv
    harness: Harness
    budget: Budget
    terms: Terms
    erasures: int
    """How many the agent had had when the call began."""
    executor: Executor | None = None

    def trial(self, candidate: Candidate, cases: Sequence[Case], guards: Sequence[Case] = ()) -> Verdict:
        """`cases` decide. `guards` are protected cases that do not; the agent's regression cases join them."""
        if not isinstance(candidate, Lesson | Workflow):
            raise InputError("The candidate must be a lesson or a workflow version, as `propose` returns them.")
        self.harness.require_judge(cases)
        with self.env.database.snapshot() as connection:
            candidate = stored(connection, self.env, candidate)
            stale = staleness(connection, self.env, candidate)
        if stale:
            return self._verdict(candidate, "stale", stale)
        arms = self._arms(candidate, cases)
        if cases and not arms:
            reason = "Too few cases to decide: the candidate reaches none. It is overruled, for others, or too long."
            return self._verdict(candidate, "too_few_cases", reason)
        tasks = {task_key(it.case.task) for it in arms}
        verdict = self._begin(candidate, arms, tasks)
        if verdict.id is None:
            return verdict
        journal = Journal(self.env, verdict.id, self.budget, self.executor, self.erasures)
        journal.enrol([*(it.case for it in arms), *guards])
        try:
            verdict, crash = self._measure(verdict, journal, arms)
            if verdict.decision == "promoted":
                verdict = self._guard(verdict, journal, candidate, arms, guards)
        except BudgetSpentError as error:
            return replace(verdict, decision="unfinished", reason=str(error), **columns_of(journal.spent()))
        except EndedElsewhereError:
            with self.env.database.snapshot() as connection:
                return trials.get(connection, self.env.scope(all_users=True), journal.payer)
        stop_if_cancelled()
        verdict = conclude(self.env, candidate, replace(verdict, **columns_of(journal.spent())), self.terms, tasks)
        # A crash's message may hold a user's words, so it is told but not stored.
        return replace(verdict, reason=f"{verdict.reason} {crash}") if crash else verdict

    def _arms(self, candidate: Candidate, cases: Sequence[Case]) -> list[Arms]:
        if isinstance(candidate, Lesson) and candidate.user is not None:
            cases = [replace(case, user=case.user or candidate.user) for case in cases]
        unborn = candidate.name if isinstance(candidate, Workflow) and candidate.parent is None else None
        prepared = prepare(self.env, cases, max_tokens=self.harness.max_tokens, unborn=unborn)
        return arms_of(self.env, candidate, prepared)

    def _begin(self, candidate: Candidate, arms: Sequence[Arms], tasks: Collection[str]) -> Verdict:
        """Resume the same trial, or start one. The use is counted now, so abandoning a trial does not take it back."""
        scope = self.env.scope()
        key = digest(candidate.id, sorted(case_key(it.case) for it in arms), self.harness.tries)
        runs = 2 * self.harness.tries * len({case_key(it.case) for it in arms})
        with self.env.database.write() as connection:
            trials.lock(connection, scope)
            if begun := trials.unfinished(connection, scope, key):
                return begun
            use = trials.most_uses(connection, scope, tasks) + 1
            verdict = replace(self._verdict(candidate, "unfinished", ""), use=use, level=level_of(use))
            if too_few := shortfall(len({input_key(it.case) for it in arms}), use):
                return replace(verdict, decision="too_few_cases", reason=too_few)
            if not self.budget.allows(runs):
                return replace(verdict, reason=f"The trial takes {runs:,} runs, which the budget does not allow.")
            verdict = replace(verdict, id=new_id("trl"), reason="It has not finished. Run it again to resume.")
            trials.count_use(connection, scope, tasks)
            trials.begin(connection, scope, verdict, key)
        return verdict

    def _measure(self, verdict: Verdict, journal: Journal, arms: Sequence[Arms]) -> tuple[Verdict, str | None]:
        """Also returns how the agent crashed, if it always did."""
        # The arms take turns to go first, so that an outage or a drift falls on both alike.
        order = [
            (index, side, number)
            for index in range(len(arms))
            for number in range(self.harness.tries)
            for side in (("before", "after") if (index + number) % 2 else ("after", "before"))
        ]
        runs = journal.run(self.harness, [Try(arms[at].case, getattr(arms[at], side), n) for at, side, n in order])
        if all(run.crashed for run in runs):
            reason = "Every run crashed, so nothing was decided and no use of the cases is counted."
            return replace(verdict, decision="crashed", reason=reason), "".join(runs[-1].failures)
        by_arm = defaultdict(list)
        for (index, side, _), run in zip(order, runs, strict=True):
            by_arm[index, side].append(run)
        scores = {arm: mean_score(its) or 0.0 for arm, its in by_arm.items()}
        results = [
            _result(it.case, scores[index, "before"], scores[index, "after"], deciding=True)
            for index, it in enumerate(arms)
        ]
        verdict = _tested(replace(verdict, cases=tuple(results)), [input_key(it.case) for it in arms])
        return _with_caveat(verdict, arms), None

    def _guard(
        self, verdict: Verdict, journal: Journal, candidate: Candidate, arms: Sequence[Arms], guards: Sequence[Case]
    ) -> Verdict:
        regressions = regression_cases(self.env, self.env.scope(all_users=True))
        broken = [
            *self._broken(journal, self.harness, [it for it in arms if it.case.protected]),
            *self._broken(journal, self.harness, self._arms(candidate, guards)),
            *self._broken(journal, replace(self.harness, score=None), self._arms(candidate, regressions)),
        ]
        if not broken:
            return verdict
        others = {case_key(it.case): it.case for it in broken}
        deciding = [
            replace(result, broken=others.pop(case_key(it.case), None) is not None)
            for it, result in zip(arms, verdict.cases, strict=True)
        ]
        guarding = [replace(_result(case, 1.0, 0.0, deciding=False), broken=True) for case in others.values()]
        count = sum(it.broken for it in deciding) + len(guarding)
        reason = f"It gains, but breaks {count} protected case{'s' * (count > 1)}."
        return replace(verdict, decision="rejected", reason=reason, cases=(*deciding, *guarding))

    def _broken(self, journal: Journal, harness: Harness, suspects: list[Arms]) -> list[Arms]:
        """Those that fail every try with the candidate and pass every try without, and then do so all over again.

        One try to the contrary clears a case, so most cost a single run.
        """
        for number in range(2 * harness.tries):
            for side, passes in (("after", False), ("before", True)):
                runs = journal.run(harness, [Try(it.case, getattr(it, side), number) for it in suspects])
                suspects = [it for it, run in zip(suspects, runs, strict=True) if run.passed == passes]
        return suspects

    def _verdict(self, candidate: Candidate, decision: Decision, reason: str) -> Verdict:
        return Verdict(
            decision=decision,
            reason=reason,
            candidate=candidate.id,
            subject=candidate.name if isinstance(candidate, Workflow) else candidate.id,
            version=candidate.version if isinstance(candidate, Workflow) else None,
            user=candidate.user if isinstance(candidate, Lesson) else None,
            tries=self.harness.tries,
            at=now(),
        )


def _result(case: Case, before: float, after: float, *, deciding: bool) -> TrialCase:
    return TrialCase(label=case.label, user=case.user, before=before, after=after, deciding=deciding, broken=False)


def _with_caveat(verdict: Verdict, arms: Sequence[Arms]) -> Verdict:
    """A trial serves the candidate on every case, so it can show a gain that the live agent would not get."""
    missed = sum(it.forced and result.after > result.before for it, result in zip(arms, verdict.cases, strict=True))
    if not (verdict.promoted and missed):
        return verdict
    advice = "Word it closer to those tasks" if verdict.version is None else "Name it there with workflow="
    caveat = f"The live agent would not recall it for {missed:,} of the cases that gained. {advice}."
    return replace(verdict, reason=f"{verdict.reason} {caveat}")


def _tested(verdict: Verdict, questions: Sequence[str]) -> Verdict:
    """Cases that put the same question count once."""
    copies = defaultdict(list)
    for question, result in zip(questions, verdict.cases, strict=True):
        copies[question].append(result)
    before = [fmean(it.before for it in results) for results in copies.values()]
    after = [fmean(it.after for it in results) for results in copies.values()]
    gains = [new - old for old, new in zip(before, after, strict=True)]
    gain, p_value = fmean(gains), sign_flip_p(gains)
    passed = p_value <= verdict.level
    return replace(
        verdict,
        decision="promoted" if passed else "rejected",
        reason=f"It gains {100 * gain:+.1f} points on {len(gains):,} cases, with p = {p_value:.2g}; "
        + (f"that is within the level of {verdict.level:.2g}." if passed else f"it takes {verdict.level:.2g} or less."),
        before=fmean(before),
        after=fmean(after),
        gain=gain,
        interval=paired_interval(gains),
        p_value=p_value,
    )
