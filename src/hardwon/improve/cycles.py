"""Improve an agent in cycles: propose, pick a finalist, and decide on cases that the proposer never saw."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from hardwon.agent_env import AgentEnv
from hardwon.evals.cases import case_key, digest, input_key, source_tasks, task_key
from hardwon.improve import pool
from hardwon.improve.candidates import Candidate, staleness
from hardwon.improve.journal import Journal, summed
from hardwon.improve.proposals import Evidence, Proposal, Proposer, checked_proposals
from hardwon.improve.screening import Screening
from hardwon.improve.trial import Gate, shortfall
from hardwon.llm.awaiting import awaited
from hardwon.records.cases import Case
from hardwon.records.errors import BudgetSpentError, ConflictError
from hardwon.records.identity import new_id, now
from hardwon.records.trials import Contender, Cycle, Ending, Improvement, Verdict
from hardwon.records.workflows import Workflow
from hardwon.store.schema.improvement import Entry
from hardwon.store.tables import cycles, paid_runs, trials
from hardwon.store.tables.cycles import CycleState
from hardwon.store.tables.paid_runs import Spent
from hardwon.store.tables.rows import columns_of

MAX_CANDIDATES = 5
_GOES_ON: tuple[Ending, ...] = ("promoted", "rejected", "stale", "no_gain")


def is_deciding(task: str) -> bool:
    """True of two tasks in three. It goes by the words alone, so a case stays on its side as the set changes."""
    return int(task_key(task), 16) % 3 != 0


def cycle_records(env: AgentEnv, states: Sequence[CycleState] | None = None) -> list[Cycle]:
    """These cycles, or all of them, with their candidates and verdicts."""
    with env.database.snapshot() as connection:
        states = cycles.history(connection, env.scope()) if states is None else states
        verdicts = {it.id: trials.get(connection, env.scope(), it.trial) for it in states if it.trial}
    found = pool.by_id(env, {entry.candidate for state in states for entry in state.candidates})
    return [
        Cycle(
            **columns_of(state, without=["key", "proposed", "candidates", "finalist", "trial"]),
            candidates=tuple(_contender(found[it.candidate], it) for it in state.candidates if it.candidate in found),
            verdict=verdicts.get(state.id),
        )
        for state in states
    ]


class Series:
    """The cycles of one call. Each step is saved, so the same call after a kill carries on from there."""

    def __init__(self, gate: Gate, cases: Sequence[Case], proposer: Proposer) -> None:
        gate.harness.require_judge(cases)
        self._gate, self._env, self._proposer = gate, gate.env, proposer
        self._deciding = [case for case in cases if is_deciding(case.task)]
        self._proposing = [case for case in cases if not is_deciding(case.task)]
        self._tasks = {task_key(case.task) for case in self._deciding}
        self._hidden = {key for case in self._deciding for key in source_tasks(case)}
        self._key = digest(sorted(map(case_key, cases)), gate.harness.tries)
        self._journal = Journal(gate.env, self._key, gate.budget, gate.executor, gate.erasures, keep_words=True)

    def run(self, count: int, on_cycle: Callable[[Cycle], None] | None = None) -> Improvement:
        self._journal.enrol([*self._proposing, *self._deciding])
        resumed = next((it for it in self._history() if it.key == self._key and it.ending == "unfinished"), None)
        first = resumed.number if resumed else 1
        done: list[Cycle] = []
        ending: Ending
        for number in range(first, max(first, count) + 1):
            state = resumed if resumed and number == first else None
            if state is None and (obstacle := self._obstacle()):
                ending, reason = obstacle
                break
            state = state or self._save(CycleState(id=new_id("cyc"), key=self._key, number=number, at=now()))
            done.append(self._cycle(state))
            ending, reason = done[-1].ending, done[-1].reason
            if on_cycle:
                awaited(on_cycle(done[-1]))
            if ending not in _GOES_ON:
                break
        if ending != "unfinished":
            with self._env.database.write() as connection:
                paid_runs.forget(connection, self._env.scope(), self._key)
        return Improvement(
            promoted=any(cycle.ending == "promoted" for cycle in done),
            ending=ending,
            reason=reason,
            cycles=tuple(done),
            proposing=len(self._proposing),
            deciding=len(self._deciding),
            **columns_of(self._gate.budget.spent),
        )

    def _obstacle(self) -> tuple[Ending, str] | None:
        """Why a new cycle would be money wasted, if it would."""
        held = pool.by_id(self._env, {it.candidate for it in self._trials() if it.decision == "awaiting_approval"})
        with self._env.database.snapshot() as connection:
            for it in held.values():
                if it.status == "pending" and not staleness(connection, self._env, it):
                    what = f"Version {it.version} of {it.name!r}" if isinstance(it, Workflow) else f"The lesson {it.id}"
                    return "awaiting_approval", f"{what} passed its trial. Approve it or turn it down first."
            use = trials.most_uses(connection, self._env.scope(), self._tasks) + 1
        if too_few := shortfall(len({input_key(case) for case in self._deciding}), use):
            return "too_few_cases", f"{too_few} About a third of the cases go to the proposer, and do not decide."
        return None

    def _cycle(self, state: CycleState) -> Cycle:
        self._journal.payer = state.id
        verdict, crash = None, None
        try:
            if state.finalist is None:
                screening = Screening(self._env, self._gate.harness, self._journal, self._proposing, self._is_hidden)
                if crash := screening.crash():
                    state = replace(state, ending="crashed", reason="Every run crashed, so nothing was proposed.")
                else:
                    state = state if state.proposed else self._save(self._propose(state, screening))
                    state = self._pick(state, screening)
            if state.finalist is not None:
                verdict = self._decide(state, state.finalist)
                crash = verdict.reason if verdict.decision == "crashed" else None
                reason = "Every run of the trial crashed." if crash else verdict.reason
                state = replace(state, ending=verdict.decision, reason=reason, trial=verdict.id)
        except BudgetSpentError as error:
            state = replace(state, reason=str(error))
        tried = Spent(verdict.runs, verdict.cost, verdict.tokens) if verdict else Spent()
        state = self._save(replace(state, **columns_of(summed([self._journal.spent(), tried]))))
        (cycle,) = cycle_records(self._env, [state])
        # A crash's message may hold a user's words, so it is told but not stored.
        reason = verdict.reason if verdict else f"{cycle.reason} {crash or ''}".strip()
        return replace(cycle, verdict=verdict, reason=reason)

    def _propose(self, state: CycleState, screening: Screening) -> CycleState:
        """Candidates that already wait come first, and the proposer fills the places that are left."""
        earlier = [entry for cycle in self._history() if cycle.key == self._key for entry in cycle.candidates]
        passed_over = {entry.candidate for entry in earlier if _lost(entry.gain)}
        passed_over |= {it.candidate for it in self._trials() if it.decision not in ("unfinished", "crashed")}
        entries: dict[str, Entry] = {}

        def enter(candidate: Candidate | None) -> None:
            if candidate and candidate.id not in passed_over and not self._cites_hidden(candidate):
                entries.setdefault(candidate.id, Entry(candidate.id))

        for candidate in pool.waiting(self._env):
            enter(candidate)
        for proposal in self._proposals(screening) if len(entries) < MAX_CANDIDATES else ():
            if len(entries) < MAX_CANDIDATES and not self._cites_hidden(proposal):
                enter(pool.store(self._env, proposal))
        return replace(state, proposed=True, candidates=list(entries.values())[:MAX_CANDIDATES])

    def _proposals(self, screening: Screening) -> Sequence[Proposal]:
        if not self._gate.budget.allows(1):
            raise BudgetSpentError
        evidence = Evidence(
            _env=self._env,
            results=screening.baseline(),
            is_hidden=self._is_hidden,
            rejected=pool.rejected(self._env),
            score=screening.score,
            charge=self._journal.charge,
        )
        return checked_proposals(self._proposer(evidence))

    def _pick(self, state: CycleState, screening: Screening) -> CycleState:
        """Save the finalist, and discard those that lost. A runner-up waits for the next cycle."""
        waiting = pool.by_id(self._env, {it.candidate for it in state.candidates})
        entries: list[Entry] = []
        losers: dict[str, str] = {}
        for candidate in (waiting[entry.candidate] for entry in state.candidates):
            if candidate.status in ("candidate", "pending"):
                gain, spoils = screening.gain(candidate)
                entries.append(Entry(candidate.id, gain))
                if spoils or _lost(gain):
                    losers[candidate.id] = "It broke a protected case." if spoils else "It gained nothing."
        standing = [entry for entry in entries if entry.candidate not in losers]
        state = replace(state, candidates=entries)
        if standing:
            state = self._save(replace(state, finalist=max(standing, key=lambda it: it.gain or 0).candidate))
        elif entries:
            state = replace(state, ending="no_gain", reason="No candidate gained on the proposing cases without harm.")
        else:
            state = replace(state, ending="no_proposals", reason="There was nothing new to propose.")
        for id in (id for id in losers if pool.is_own(self._env, id)):
            # An operator may have decided on it meanwhile.
            with suppress(ConflictError):
                pool.discard(self._env, waiting[id], f"It lost on the proposing cases. {losers[id]}")
        return state

    def _decide(self, state: CycleState, finalist: str) -> Verdict:
        for verdict in self._trials():
            ended = verdict.decision != "unfinished"
            if ended and verdict.id and verdict.candidate == finalist and verdict.at >= state.at:
                # The kill came after the trial had ended.
                with self._env.database.snapshot() as connection:
                    return trials.get(connection, self._env.scope(all_users=True), verdict.id)
        gate = replace(self._gate, terms=replace(self._gate.terms, final=pool.is_own(self._env, finalist)))
        guards = [case for case in self._proposing if case.protected]
        return gate.trial(pool.by_id(self._env, [finalist])[finalist], self._deciding, guards)

    def _is_hidden(self, task: str) -> bool:
        return task_key(task) in self._hidden

    def _cites_hidden(self, source: Candidate | Proposal) -> bool:
        return pool.cites_hidden(self._env, source, self._is_hidden)

    def _history(self) -> list[CycleState]:
        with self._env.database.read() as connection:
            return cycles.history(connection, self._env.scope())

    def _trials(self) -> list[Verdict]:
        with self._env.database.read() as connection:
            return trials.history(connection, self._env.scope())

    def _save(self, state: CycleState) -> CycleState:
        with self._env.database.write() as connection:
            cycles.save(connection, self._env.scope(), state)
        return state


def _lost(gain: float | None) -> bool:
    return gain is not None and gain <= 0


def _contender(candidate: Candidate, entry: Entry) -> Contender:
    name, version = (candidate.name, candidate.version) if isinstance(candidate, Workflow) else (None, None)
    return Contender(id=candidate.id, workflow=name, version=version, text=candidate.text, gain=entry.gain)
