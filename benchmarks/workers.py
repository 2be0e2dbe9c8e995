"""Time one trial on one worker and on four, each a `hardwon worker` process that takes one run at a time.

The model is scripted and only waits, so this measures how well runs are shared out, and nothing about quality.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table
from hardwon import Briefing, Case, Hardwon, LanguageModel, Verdict
from hardwon.testing import Request, ScriptedModel
from tests import postgres

APP = "benchmarks.workers:solve"
SECONDS_A_CALL = 0.4


def _slow(request: Request) -> str:
    """The candidate mends two tasks in three, and one in four was right already."""
    time.sleep(SECONDS_A_CALL)
    number = int(request.prompt.split()[-1])
    return "right" if number % 4 == 0 or ("new way" in request.instructions and number % 3) else "wrong"


_MODEL = LanguageModel(ScriptedModel([_slow], repeat=True))


def solve(task: str, briefing: Briefing) -> str:
    return _MODEL.ask(task, instructions=briefing.text).value


def _left_to_workers(task: str, briefing: Briefing) -> str:
    raise KeyboardInterrupt("The caller had to make a run itself, so this would not time the workers.")


@contextmanager
def _workers(url: str, count: int) -> Iterator[None]:
    command = [sys.executable, "-m", "hardwon", "worker", APP, "--db", url, "--embedder", "none", "--concurrency", "1"]
    with ExitStack() as stack:
        started = []
        for _ in range(count):
            process = subprocess.Popen(command, cwd=Path(__file__).parents[1], stderr=subprocess.PIPE, text=True)
            started.append(stack.enter_context(process))
            stack.callback(process.terminate)
        for process in started:
            if not any("Ready" in line for line in process.stderr or ()):
                raise RuntimeError("A worker did not start.")
        yield


def _timed(url: str, workers: int, cases: int) -> tuple[float, Verdict]:
    with Hardwon(url, embedder=None) as hardwon, _workers(url, workers):
        agent = hardwon.agent(f"on {workers}")
        agent.workflows.save("tasks", "The old way.")
        candidate = agent.workflows.propose("tasks", "The new way.")
        chosen = [Case(f"Task {number}", "right") for number in range(cases)]
        started = time.perf_counter()
        verdict = agent.trial(candidate, cases=chosen, solve=_left_to_workers, tries=3, workers=APP)
        return time.perf_counter() - started, verdict


def figures(data: Path, *, cases: int = 20) -> Iterator[Figure]:
    with postgres.cluster() as server:
        (slow, alone), (quick, shared) = (_timed(server.url, workers, cases) for workers in (1, 4))
    same = all(getattr(alone, it) == getattr(shared, it) for it in ("decision", "gain", "p_value", "runs", "cases"))
    yield Figure(
        f"a trial of {alone.runs} runs on a scripted model of {SECONDS_A_CALL} s a call, 4 workers against 1",
        f"{slow / quick:.1f}× faster ({quick:.1f} s against {slow:.1f} s), {'the same' if same else 'another'} verdict",
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cases", type=int, default=20)
    given = parser.parse_args()
    print_table(figures(given.data, cases=given.cases))


if __name__ == "__main__":
    main()
