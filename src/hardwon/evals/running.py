"""Run an agent on a case and grade it. A crash is a failure; a failed grading is an error, with no score."""

import inspect
import json
import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from hardwon.evals.expectations import misses
from hardwon.evals.judge import judge_reply
from hardwon.llm import Answer, LanguageModel, UnusableAnswerError
from hardwon.llm.awaiting import awaited, stop_if_cancelled
from hardwon.records import inputs
from hardwon.records.answers import without_reasoning
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt, Case, Score, Solve
from hardwon.records.episodes import Step
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.evaluations import Run, RunElsewhere
from hardwon.records.limits import BRIEFING_TOKENS

T = TypeVar("T")
N = TypeVar("N", int, float)

MAX_TRIES = 100
MAX_CONCURRENCY = 256


@dataclass(frozen=True, slots=True)
class Harness:
    """The agent under test, and how its cases are run and graded."""

    solve: Solve | RunElsewhere
    score: Score | None = None
    judge: LanguageModel | None = None
    tries: int = 1
    concurrency: int = 1
    max_tokens: int = BRIEFING_TOKENS

    def __post_init__(self) -> None:
        if not isinstance(self.solve, RunElsewhere):
            _require_function(self.solve, "solve(task, briefing)")
        if self.score is not None:
            _require_function(self.score, "score(case, attempt)")
        for name, limit in (("tries", MAX_TRIES), ("concurrency", MAX_CONCURRENCY)):
            inputs.number(inputs.count(getattr(self, name), name, low=1), name, low=1, high=limit)
        inputs.count(self.max_tokens, "max_tokens")

    def require_judge(self, cases: Iterable[Case]) -> None:
        if self.judge is None and self.score is None and (case := next((it for it in cases if it.rubric), None)):
            raise InputError(f"The case {case.label!r} has a rubric, so it needs a judge. Give a model.")

    def run(self, case: Case, briefing: Briefing) -> Run:
        stop_if_cancelled()
        if isinstance(self.solve, RunElsewhere):
            run = self.solve.run(case, briefing, self.score is not None)
        else:
            run = _run(self.solve, self.score, case, briefing)
        # Being cancelled may have spoilt the run, which must not then count against the agent.
        stop_if_cancelled()
        if run.passed and case.rubric and self.judge and self.score is None:
            return _judged(run, self.judge, case.rubric, case.task)
        return run

    def each(self, jobs: Iterable[T], work: Callable[[T], Run]) -> Generator[tuple[T, Run]]:
        """Results as they finish. A job is taken only when a thread is free, so `jobs` may stop on a budget."""
        if self.concurrency == 1:
            yield from ((job, work(job)) for job in jobs)
            return
        running: dict[Future[Run], T] = {}
        with ThreadPoolExecutor(self.concurrency, thread_name_prefix="hardwon-case") as pool:
            for job in jobs:
                running[pool.submit(copy_context().run, work, job)] = job
                if len(running) == self.concurrency:
                    yield from _finished(running)
            while running:
                yield from _finished(running)


def _run(solve: Solve, score: Score | None, case: Case, briefing: Briefing) -> Run:
    """Graded in every way but by its rubric."""
    # A solve function that writes to the metadata must not reach the next try.
    own = replace(briefing, metadata=deepcopy(briefing.metadata)) if briefing.metadata else briefing
    started = time.perf_counter()
    try:
        attempt = _attempt(awaited(solve(case.task, own)))
    except (Exception, SystemExit) as error:  # noqa: BLE001
        crash = f"It crashed: {_describe(error)}"
        return Run(score=0.0, failures=(crash,), crashed=True, seconds=time.perf_counter() - started)
    run = Run(
        score=None,
        reply=attempt.reply,
        steps=tuple(map(_as_json, attempt.steps)),
        cost=attempt.cost,
        tokens=attempt.tokens,
        seconds=time.perf_counter() - started,
    )
    try:
        return _graded(run, score, case, replace(attempt, reply=without_reasoning(attempt.reply)))
    except Exception as error:  # noqa: BLE001
        return _ungraded(run, error)


def _graded(run: Run, score: Score | None, case: Case, attempt: Attempt) -> Run:
    if score is None:
        missed = tuple(misses(case, attempt))
        return replace(run, score=float(not missed), failures=missed)
    given = awaited(score(case, attempt))
    value, reason = given if isinstance(given, tuple) else (given, "")
    # Compared by value, so that numpy's booleans count.
    scored = float(value) if value in (True, False) else inputs.number(value, "The score", high=1)
    return replace(run, score=scored, failures=() if scored == 1 else (str(reason) or f"It scored {scored:g}.",))


def _judged(run: Run, judge: LanguageModel, rubric: str, task: str) -> Run:
    try:
        answer = judge_reply(judge, rubric, task, without_reasoning(run.reply or ""))
    except Exception as error:  # noqa: BLE001
        return _ungraded(run, error)
    failures = () if answer.value.meets_rubric else (f"The judge found: {answer.value.reason}",)
    return replace(_charged(run, answer), score=float(not failures), failures=failures, judged=True)


def _ungraded(run: Run, error: Exception) -> Run:
    paid = _charged(run, error.spent) if isinstance(error, UnusableAnswerError) else run
    return replace(paid, score=None, error=_describe(error))


def total(amounts: Iterable[N | None]) -> N | None:
    """The sum of those that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known[1:], known[0]) if known else None


def mean_score(runs: Sequence[Run]) -> float | None:
    scores = [run.score for run in runs if run.score is not None]
    return math.fsum(scores) / len(scores) if scores else None


def _finished(running: dict[Future[Run], T]) -> Iterator[tuple[T, Run]]:
    for future in wait(running, return_when=FIRST_COMPLETED).done:
        yield running.pop(future), future.result()


def _attempt(result: object) -> Attempt:
    attempt = Attempt(result) if isinstance(result, str) else result
    if not isinstance(attempt, Attempt) or not isinstance(attempt.reply, str):
        raise InputError(f"solve must return the reply as text, or an Attempt, not {result!r:.60}.")
    if not all(isinstance(step, Step) for step in attempt.steps) or not isinstance(attempt.state, Mapping):
        raise InputError("An Attempt's steps must be a list of Step, and its state a dict.")
    cost = None if attempt.cost is None else inputs.number(attempt.cost, "cost")
    tokens = None if attempt.tokens is None else inputs.count(attempt.tokens, "tokens")
    return replace(attempt, cost=cost, tokens=tokens)


def _as_json(step: Step) -> Step:
    """A tool may take and return any object. What JSON cannot hold is kept as its text."""
    written = json.dumps([step.arguments, step.result], default=str, skipkeys=True)
    arguments, result = json.loads(written, parse_constant=str)
    return replace(step, arguments=arguments, result=result)


def _charged(run: Run, answer: Answer[Any]) -> Run:
    return replace(run, cost=total([run.cost, answer.cost]), tokens=total([run.tokens, answer.tokens]))


def _describe(error: BaseException) -> str:
    return (str(error) if isinstance(error, HardwonError) else f"{type(error).__name__}: {error}")[:1_000]


def _require_function(function: object, shape: str) -> None:
    if not callable(function):
        raise InputError(f"Give a function {shape}, not {type(function).__name__}.")
    try:
        inspect.signature(function).bind(None, None)
    except TypeError as error:
        raise InputError(f"The function must take two arguments, as in {shape}: {error}.") from error
    except ValueError:
        pass  # Some built-in functions have no signature to check.
