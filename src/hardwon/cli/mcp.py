"""`hardwon mcp`."""

import logging
from typing import Annotated

import typer

from hardwon.cli.options import BaseUrl, Model, Store, with_store
from hardwon.records.errors import MissingExtraError

app = typer.Typer()


@app.command()
@with_store
def mcp(
    store: Store,
    review: Annotated[
        bool, typer.Option("--review/--no-review", help="Hold agent-wide lessons until an operator approves them.")
    ] = True,
    debug: Annotated[bool, typer.Option("--debug", help="Log each call on stderr, without its text.")] = False,
    model: Model = None,
    base_url: BaseUrl = None,
) -> None:
    """Serve MCP on stdin and stdout, for a host such as Claude Code or Cursor."""
    try:
        from hardwon.server.mcp.stdio import serve_stdio
    except ModuleNotFoundError as error:
        raise MissingExtraError("The MCP server", "server") from error

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if debug:
        logging.getLogger("hardwon").setLevel(logging.DEBUG)
    with store.open_agent(model=model, base_url=base_url) as agent:
        serve_stdio(agent, user=store.user, review=review)
