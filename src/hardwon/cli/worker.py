"""Commands: worker."""

import typer

app = typer.Typer()
