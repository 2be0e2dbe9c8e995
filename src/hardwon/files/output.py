"""Write a file whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hardwon.records.errors import InputError


@contextmanager
def replacing(path: Path, *, make_folder: bool = False, private: bool = True) -> Iterator[TextIO]:
    """An earlier file of that name stays as it is until the new one is complete, and keeps its permissions."""
    with _explained(path):
        if make_folder:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
        # A pipe or a device is written to: a file must not take its place.
        if path.exists() and not path.is_file():
            with _open(path) as file:
                yield file
        else:
            _require_no_database(path)
            with staged(path, private=private) as partial, _open(partial) as file:
                yield file


@contextmanager
def staged(path: Path, *, private: bool = True) -> Iterator[Path]:
    """An empty file beside `path` that takes its place at the end. Only its owner can read a new, private one."""
    with _explained(path):
        final = path.resolve()
        partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}")
        partial.touch(0o600 if private or final.exists() else 0o666, exist_ok=False)
        try:
            yield partial
            # Or a power cut could leave the name on a file with nothing in it.
            with partial.open("r+b") as file:
                os.fsync(file)
            if final.exists():
                shutil.copymode(final, partial)
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)


def sqlite_header(path: Path) -> bytes | None:
    """None if there is no such file, or it is no SQLite database."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        header = file.read(100)
    return header if header.startswith(b"SQLite format 3\0") else None


def _require_no_database(path: Path) -> None:
    final = path.resolve()
    whole = final.with_name(re.sub(r"(?<=.)-(wal|shm)$", "", final.name))
    # The log comes first: reading a database that this process has open would release its locks.
    if Path(f"{whole}-wal").exists() or sqlite_header(whole):
        raise InputError(f"{path} is a database, or part of one, and was left as it is. Name another file.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def _open(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n")
