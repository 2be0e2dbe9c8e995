"""Keep the indexes of recently used scopes in memory, under a cap."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from hardwon.embedding.forks import restart_after_fork

_LOCKS = 64
_ENTRY_OVERHEAD = 8_000


@dataclass(slots=True)
class Entry:
    index: Any
    epoch: int
    seen: int = -1
    """The revision that the index has caught up to."""
    after: int = -1
    """The index holds only what was written after this revision."""
    nbytes: int = 0


class IndexCache:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.restart()
        restart_after_fork(self)

    def restart(self) -> None:
        self._bytes = 0
        self._entries: OrderedDict[Hashable, Entry] = OrderedDict()
        self._guard = threading.Lock()
        self._locks = [threading.RLock() for _ in range(_LOCKS)]
        self._user_locks = [threading.RLock() for _ in range(_LOCKS)]

    def lock(self, family: Hashable) -> threading.RLock:
        """Indexes are not thread-safe: hold this, and no other family's, while using a family's agent-wide index."""
        return self._locks[hash(family) % _LOCKS]

    def user_lock(self, family: Hashable, user: str) -> threading.RLock:
        """The same for one user's index. Take it before the family's lock."""
        return self._user_locks[hash((family, user)) % _LOCKS]

    def take(self, key: Hashable) -> Entry | None:
        """Remove an entry until it is put back, so that a failure halfway through an update leaves nothing behind."""
        with self._guard:
            entry = self._entries.pop(key, None)
            self._bytes -= entry.nbytes if entry else 0
            return entry

    def put(self, key: Hashable, entry: Entry, *, spare: int) -> None:
        """The `spare` latest entries stay even above the cap, or a large scope would be rebuilt on every call."""
        entry.nbytes = entry.index.nbytes + _ENTRY_OVERHEAD
        with self._guard:
            self._entries[key] = entry
            self._bytes += entry.nbytes
            while self._bytes > self._max_bytes and len(self._entries) > spare:
                self._bytes -= self._entries.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        with self._guard:
            self._entries.clear()
            self._bytes = 0
