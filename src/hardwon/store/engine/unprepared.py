"""Open a database as it is found."""

from hardwon.records.errors import InputError
from hardwon.store.engine import versions
from hardwon.store.engine.database import Database


class Unprepared(Database):
    """Opening it creates, migrates and switches nothing, so its tables may be missing or of another format."""

    def _prepare(self) -> None:
        pass

    def require_file(self) -> None:
        """Call before the first read, which would create a SQLite file that is missing."""
        if self.path is not None and not self.path.is_file():
            raise InputError(f"There is no database at {self.path}. Check the path.")

    def revision(self) -> str | None:
        """Its format, or None if it has no tables."""
        self.require_file()
        with self.snapshot() as connection:
            return versions.revision_of(connection, self.backend)
