"""`hardwon cases`, `eval` and `compare`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hardwon.cli.apps import AppName, AppOptions
from hardwon.cli.commands import Commands, Json, Unsuccessful, keeping
from hardwon.cli.options import IfMissing, ModelOptions, Store
from hardwon.cli.output import note, print_table, say, short
from hardwon.cli.replay_display import progress_on_stderr
from hardwon.records.cases import Case
from hardwon.records.errors import InputError
from hardwon.records.evaluations import Comparison, Evaluation, Interval

if TYPE_CHECKING:
    from hardwon.api.agent import Agent
    from hardwon.apps.catalogue import App

app = Commands()

CasesFile = Annotated[
    Path | None, typer.Option("--cases", metavar="FILE", help="Cases in JSON or JSON Lines. Without it, the app's own.")
]
Tries = Annotated[int, typer.Option(min=1, help="How many times to run each case.")]
Concurrency = Annotated[int, typer.Option(min=1, help="How many runs go at once.")]
_LISTED = 20


@app.command("cases")
def make_cases(
    store: Store,
    llm: ModelOptions,
    file: Annotated[Path, typer.Argument(help="The file to write, or to add to.")] = Path("cases.json"),
    finding: Annotated[str | None, typer.Option(metavar="ID", help="Only the episodes behind this finding.")] = None,
    episode: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this episode. Repeatable.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most cases to make, of the latest episodes.")] = 200,
) -> Json:
    """Turn failures and corrections into a file of cases. With a model, some get a rubric for it to judge."""
    from hardwon.evals.case_files import add_cases

    with store.open_agent(llm, if_missing="refuse") as agent:
        made = agent.make_cases(user=store.user, finding=finding, episodes=episode or None, limit=limit)
    new = add_cases(made.cases, file)
    rows = ([it.id, "yes" if it.protected else "", short(it.note or "")] for it in new[:_LISTED])
    print_table(["case", "protected", "why"], rows, empty="No new failure or correction to make a case of.")
    if new:
        say(f"Added {len(new):,} to {file}. They hold users' words: read them before you commit them.")
        say(f"Run them with: hardwon eval APP --cases {file}")
    if made.incomplete:
        say(f"Left out {len(made.incomplete):,} that show nothing to expect. --json has them, for you to complete.")
    return {"file": str(file), "added": new, "incomplete": made.incomplete}


@app.command("eval")
def evaluate(
    store: Store,
    name: AppName,
    options: AppOptions,
    cases: CasesFile = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only the cases with this tag. Repeatable.")] = None,
    tries: Tries = 1,
    concurrency: Concurrency = 1,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model's name or server, for rubrics. Without it, --model.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the result, to compare later.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    summary: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    lessons: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Brief from this file of lessons alone, and not the database.")
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A result from --save. Exit with 1 if the score falls beyond chance."),
    ] = None,
    min_pass_rate: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with 1 below this pass rate.  [default: 1, or 0 with --baseline]"),
    ] = None,
) -> Json:
    """Score an agent on cases, without teaching it. Exits with 1 if they fail, or any protected one does."""
    from hardwon.evals.gate import gate
    from hardwon.evals.saving import read_evaluation, save_evaluation, save_junit
    from hardwon.evals.summary import as_markdown
    from hardwon.files.output import replacing

    loaded = options.load(name)
    chosen = cases_for(loaded, name, cases)
    if tag and not (chosen := [case for case in chosen if set(tag).intersection(case.tags)]):
        raise InputError(f"No case has the tag {' or '.join(map(repr, tag))}.")
    read = [cases or loaded.cases, lessons, baseline, Path(store.db).expanduser()]
    _require_writable([path for path in (save, junit, summary) if path], read)
    before = read_evaluation(baseline) if baseline else None
    llm = ModelOptions(judge) if judge else options.llm
    with _agent(store, loaded, lessons, llm) as agent, progress_on_stderr() as progress:
        result = agent.evaluate(
            loaded.served(agent, chosen, store.user),
            solve=loaded.solve,
            max_tokens=loaded.briefing_tokens,
            tries=tries,
            concurrency=concurrency,
            progress=lambda done, total: progress("Running cases", done, total),
        )
    _show(result)
    with keeping(result):
        if save:
            save_evaluation(result, save)
        decided = gate(result, baseline=before, min_pass_rate=min_pass_rate)
        if junit:
            save_junit(result, junit, decided)
        if summary:
            with replacing(summary, private=False) as file:
                file.write(as_markdown(result, decided))
    if decided.comparison:
        _show_comparison(decided.comparison)
    if not decided.passed:
        note(f"The gate failed. {' '.join(decided.reasons)}")
        raise Unsuccessful(result)
    return result


@contextmanager
def _agent(store: Store, app: "App", lessons: Path | None, llm: ModelOptions) -> Iterator["Agent"]:
    from hardwon.files.text import read_text

    store = replace(store, db=":memory:") if lessons else store
    if_missing: IfMissing = "create" if lessons else "empty"
    with store.open_agent(llm, if_missing=if_missing, default=app.agent_name) as agent:
        if lessons:
            agent.lessons.apply(read_text(lessons))
        yield agent


@app.command()
def compare(
    before: Annotated[Path, typer.Argument(help="A result from eval --save.")],
    after: Annotated[Path, typer.Argument(help="A later one.")],
) -> Json:
    """Compare two saved evaluations. Exits with 1 if the second is worse beyond chance, or on a protected case."""
    from hardwon.evals import evaluation
    from hardwon.evals.saving import read_evaluation

    found = evaluation.compare(read_evaluation(before), read_evaluation(after))
    _show_comparison(found)
    if found.finding == "worse" or found.broken:
        raise Unsuccessful(found)
    return found


def _show_comparison(found: Comparison) -> None:
    say(f"{found.before:.1%} to {found.after:.1%} on {found.cases:,} cases: {points(found.gain, found.interval)}")
    say(f"{found.finding.capitalize()} (p = {min(found.p_better, found.p_worse):.2g}).")
    for heading, ids in (("Improved", found.improved), ("Regressed", found.regressed), ("Protected", found.broken)):
        if ids:
            say(f"{heading}: {', '.join(ids)}")
    if found.unmatched:
        say(f"Left out: {found.unmatched:,} that differ between the two, or could not be graded.")


def cases_for(loaded: "App", name: str, file: Path | None) -> list[Case]:
    from hardwon.evals.cases import read_cases

    if (file := file or loaded.cases) is None:
        raise InputError(f"{name} has no cases of its own. Name a file of them with --cases.")
    return read_cases(file)


def points(gain: float, interval: Interval) -> str:
    return f"{100 * gain:+.1f} points (95% interval {100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"


def spending(runs: int, cost: float | None, tokens: int | None) -> str:
    parts = [f"{runs:,} runs", f"{tokens:,} tokens" if tokens else "", "" if cost is None else f"${cost:.4f}"]
    return ", ".join(filter(None, parts))


def _require_writable(outputs: list[Path], inputs: list[Path | None]) -> None:
    """Checked first, so that a long run is not lost to a mistyped path."""
    taken = {path.resolve() for path in inputs if path}
    for path in outputs:
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
        if path.resolve() in taken:
            raise InputError(f"{path} is already used by this command. Write to another file.")
        taken.add(path.resolve())


def _show(result: Evaluation) -> None:
    from hardwon.evals.saving import problems_of

    for case in (it for it in result.cases if not it.passed):
        passes = f"{sum(run.passed for run in case.runs)} of {len(case.runs)} tries passed"
        say(f"FAILED {short(case.id)} ({passes}){', which is protected' * case.protected}")
        say("\n".join(f"  {short(problem, 300)}" for problem in problems_of(case)[:3]))
    if result.by_tag:
        print_table(["tag", "pass rate"], ([tag, f"{rate:.0%}"] for tag, rate in result.by_tag.items()))
    say(f"{sum(case.passed for case in result.cases):,} of {len(result.cases):,} cases passed.")
    if result.pass_rate is not None:
        say(f"Pass rate {result.pass_rate:.1%} (95% interval {result.interval[0]:.1%} to {result.interval[1]:.1%})")
    if len(result.pass_k) > 1:
        say(", ".join(f"pass^{k} {chance:.1%}" for k, chance in result.pass_k.items()))
    counts = {"crashed": result.crashes, "could not be graded": result.errors, "judged by a model": result.judged}
    remarks = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    say(f"{spending(result.tries * len(result.cases), result.cost, result.tokens)}, {result.seconds:.1f} s{remarks}")
