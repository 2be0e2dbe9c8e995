"""Write a file whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hardwon.records.errors import InputError


@contextmanager
def replacing(path: Path, *, make_folder: bool = False) -> Iterator[TextIO]:
    """An earlier file of that name stays as it is until the new one is complete."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        if make_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()
