"""`hardwon cases`."""

from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.options import BaseUrl, Json, Model, Store, with_store
from hardwon.cli.output import print_json, print_table, say, short

app = typer.Typer()
_LISTED = 20


@app.command()
@with_store
def cases(
    store: Store,
    file: Annotated[Path, typer.Argument(help="The file to write, or to add to.")] = Path("cases.json"),
    finding: Annotated[str | None, typer.Option(metavar="ID", help="Only the episodes behind this finding.")] = None,
    episode: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this episode. Repeatable.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most cases to make, of the latest episodes.")] = 200,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
) -> None:
    """Turn failures and corrections into a file of cases. With a model, some get a rubric for it to judge."""
    from hardwon.evals.case_files import add_cases

    with store.open_agent(if_missing="refuse", model=model, base_url=base_url) as agent:
        made = agent.make_cases(user=store.user, finding=finding, episodes=episode or None, limit=limit)
    new = add_cases(made.cases, file)
    if as_json:
        print_json({"file": str(file), "added": new, "incomplete": made.incomplete})
        return
    rows = ([it.id, "yes" if it.protected else "", short(it.note or "")] for it in new[:_LISTED])
    print_table(["case", "protected", "why"], rows, empty="No new failure or correction to make a case of.")
    if new:
        say(f"Added {len(new):,} to {file}. They hold users' words: read them before you commit them.")
        say(f"Run them with: hardwon eval APP --cases {file}")
    if made.incomplete:
        say(f"Left out {len(made.incomplete):,} that show nothing to expect. --json has them, for you to complete.")
