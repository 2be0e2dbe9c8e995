"""Move, back up and restore a whole database. A backup is a SQLite file, and restoring it is a move."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hardwon.files.output import sqlite_header, staged
from hardwon.records.errors import ConflictError, InputError, StoreError
from hardwon.store.engine import versions
from hardwon.store.engine.database import Database
from hardwon.store.engine.unprepared import Unprepared
from hardwon.store.queries import copying
from hardwon.store.queries.copying import Progress
from hardwon.store.schema import REVISION
from hardwon.store.tables import jobs

Location = str | os.PathLike[str]
_SIDE_FILES = ("-wal", "-shm", "-journal")
_JOURNAL, _WRITE_AHEAD = 18, 2


def move(source: Database, to: Location, progress: Progress | None = None) -> dict[str, int]:
    with closing(_target(source, to)) as target:
        if target.path is not None and not target.path.exists():
            return _into_file(source, target.path, progress, replace=False)
        copying.require_empty(target)
        if target.is_postgresql:
            with target.read() as connection:
                target.backend.accept(connection)
        return copying.copy(source, target, progress)


def back_up(source: Database, to: Location, progress: Progress | None = None) -> dict[str, int]:
    if isinstance(to, str) and "://" in to:
        raise InputError("A backup is a file: give its path. To fill another database, use move.")
    with closing(_target(source, to)) as target:
        assert target.path is not None
        return _into_file(source, target.path, progress, replace=True)


def unfinished_jobs(source: Database) -> int:
    with source.read() as connection:
        found = jobs.backlog(connection)
    return found.waiting + found.running + found.parked


@contextmanager
def untouched(location: Location, *, upgrade: bool) -> Iterator[Database]:
    """A database to copy from. With `upgrade`, one of an earlier format is brought up to date in a scratch copy."""
    with closing(Unprepared(location)) as found:
        if (revision := found.revision()) is None:
            raise InputError(f"{found.name} holds no hardwon tables, so there is nothing to copy. Check its name.")
        if revision == REVISION or not (upgrade or found.is_postgresql):
            yield found
        elif found.is_postgresql:
            raise StoreError(f"{found.name} is in format {revision}. Use the release that wrote it, or open it first.")
        else:
            with TemporaryDirectory(prefix="hardwon-") as folder:
                copying.duplicate_file(found, scratch := Path(folder, found.name))
                with closing(Database(scratch)) as upgraded:
                    yield upgraded


def _target(source: Database, to: Location) -> Unprepared:
    if to == ":memory:":
        raise InputError("A copy in :memory: would be gone at once. Name a file.")
    target = Unprepared(to)
    if target.path is not None:
        if os.fspath(to).endswith(("/", os.sep)):
            raise InputError(f"{to} names a folder. Name a file, in a folder that exists.")
        try:
            _require_safe(target.path, source.path)
        except OSError as error:
            raise InputError(f"{target.path} cannot be written: {error.strerror}.") from error
    return target


def _require_safe(path: Path, source: Path | None) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder, a pipe or a device. Name a file.")
    if source and (path.resolve() in _side_files(source) or (path.exists() and path.samefile(source))):
        raise InputError(f"{path} is the database itself, or part of it. Name another file.")


def _into_file(source: Database, path: Path, progress: Progress | None, *, replace: bool) -> dict[str, int]:
    _require_no_log(path)
    if replace:
        _require_no_live_database(path)
    with source.snapshot() as connection:
        is_current = versions.is_current(connection, source.backend)
    with staged(path) as partial:
        with closing(Unprepared(partial)) as target:
            # Messages name the file that was asked for.
            target.name, target.backend.path = path.name, path
            if is_current:
                copying.drop_journal(target)
                counts = copying.copy(source, target, progress)
            else:
                # A backup from before an upgrade is the way back, so the earlier release must be able to open it.
                counts = copying.copy_as_it_is(source, target, partial)
        _require_no_log(path)
        if not replace and path.exists():
            raise ConflictError(f"Another program has created {path} meanwhile, and it was left as it is.")
    return counts


def _require_no_live_database(path: Path) -> None:
    """A backup may replace an earlier one. Opening a file switches it to the write-ahead log, as its header shows."""
    if header := sqlite_header(path):
        if header[_JOURNAL] != _WRITE_AHEAD:
            with suppress(StoreError), closing(Unprepared(path)) as found:
                if found.revision() is not None:
                    return
        raise ConflictError(f"{path} is a database that has been used, and was left as it is. Name another file.")


def _require_no_log(path: Path) -> None:
    """SQLite would apply another database's log to the new file, and ruin it."""
    for side in _side_files(path):
        if side.exists():
            raise ConflictError(
                f"{side} exists, so a database of that name is in use or was not closed. Name another file, or stop "
                f"whatever uses it and move {path.name} and {path.name}-* aside."
            )


def _side_files(path: Path) -> list[Path]:
    return [Path(f"{path.resolve()}{suffix}") for suffix in _SIDE_FILES]
