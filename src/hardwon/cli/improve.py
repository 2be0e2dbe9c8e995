"""`hardwon improve`."""

import typer

app = typer.Typer()
