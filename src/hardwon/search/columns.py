"""Arrays that grow a row at a time, and let a filter run over every row at once."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hardwon.records.where import typed

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Scores = NDArray[np.float32]
_Scalar = TypeVar("_Scalar", bound=np.generic)


class Column(Generic[_Scalar]):
    """An array with room to spare at its end. `values` is the part in use."""

    def __init__(self, dtype: type[_Scalar]) -> None:
        self._buffer: NDArray[_Scalar] = np.empty(0, dtype)
        self.values = self._buffer

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def extend(self, more: ArrayLike) -> None:
        added = np.asarray(more, self._buffer.dtype)
        if not len(added):
            return
        start, end = len(self.values), len(self.values) + len(added)
        if end > len(self._buffer):
            self._buffer = np.empty((end + end // 4 + 4, *added.shape[1:]), added.dtype)
            if start:
                self._buffer[:start] = self.values
        self._buffer[start:end] = added
        self.values = self._buffer[:end]


class Categories:
    """One JSON value for each row, coded so that a test runs once for each distinct value."""

    def __init__(self) -> None:
        self._codes = Column(np.intp)
        self._code_of: dict[Hashable, int] = {}
        self._distinct: list[Any] = []

    def __len__(self) -> int:
        return len(self._codes.values)

    @property
    def nbytes(self) -> int:
        return self._codes.nbytes + 100 * len(self._distinct)

    def code(self, value: Any) -> int:
        code = self._code_of.setdefault(typed(value), len(self._distinct))
        if code == len(self._distinct):
            self._distinct.append(value)
        return code

    def extend(self, codes: ArrayLike) -> None:
        self._codes.extend(codes)

    def among(self, wanted: Iterable[Hashable]) -> Mask:
        chosen = np.zeros(len(self._distinct), np.bool_)
        chosen[[self._code_of[value] for value in wanted if value in self._code_of]] = True
        return chosen[self._codes.values]

    def passing(self, test: Callable[[Any], bool]) -> Mask:
        return np.fromiter(map(test, self._distinct), np.bool_, len(self._distinct))[self._codes.values]
