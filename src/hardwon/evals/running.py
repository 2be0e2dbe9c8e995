"""Run an agent on a case and grade it. A crash is a failure; a failed grading is an error, with no score."""

import inspect
import json
import math
import time
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from hardwon.evals.expectations import misses
from hardwon.evals.judge import judge_reply
from hardwon.llm import Answer, LanguageModel, UnusableAnswerError, run_blocking
from hardwon.records import inputs
from hardwon.records.answers import without_reasoning
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt, Case, Score, Solve
from hardwon.records.episodes import Step
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.evaluations import Run
from hardwon.records.limits import BRIEFING_TOKENS

T = TypeVar("T")
N = TypeVar("N", int, float)

MAX_TRIES = 100
MAX_CONCURRENCY = 256


@dataclass(frozen=True, slots=True)
class Harness:
    """The agent under test, and how its cases are run and graded."""

    solve: Solve
    score: Score | None = None
    judge: LanguageModel | None = None
    tries: int = 1
    concurrency: int = 1
    max_tokens: int = BRIEFING_TOKENS

    def __post_init__(self) -> None:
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
        # A solve function that writes to the metadata must not reach the next try.
        own = replace(briefing, metadata=deepcopy(briefing.metadata)) if briefing.metadata else briefing
        started = time.perf_counter()
        try:
            attempt = self.attempt(case.task, own)
        except (Exception, SystemExit) as error:  # noqa: BLE001
            crash = f"It crashed: {describe(error)}"
            return Run(score=0.0, failures=(crash,), crashed=True, seconds=time.perf_counter() - started)
        ungraded = Run(
            score=None,
            reply=attempt.reply,
            steps=tuple(map(_as_json, attempt.steps)),
            cost=attempt.cost,
            tokens=attempt.tokens,
            seconds=time.perf_counter() - started,
        )
        try:
            return self._grade(case, replace(attempt, reply=without_reasoning(attempt.reply)), ungraded)
        except UnusableAnswerError as error:
            return replace(_charged(ungraded, error.spent), error=str(error))
        except Exception as error:  # noqa: BLE001
            return replace(ungraded, error=describe(error))

    def attempt(self, task: str, briefing: Briefing) -> Attempt:
        return _attempt(_settled(self.solve(task, briefing)))

    def scored(self, case: Case, attempt: Attempt) -> tuple[float, str]:
        """By `score`, with its reason if it gives one."""
        assert self.score is not None
        given = _settled(self.score(case, attempt))
        value, reason = given if isinstance(given, tuple) else (given, "")
        # Compared by value, so that numpy's booleans count.
        return float(value) if value in (True, False) else inputs.number(value, "The score", high=1), str(reason)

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

    def _grade(self, case: Case, attempt: Attempt, run: Run) -> Run:
        if self.score is not None:
            score, reason = self.scored(case, attempt)
            return replace(run, score=score, failures=() if score == 1 else (reason or f"It scored {score:g}.",))
        if missed := misses(case, attempt):
            return replace(run, score=0.0, failures=tuple(missed))
        if case.rubric is None or self.judge is None:
            return replace(run, score=1.0)
        answer = judge_reply(self.judge, case.rubric, case.task, attempt.reply)
        failures = () if answer.value.meets_rubric else (f"The judge found: {answer.value.reason}",)
        return replace(_charged(run, answer), score=float(not failures), failures=failures, judged=True)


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


def _settled(result: T | Awaitable[T]) -> T:
    async def settle(pending: Awaitable[T]) -> T:
        return await pending

    return run_blocking(settle(result)) if inspect.isawaitable(result) else result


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
    tokens = answer.input_tokens + answer.output_tokens
    return replace(run, cost=total([run.cost, answer.cost]), tokens=total([run.tokens, tokens]))


def describe(error: BaseException) -> str:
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
