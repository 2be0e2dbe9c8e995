"""`hardwon chat`."""

import typer

app = typer.Typer()
