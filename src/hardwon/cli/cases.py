"""`hardwon cases`."""

from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import print_table, say, short

app = Commands()
_LISTED = 20


@app.command()
def cases(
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
