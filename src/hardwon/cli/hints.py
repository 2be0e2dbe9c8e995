"""Suggest a next command that works when it is pasted."""

from shlex import quote

from hardwon.cli.options import Store


def command(store: Store, words: str) -> str:
    """With the options that lead it to the same database, agent and user."""
    options = (f" --{name} {quote(value)}" for name, value in vars(store).items() if value != getattr(Store, name))
    return f"hardwon {words}{''.join(options)}"
