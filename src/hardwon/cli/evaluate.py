"""`hardwon evaluate`."""

import typer

app = typer.Typer()
