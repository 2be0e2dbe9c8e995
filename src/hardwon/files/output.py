"""Write a file whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hardwon.records.errors import InputError


@contextmanager
def replacing(path: Path, *, make_folder: bool = False) -> Iterator[TextIO]:
    """An earlier file of that name stays as it is until the new one is complete, and keeps its permissions."""
    try:
        if make_folder:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
        # A pipe or a device is written to: a file must not take its place.
        special = path.exists() and not path.is_file()
        with _open(path) if special else _staged(path.resolve()) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def _open(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n")


@contextmanager
def _staged(path: Path) -> Iterator[TextIO]:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with _open(partial) as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
        partial.replace(path)
    finally:
        if partial.exists():
            partial.unlink()
