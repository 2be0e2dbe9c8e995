"""Read NaN and Infinity as null. They are not JSON, but Python and data frames write them."""

import re
from collections.abc import Callable

_TEXT_OR_NUMBER = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)', re.DOTALL)
_UNFINISHED = b"\\-NaInfity"
"""A piece that ends in one of these may end inside an escape or such a number."""


class NonFiniteAsNull:
    """A stream of JSON in UTF-8."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self._rest, self._in_text = read, b"", False

    def read(self, size: int) -> bytes:
        piece = self._piece(size) if size else b""
        opening = b'"' if self._in_text else b""
        self._in_text ^= piece.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"') % 2 == 1
        if b"NaN" not in piece and b"Infinity" not in piece:
            return piece
        return _TEXT_OR_NUMBER.sub(lambda it: b"null" if it[1] else it[0], opening + piece)[len(opening) :]

    def _piece(self, size: int) -> bytes:
        while more := self._read(size):
            if whole := more.rstrip(_UNFINISHED):
                piece, self._rest = self._rest + whole, more[len(whole) :]
                return piece
            self._rest += more
        piece, self._rest = self._rest, b""
        return piece
