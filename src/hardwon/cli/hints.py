"""Suggest a next command that works when it is pasted."""

import os
from shlex import quote

from hardwon.cli.options import Store


def command(store: Store, words: str) -> str:
    """With the options that lead it to the same database, agent and user."""
    given = vars(store) | {"db": store.shown_db}
    if store.shown_db != store.db == os.environ.get("HARDWON_DB"):
        del given["db"]
    options = (f" --{name} {quote(value)}" for name, value in given.items() if value != getattr(Store, name))
    return f"hardwon {words}{''.join(options)}"
