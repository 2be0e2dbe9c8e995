"""Find the key that a request holds; sign a browser in and out."""

from datetime import timedelta

from hardwon.api.hardwon import Hardwon
from hardwon.api.internal.access import Access
from hardwon.records.keys import Key
from hardwon.store.tables import keys, sign_ins


class SignIns:
    """It spans tenants, since only the key says which one is meant."""

    def __init__(self, hardwon: Hardwon) -> None:
        self._hardwon, self._database = hardwon, hardwon._database
        self.may_block = self._database.is_postgresql
        """A read of SQLite waits for no writer, and is quicker than the trip to a thread."""

    def by_key(self, secret: str) -> Access | None:
        with self._database.read() as connection:
            return self._access(keys.find_valid(connection, secret))

    def by_cookie(self, cookie: str) -> Access | None:
        with self._database.read() as connection:
            return self._access(sign_ins.find_valid(connection, cookie, "cookie"))

    def has_keys(self) -> bool:
        with self._database.read() as connection:
            return keys.any_valid(connection)

    def new_code(self, key: Key, lasts: timedelta) -> str:
        """For a link that signs one browser in, once."""
        with self._database.write() as connection:
            return sign_ins.begin(connection, key, "link", lasts)

    def begin(self, secret: str, code: str, lasts: timedelta) -> str | None:
        """A cookie in exchange for a link's code or, with none, a key's secret. None if that is not valid."""
        with self._database.read() as connection:
            key = sign_ins.find_valid(connection, code, "link") if code else keys.find_valid(connection, secret)
        if key is None:
            return None
        with self._database.within(key.tenant).write() as connection:
            if code and not sign_ins.end(connection, code):
                return None
            return sign_ins.begin(connection, key, "cookie", lasts)

    def end(self, cookie: str) -> None:
        with self._database.write() as connection:
            sign_ins.end(connection, cookie)

    def _access(self, key: Key | None) -> Access | None:
        return None if key is None else Access(key, self._hardwon._as_tenant(key.tenant))
