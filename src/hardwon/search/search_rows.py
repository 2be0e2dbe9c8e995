"""Turn memories into search rows and back. Each holds a memory, its terms and its vectors, and is quick to load."""

import json
import struct
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from zlib import crc32

import numpy as np
import Stemmer

from hardwon.embedding.embedder import Vectors
from hardwon.english import lexicon as english
from hardwon.records.memories import Memory
from hardwon.search.postings import has_speaker, pack_terms
from hardwon.search.vectors import pack_vectors
from hardwon.store.engine.backend import dump_json
from hardwon.store.tables.search_rows import SearchRows

# Raise this with any change to the bytes of a search row, which includes how words.py and postings.py cut a text.
_FORMAT = 1
_WORD_LISTS = (sorted(english.STOP_WORDS), english.IRREGULAR_FORMS, english.TIME_WORDS)
RECIPE = crc32(repr((_FORMAT, Stemmer.version(), _WORD_LISTS)).encode())
"""A stored search row of any other recipe is made again."""

HEAD = np.dtype(
    [
        *((name, "<i8") for name in ("at", "expiry", "created_at", "updated_at")),
        ("importance", "<f8"),
        *((name, "<u4") for name in ("text_hash", "length", "terms", "passages", "width")),
        ("has_speaker", "?"),
    ]
)
_HEAD = struct.Struct("<4qd5I?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NEVER = np.iinfo(np.int64).max
_NO_LABELS = "[{},[]]"


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def text_hash(text: str) -> int:
    return crc32(text.strip().encode(errors="replace"))


def make_search_rows(memories: Sequence[Memory], vectors: Sequence[Vectors | None]) -> SearchRows:
    """Each memory comes with the vectors of its passages, if any."""
    search_rows = []
    for memory, passages, codes in zip(memories, vectors, pack_vectors(vectors), strict=True):
        terms, distinct, length = pack_terms(memory.text)
        head = _HEAD.pack(
            microseconds(memory.at),
            microseconds(memory.expires_at) if memory.expires_at else _NEVER,
            microseconds(memory.created_at),
            microseconds(memory.updated_at),
            memory.importance,
            text_hash(memory.text),
            length,
            distinct,
            *((0, 0) if passages is None else passages.shape),
            has_speaker(memory.text),
        )
        labels = dump_json([dict(memory.metadata), memory.tags]) if memory.metadata or memory.tags else _NO_LABELS
        search_rows.append((memory.user, memory.id, memory.session, memory.text, labels, head, terms, codes))
    return SearchRows(*zip(*search_rows, strict=True))


def fields_of(head: bytes, labels: str) -> dict[str, Any]:
    """The fields of a memory that a search row does not hold as they are."""
    at, expiry, created_at, updated_at, importance = _HEAD.unpack(head)[:5]
    metadata, tags = json.loads(labels)
    return {
        "metadata": metadata,
        "tags": tuple(tags),
        "importance": importance,
        "at": _EPOCH + at * _MICROSECOND,
        "expires_at": None if expiry == _NEVER else _EPOCH + expiry * _MICROSECOND,
        "created_at": _EPOCH + created_at * _MICROSECOND,
        "updated_at": _EPOCH + updated_at * _MICROSECOND,
    }


class Records:
    """The memories of an index, by row. Each is unpacked when asked for, so no two callers share its metadata."""

    def __init__(self) -> None:
        self.users: list[str | None] = []
        self.ids: list[str] = []
        self.sessions: list[str | None] = []
        self.texts: list[str] = []
        self.labels: list[str] = []
        self._heads = bytearray()

    def __getitem__(self, row: int) -> Memory:
        return Memory(**self.fields(row))

    def fields(self, row: int) -> dict[str, Any]:
        plain = {"id": self.ids[row], "text": self.texts[row], "user": self.users[row], "session": self.sessions[row]}
        return plain | fields_of(bytes(self._heads[row * HEAD.itemsize : (row + 1) * HEAD.itemsize]), self.labels[row])

    def extend(self, search_rows: SearchRows, heads: bytes) -> None:
        self.users += search_rows.user
        self.ids += search_rows.id
        self.sessions += search_rows.session
        self.texts += search_rows.text
        self.labels += search_rows.labels
        self._heads += heads

    def forget(self, row: int) -> None:
        self.texts[row], self.labels[row] = "", _NO_LABELS
