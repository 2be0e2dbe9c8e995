"""The solver's pass rate on HumanEval, before and after it learns.

The split is by number: the solver learns from problems whose number is a multiple of three, and is tested on the rest.
Each side is shuffled once with seed 0 and cut to size. Nothing was tuned on either. On a test problem the solver sees
the prompt alone, and a pass is HumanEval's own test, run in the sandbox on its one final answer.

    python -m benchmarks.solver --data FOLDER --base-url http://127.0.0.1:8080/v1

The whole split is --learn 55 --test 109. With --cycles it also rewrites itself, on its built-in problems.
"""

import random
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.data import arguments, read_jsonl
from hardwon import Case, Check, Hardwon
from hardwon.apps.solver import Solver
from hardwon.evals.evaluation import compare
from hardwon.llm import LanguageModel
from hardwon.records.evaluations import Evaluation

Problem = dict[str, Any]


def tests_of(problem: Problem) -> str:
    return f"{problem['test']}\ncheck({problem['entry_point']})\n"


def side(problems: Sequence[Problem], *, learning: bool, count: int) -> list[Problem]:
    chosen = [it for it in problems if (int(it["task_id"].split("/")[1]) % 3 == 0) == learning]
    random.Random(0).shuffle(chosen)
    return chosen[:count]


def show(label: str, result: Evaluation) -> None:
    low, high = result.interval
    print(
        f"{label}: {sum(it.passed for it in result.cases)} of {len(result.cases)} pass, {result.pass_rate or 0:.1%} "
        f"(95% interval {low:.1%} to {high:.1%}); {result.crashes} crashed, {result.errors} ungraded, "
        f"{result.seconds:.0f} s",
        flush=True,
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--base-url", help="an OpenAI-compatible server")
    parser.add_argument("--model", default="", help="a Pydantic AI model name")
    parser.add_argument("--learn", type=int, default=10, help="problems to learn from, of 55")
    parser.add_argument("--test", type=int, default=24, help="problems to test on, of 109")
    parser.add_argument("--cycles", type=int, default=0, help="cycles of rewriting itself")
    parser.add_argument("--reply-tokens", type=int, default=256)
    parser.add_argument("--concurrency", type=int, default=4)
    options = parser.parse_args()

    problems = read_jsonl(options.data / "humaneval" / "problems.jsonl")
    lessons = side(problems, learning=True, count=options.learn)
    cases = [
        Case(it["prompt"], id=it["task_id"], checks=[Check("tests", {"source": tests_of(it)})])
        for it in side(problems, learning=False, count=options.test)
    ]
    model = LanguageModel(options.model, base_url=options.base_url, timeout=600)
    with Hardwon(":memory:") as hardwon, ThreadPoolExecutor(options.concurrency) as pool:
        solver = Solver(hardwon.agent("solver"), model, reply_tokens=options.reply_tokens)
        before = solver.evaluate(cases, concurrency=options.concurrency)
        show("Before", before)

        started = time.perf_counter()
        solved = list(pool.map(lambda it: solver.solve(it["prompt"], tests=tests_of(it)), lessons))
        print(
            f"Learning: {sum(it.passed for it in solved)} of {len(solved)} solved with their tests, "
            f"{sum(it.analysis is not None for it in solved)} analysed, {time.perf_counter() - started:.0f} s",
            flush=True,
        )
        if options.cycles:
            for cycle in solver.improve(cycles=options.cycles, tries=1, concurrency=options.concurrency).cycles:
                print(f"Cycle {cycle.number}: {cycle.ending}, of {len(cycle.candidates)} candidates. {cycle.reason}")

        after = solver.evaluate(cases, concurrency=options.concurrency)
        show("After", after)
    change = compare(before, after)
    print(
        f"Gain: {100 * change.gain:+.1f} points (95% interval {100 * change.interval[0]:+.1f} to "
        f"{100 * change.interval[1]:+.1f}), p = {change.p_better:.2g}; "
        f"{len(change.improved)} gained, {len(change.regressed)} lost"
    )


if __name__ == "__main__":
    main()
