"""`hardwon demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from hardwon.cli.options import BaseUrl, Model
from hardwon.cli.output import note, say
from hardwon.records.errors import MissingExtraError

app = typer.Typer()


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port. With 0, any free one.")] = 0,
    model: Model = None,
    base_url: BaseUrl = None,
) -> None:
    """Run the examples in a scratch database, and serve its dashboard. A model is used by the playground alone."""
    try:
        from hardwon.server.dashboard import sign_in_link
        from hardwon.server.http.surfaces import Settings
        from hardwon.server.running import run
    except ModuleNotFoundError as error:
        raise MissingExtraError("The demo", "server") from error
    from hardwon import Hardwon
    from hardwon.demo import SCENES

    with (
        TemporaryDirectory(prefix="hardwon-demo-") as folder,
        Hardwon(db := Path(folder, "demo.db"), model=model, base_url=base_url) as served,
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
