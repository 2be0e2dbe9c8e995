"""`hardwon replay`."""

from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.coding import replay_transcripts
from hardwon.cli.commands import INTERRUPTED, Commands, Json, keeping
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import note, say
from hardwon.cli.replay_display import progress_on_stderr, show_chats, show_table
from hardwon.records.errors import InputError
from hardwon.records.replays import TableReplay

app = Commands()


@app.command()
def replay(
    store: Store,
    llm: ModelOptions,
    file: Annotated[
        Path, typer.Argument(help="A table of right answers, a chat log or export, traces or transcripts. Or a folder.")
    ],
    task: Annotated[str | None, typer.Option(metavar="COL", help="The column of tasks, if not a usual name.")] = None,
    expected: Annotated[str | None, typer.Option(metavar="COL", help="The column of right answers.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COL", help="The column of times. Oldest goes first.")] = None,
    user_column: Annotated[str | None, typer.Option(metavar="COL", help="The column of each row's user.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2025.")
    ] = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="A table to score without learning it.")] = None,
    shuffle: Annotated[int | None, typer.Option(metavar="SEED", help="Replay in a random order.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Replay only the first N, after ordering.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT", help="Draw the curve in a .png or .svg file.")] = None,
    model_rows: Annotated[int, typer.Option(metavar="N", help="The most rows to ask --model, twice each.")] = 100,
) -> Json:
    """Learn from history, answering each row before learning it."""
    from hardwon.files.transcripts import find_transcripts

    if store.user is None and store.agent is None and (transcripts := find_transcripts(file.expanduser())):
        if limit is not None or plot or test or store.tenant != Store.tenant or not store.names_a_file:
            raise InputError(
                "Transcripts are learned whole, by project, into a SQLite file. Leave out the other options, or name "
                "an --agent."
            )
        return replay_transcripts(transcripts, None if store.db == Store.db else store.db)

    from hardwon.replay import ReplayOptions, load, run
    from hardwon.replay.history import TablePlan
    from hardwon.replay.plot import require_plottable, save_plot

    options = ReplayOptions(
        task=task,
        expected=expected,
        time=time,
        user_column=user_column,
        user=store.user,
        day_first=day_first,
        test=test,
        shuffle=shuffle,
        limit=limit,
        model_rows=model_rows,
    )
    plan = load(file, options)
    if plot:
        if not isinstance(plan, TablePlan):
            raise InputError(
                f"{file.name} is no table of right answers, so it has no learning curve. Leave out --plot."
            )
        require_plottable(plot)
    # Said before a long run, so that it can be stopped.
    for warning in plan.warnings:
        note(f"Warning: {warning}")
    try:
        with store.open_agent(llm) as agent, progress_on_stderr() as progress:
            result = run(agent._env, plan, progress=progress)
    except KeyboardInterrupt:
        note("Stopped. What was learned is kept: run the same command to go on.")
        raise typer.Exit(INTERRUPTED) from None
    for warning in result.warnings[len(plan.warnings) :]:
        note(f"Warning: {warning}")
    if isinstance(result, TableReplay):
        show_table(result, file.name)
        ask = store.hint('ask "..."')
        say(f"\nLearned into {store.shown_db}. Try a new task with: {ask}")
    else:
        show_chats(result, file.name)
        say(f"\nSee what goes wrong in them with: {store.hint('report')}")
    if plot and isinstance(result, TableReplay):
        with keeping(result):
            save_plot(result, plot)
        note(f"Drew the curve in {plot}.")
    return result
