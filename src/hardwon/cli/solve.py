"""`hardwon solve` and `hardwon improve-code`. Both exit with 0 for yes, 1 for no and 2 for an error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from hardwon.cli.commands import Commands, Json, JsonFlag, Unsuccessful
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import note, print_json, say
from hardwon.records.errors import HardwonError, InputError

app = Commands()

_TESTS = typer.Option(metavar="FILE", help="Python tests: asserts, test_ functions or unittest classes.")


@dataclass(frozen=True)
class SolverOptions(ModelOptions):
    seconds: Annotated[float, typer.Option(help="For each run of the code.")] = 10
    memory_mb: Annotated[int, typer.Option(help="For each run of the code.")] = 512
    reply_tokens: Annotated[int, typer.Option(min=1, help="Tokens written in one model call.")] = 4_000
    timeout: Annotated[float, typer.Option(help="Seconds for one model call.")] = 120

    def arguments(self) -> dict[str, Any]:
        """Those that `Solver` and `improve_code` both take."""
        from hardwon.apps.solver.asking import required_model
        from hardwon.llm import LanguageModel
        from hardwon.sandbox import Limits

        is_named = self.model or self.base_url
        model = LanguageModel(self.model or "", base_url=self.base_url, timeout=self.timeout) if is_named else None
        limits = Limits(seconds=self.seconds, memory_mb=self.memory_mb)
        return {"model": required_model(model), "limits": limits, "reply_tokens": self.reply_tokens}


@app.command()
def solve(
    store: Store,
    options: SolverOptions,
    problem: Annotated[str, typer.Argument(help='The problem, or "-" to read it from stdin.')],
    tests: Annotated[Path | None, _TESTS] = None,
    hide_tests: Annotated[bool, typer.Option("--hide-tests", help="Use the tests only once, to grade.")] = False,
    rubric: Annotated[str | None, typer.Option(help="What a model judge should find true of the answer.")] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="A name or a server. Without it, --model.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Solve a coding or open problem, grade it and learn. Exits with 1 if it fails, and 2 on an error."""
    from hardwon.apps.solver import GradingError, Solver
    from hardwon.files.text import read_text

    with _errors_exit_2():
        arguments = options.arguments()
        problem, source = sys.stdin.read() if problem == "-" else problem, read_text(tests) if tests else None
        with store.open_agent(default="solver") as agent:
            solver = Solver(agent, judge=judge, **arguments)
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
    options: SolverOptions,
    file: Annotated[Path, typer.Argument(help="A Python file, in UTF-8. It is only read.")],
    goal: Annotated[str, typer.Option(help="speed, memory, size, complexity or tests.")],
    tests: Annotated[Path, _TESTS],
    workload: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What to measure speed or memory on. Without it, the tests.")
    ] = None,
    tries: Annotated[int, typer.Option(min=1, help="How many rewrites to ask for, at most.")] = 3,
) -> Json:
    """Print a diff that passes the tests and improves the goal's measure. Exits with 1 if there is none."""
    from hardwon.apps import solver
    from hardwon.files.text import read_text

    with _errors_exit_2():
        change = solver.improve_code(
            _exact_text(file),
            goal=goal,
            tests=read_text(tests),
            workload=read_text(workload) if workload else None,
            name=str(file),
            tries=tries,
            **options.arguments(),
        )
    for reason in change.rejected:
        note(f"Turned down: {reason}")
    if change.diff is None:
        note("No rewrite was shown to be better, so there is no diff.")
        raise Unsuccessful(change)
    # A diff that is piped to `patch` must be exact.
    (say if sys.stdout.isatty() else sys.stdout.write)(change.diff)
    note(f"The tests pass. From {change.before:,.6g} to {change.after:,.6g} {change.unit}.")
    return change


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
