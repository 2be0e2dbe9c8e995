"""`hardwon dashboard`."""

import secrets
import threading
import webbrowser
from typing import Annotated
from urllib.parse import urlencode

import typer

from hardwon.cli.coding import opened_projects
from hardwon.cli.output import note, say
from hardwon.integrations.coding_agents.places import project_of
from hardwon.records.errors import MissingExtraError

app = typer.Typer()


@app.command()
def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port. With 0, any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the link, as well as print it.")] = True,
) -> None:
    """See your projects' rules, and the calls that they stopped, in a browser."""
    try:
        from hardwon.server.dashboard import sign_in_link
        from hardwon.server.http.surfaces import Settings
        from hardwon.server.running import run
    except ModuleNotFoundError as error:
        raise MissingExtraError("The dashboard", "server") from error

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
