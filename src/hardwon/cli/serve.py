"""`hardwon serve`, `hardwon mcp` and `hardwon keys`."""

import os
from typing import Annotated

import typer

from hardwon.cli.options import BaseUrl, Json, Model, Store, noun, with_store
from hardwon.cli.output import note, print_json, print_table, say
from hardwon.records.errors import InputError, MissingExtraError
from hardwon.records.keys import Role

app = typer.Typer()


@app.command()
@with_store
def serve(
    store: Store,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port.")] = 3000,
    upstream: Annotated[
        str | None,
        typer.Option(
            envvar="HARDWON_UPSTREAM",
            help="The base URL of the provider behind the proxy. Its key is read from HARDWON_UPSTREAM_KEY.",
        ),
    ] = None,
    rate_limit: Annotated[int, typer.Option(min=1, help="Requests a second, for each key.")] = 1_000,
    max_body_mb: Annotated[int, typer.Option(min=1, help="The largest request body, in MiB.")] = 8,
    model: Model = None,
    base_url: BaseUrl = None,
) -> None:
    """Serve the dashboard, REST, GraphQL, MCP, a chat proxy, Dakera and Papr."""
    try:
        from hardwon.server.http.surfaces import Settings
        from hardwon.server.running import run
    except ModuleNotFoundError as error:
        raise MissingExtraError("The server", "server") from error

    if store.agent is not None or store.user is not None:
        raise InputError("A server serves every agent and user. To limit a client, give its key an --agent or --user.")
    settings = Settings(
        upstream=upstream,
        upstream_key=os.environ.get("HARDWON_UPSTREAM_KEY"),
        max_body_bytes=max_body_mb * 2**20,
        requests_per_second=rate_limit,
    )
    with store.open(model=model, base_url=base_url) as hardwon:
        if not hardwon.keys.list():
            note("Every request needs a key. Make one with: hardwon keys create NAME")
        run(hardwon, settings, host=host, port=port)


keys = noun(app, "keys", "Create, list and revoke keys to the server.")


@keys.command()
@with_store
def create(
    store: Store,
    name: Annotated[str, typer.Argument(help="What the key is for.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = "operator",
) -> None:
    """Print a new key, once. --agent and --user limit it."""
    with store.open() as hardwon:
        say(hardwon.keys.create(name, role=role, agent=store.agent, user=store.user).secret or "")


@keys.command("list")
@with_store
def list_(store: Store, as_json: Json = False) -> None:
    """List the tenant's keys."""
    with store.open(if_missing="empty") as hardwon:
        found = hardwon.keys.list()
    if as_json:
        print_json(found)
        return
    rows = ([it.id, it.role, it.agent, it.user, "revoked" if it.revoked_at else "valid", it.name] for it in found)
    print_table(["id", "role", "agent", "user", "state", "name"], rows, empty="No keys.")


@keys.command()
@with_store
def revoke(store: Store, key: Annotated[str, typer.Argument(help="The key's name or id.")]) -> None:
    """Stop a key from working, at once."""
    with store.open(if_missing="refuse") as hardwon:
        hardwon.keys.revoke(key)
    say("Revoked.")
