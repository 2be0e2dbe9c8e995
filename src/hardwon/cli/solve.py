"""`hardwon solve` and `hardwon improve-code`. Both exit with 0 for yes, 1 for no and 2 for an error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hardwon.cli.options import BaseUrl, Json, Model, Store, with_store
from hardwon.cli.output import note, print_json, say
from hardwon.records.errors import HardwonError, InputError

if TYPE_CHECKING:
    from hardwon.llm import LanguageModel

app = typer.Typer()

Seconds = Annotated[float, typer.Option(help="For each run of the code.")]
MemoryMb = Annotated[int, typer.Option(help="For each run of the code.")]
ReplyTokens = Annotated[int, typer.Option(min=1, help="Tokens written in one model call.")]
Timeout = Annotated[float, typer.Option(help="Seconds for one model call.")]
_TESTS = typer.Option(metavar="FILE", help="Python tests: asserts, test_ functions or unittest classes.")


@app.command()
@with_store
def solve(
    store: Store,
    problem: Annotated[str, typer.Argument(help='The problem, or "-" to read it from stdin.')],
    tests: Annotated[Path | None, _TESTS] = None,
    hide_tests: Annotated[bool, typer.Option("--hide-tests", help="Use the tests only once, to grade.")] = False,
    rubric: Annotated[str | None, typer.Option(help="What a model judge should find true of the answer.")] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="A name or a server. Without it, --model.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    seconds: Seconds = 10,
    memory_mb: MemoryMb = 512,
    reply_tokens: ReplyTokens = 4_000,
    timeout: Timeout = 120,
    as_json: Json = False,
) -> None:
    """Solve a coding or open problem, grade it and learn. Exits with 1 if it fails, and 2 on an error."""
    from hardwon.apps.solver import GradingError, Solver
    from hardwon.files.text import read_text
    from hardwon.sandbox import Limits

    with _errors_exit_2():
        writer, limits = _model(model, base_url, timeout), Limits(seconds=seconds, memory_mb=memory_mb)
        problem, source = sys.stdin.read() if problem == "-" else problem, read_text(tests) if tests else None
        with store.open_agent(default="solver") as agent:
            solver = Solver(agent, writer, judge=judge, limits=limits, reply_tokens=reply_tokens)
            try:
                solution = solver.solve(problem, tests=source, rubric=rubric, hide_tests=hide_tests, user=store.user)
            except GradingError as error:
                (note if as_json else say)(error.reply)
                raise
    if as_json:
        print_json(solution)
    else:
        if found := solution.analysis:
            note(f"Complexity: {found.complexity}. Skills: {', '.join(found.skills) or 'none'}. {found.approach}")
        say(solution.code or solution.reply)
        note(str(solution.grading))
        note(f"Episode {solution.episode}: drafts {solution.drafts}, tokens {solution.tokens:,}.")
    raise typer.Exit(0 if solution.passed else 1)


@app.command("improve-code")
def improve_code(
    file: Annotated[Path, typer.Argument(help="A Python file, in UTF-8. It is only read.")],
    *,
    goal: Annotated[str, typer.Option(help="speed, memory, size, complexity or tests.")],
    tests: Annotated[Path, _TESTS],
    workload: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What to measure speed or memory on. Without it, the tests.")
    ] = None,
    tries: Annotated[int, typer.Option(min=1, help="How many rewrites to ask for, at most.")] = 3,
    model: Model = None,
    base_url: BaseUrl = None,
    seconds: Seconds = 10,
    memory_mb: MemoryMb = 512,
    reply_tokens: ReplyTokens = 4_000,
    timeout: Timeout = 120,
    as_json: Json = False,
) -> None:
    """Print a diff that passes the tests and improves the goal's measure. Exits with 1 if there is none."""
    from hardwon.apps import solver
    from hardwon.files.text import read_text
    from hardwon.sandbox import Limits

    with _errors_exit_2():
        change = solver.improve_code(
            _exact_text(file),
            goal=goal,
            tests=read_text(tests),
            model=_model(model, base_url, timeout),
            workload=read_text(workload) if workload else None,
            name=str(file),
            tries=tries,
            limits=Limits(seconds=seconds, memory_mb=memory_mb),
            reply_tokens=reply_tokens,
        )
    for reason in change.rejected:
        note(f"Turned down: {reason}")
    if as_json:
        print_json(change)
    elif change.diff is None:
        note("No rewrite was shown to be better, so there is no diff.")
    else:
        # A diff that is piped to `patch` must be exact.
        (say if sys.stdout.isatty() else sys.stdout.write)(change.diff)
        note(f"The tests pass. From {change.before:,.6g} to {change.after:,.6g} {change.unit}.")
    raise typer.Exit(0 if change.improved else 1)


def _model(name: str | None, base_url: str | None, timeout: float) -> "LanguageModel":
    from hardwon.apps.solver.asking import required_model
    from hardwon.llm import LanguageModel

    return required_model(LanguageModel(name or "", base_url=base_url, timeout=timeout) if name or base_url else None)


def _exact_text(file: Path) -> str:
    """With its own line endings, or the diff would not apply."""
    from hardwon.files.text import read_bytes

    try:
        return read_bytes(file).decode()
    except UnicodeError as error:
        raise InputError(f"{file.name} is not UTF-8 text. Save it again as UTF-8.") from error


@contextmanager
def _errors_exit_2() -> Iterator[None]:
    try:
        yield
    except HardwonError as error:
        note(f"Error: {error}")
        raise typer.Exit(2) from None
