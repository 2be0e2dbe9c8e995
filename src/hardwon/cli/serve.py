"""The commands that start a server: `hardwon serve`, `mcp`, `dashboard` and `demo`; and `keys` to it."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import note, print_table, say
from hardwon.records.errors import InputError, MissingExtraError
from hardwon.records.keys import Role

app = Commands()
keys = app.noun("keys", "Create, list and revoke keys to the server.")
AnyPort = Annotated[int, typer.Option(min=0, max=65_535, help="The port. With 0, any free one.")]


@app.command()
def serve(
    store: Store,
    llm: ModelOptions,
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
) -> None:
    """Serve the dashboard, REST, GraphQL, MCP, a chat proxy, Dakera and Papr."""
    with _needing_the_extra("The server"):
        from hardwon.server.http.surfaces import Settings
        from hardwon.server.running import run

    if store.agent is not None or store.user is not None:
        raise InputError("A server serves every agent and user. To limit a client, give its key an --agent or --user.")
    settings = Settings(
        upstream=upstream,
        upstream_key=os.environ.get("HARDWON_UPSTREAM_KEY"),
        max_body_bytes=max_body_mb * 2**20,
        requests_per_second=rate_limit,
    )
    with store.open(llm) as hardwon:
        if not hardwon.keys.list():
            note("Every request needs a key. Make one with: hardwon keys create NAME")
        run(hardwon, settings, host=host, port=port)


@app.command()
def mcp(
    store: Store,
    llm: ModelOptions,
    review: Annotated[
        bool, typer.Option("--review/--no-review", help="Hold agent-wide lessons until an operator approves them.")
    ] = True,
    debug: Annotated[bool, typer.Option("--debug", help="Log each call on stderr, without its text.")] = False,
) -> None:
    """Serve MCP on stdin and stdout, for a host such as Claude Code or Cursor."""
    with _needing_the_extra("The MCP server"):
        from hardwon.server.mcp.stdio import serve_stdio

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if debug:
        logging.getLogger("hardwon").setLevel(logging.DEBUG)
    with store.open_agent(llm) as agent:
        serve_stdio(agent, user=store.user, review=review)


@app.command()
def dashboard(
    port: AnyPort = 0,
    browser: Annotated[bool, typer.Option(help="Open the link, as well as print it.")] = True,
) -> None:
    """See your projects' rules, and the calls that they stopped, in a browser."""
    import secrets
    import webbrowser

    from hardwon.cli.coding import opened_projects
    from hardwon.integrations.coding_agents.places import project_of

    with _needing_the_extra("The dashboard"):
        from hardwon.server.dashboard import sign_in_link
        from hardwon.server.http.surfaces import Settings
        from hardwon.server.running import run

    with opened_projects() as projects:
        hardwon, here = projects.hardwon, project_of(".").name
        first = f"/dashboard?{urlencode({'agent': here})}" if here in hardwon.agents() else "/dashboard/projects"
        key = hardwon.keys.create(f"dashboard {secrets.token_hex(2)}")

        def invite(url: str) -> None:
            say(link := sign_in_link(hardwon, key, url, first=first))
            note("That link signs you in once. Ctrl+C stops the dashboard.")
            # A browser in the terminal would not return, and the server has yet to answer it.
            if browser:
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

        try:
            run(hardwon, Settings(), host="127.0.0.1", port=port, on_listening=invite)
        finally:
            hardwon.keys.revoke(key.id)


@app.command()
def demo(llm: ModelOptions, port: AnyPort = 0) -> None:
    """Run the examples in a scratch database, and serve its dashboard. A model is used by the playground alone."""
    with _needing_the_extra("The demo"):
        from hardwon.server.dashboard import sign_in_link
        from hardwon.server.http.surfaces import Settings
        from hardwon.server.running import run
    from tempfile import TemporaryDirectory

    from hardwon import Hardwon
    from hardwon.demo import SCENES

    with (
        TemporaryDirectory(prefix="hardwon-demo-") as folder,
        Hardwon(db := Path(folder, "demo.db"), model=llm.model, base_url=llm.base_url) as served,
    ):
        with Hardwon(db) as hardwon:
            for number, scene in enumerate(SCENES, 1):
                note(f"{number}/{len(SCENES)} {scene.agent}: {scene.doing}...")
                note(f"    {scene.play(hardwon.agent(scene.agent))}")
        key = served.keys.create("demo")

        def invite(url: str) -> None:
            note("\nOpen this link, which signs you in once:")
            say(sign_in_link(served, key, url, first=f"/dashboard?agent={SCENES[0].agent}"))
            note(f"To sign in again, use the key {key.secret}\nCtrl+C stops the demo and deletes its database.")

        run(served, Settings(), host="127.0.0.1", port=port, on_listening=invite)


@contextmanager
def _needing_the_extra(feature: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(feature, "server") from error


@keys.command()
def create(
    store: Store,
    name: Annotated[str, typer.Argument(help="What the key is for.")],
    role: Annotated[Role, typer.Option(help="What it may do.")] = "operator",
) -> None:
    """Print a new key, once. --agent and --user limit it."""
    with store.open() as hardwon:
        say(hardwon.keys.create(name, role=role, agent=store.agent, user=store.user).secret or "")


@keys.command("list")
def list_(store: Store) -> Json:
    """List the tenant's keys."""
    with store.open(if_missing="empty") as hardwon:
        found = hardwon.keys.list()
    rows = ([it.id, it.role, it.agent, it.user, "revoked" if it.revoked_at else "valid", it.name] for it in found)
    print_table(["id", "role", "agent", "user", "state", "name"], rows, empty="No keys.")
    return found


@keys.command()
def revoke(store: Store, key: Annotated[str, typer.Argument(help="The key's name or id.")]) -> None:
    """Stop a key from working, at once."""
    with store.open(if_missing="refuse") as hardwon:
        hardwon.keys.revoke(key)
    say("Revoked.")
