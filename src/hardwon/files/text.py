"""Read a file of bounded size, as bytes or as text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hardwon.records.errors import InputError
from hardwon.records.inputs import UNSTORABLE
from hardwon.records.limits import MAX_TEXT

FilePath = str | os.PathLike[str]

MAX_FILE_BYTES = 200_000_000
# Given every encoding it knows, the detector takes a short Western file for Greek or Icelandic.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "cp932", "cp949", "gb18030")


@contextmanager
def opened(path: Path, limit: int) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            _require_small(path, os.fstat(file.fileno()).st_size, limit)
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_bytes(path: Path) -> bytes:
    with opened(path, MAX_FILE_BYTES) as file:
        # A pipe has no size, so the read is bounded as well.
        data = file.read(MAX_FILE_BYTES + 1)
    _require_small(path, len(data), MAX_FILE_BYTES)
    return data


def _require_small(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path.name} is over the limit of {limit // 10**6:,} MB. Split it into smaller files.")


def read_text(path: Path) -> str:
    """The file's text, with every line ending in a line feed."""
    import chardet

    data = read_bytes(path)
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeError as error:
        raise InputError(f"{path.name} is damaged, or is not a text file. Save it again as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def require_storable(text: str, where: str) -> str:
    """Refuse a text that is too long, or holds a character that no database keeps."""
    if len(text) > MAX_TEXT:
        raise InputError(f"{where} has {len(text):,} characters, and the limit is {MAX_TEXT:,}. Shorten or remove it.")
    if found := UNSTORABLE.search(text):
        raise InputError(f"{where} holds the character U+{ord(found[0]):04X}, which cannot be stored. Remove it.")
    return text


def quoted(value: str, limit: int = 60) -> str:
    """A user's value for a message: short, on one line, with control characters escaped."""
    return repr(value if len(value) <= limit else value[: limit - 3] + "...")
