"""Hold past tasks in the order they were learned, so that they can be read as of any earlier moment."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hardwon.records.answers import normal_form
from hardwon.search.columns import Column
from hardwon.store.queries.judged import Judged
from hardwon.suggestion.codes import Codes
from hardwon.suggestion.phrasing import Phrasing, phrasing_of

NO_ROW = -1
_NEVER = np.iinfo(np.intp).max
_ROW_BYTES = 750
_PHRASING_BYTES = 200


def key_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


class History:
    """Rows are only appended. A removed row is blanked, and the gaps are closed when they are half of all rows.

    Answered rows with the same task are linked by `earlier` and `later`, and only the last of them is a precedent.
    """

    def __init__(self) -> None:
        self.entries: dict[int, Judged] = {}
        self.row_of: dict[str, int] = {}
        self.answer_counts: Counter[int] = Counter()
        self.end = 0
        self._newest: dict[str, int] = {}
        self._phrasings: dict[int, Phrasing] = {}
        self._text_bytes = 0
        self._values, self._scales = Column(np.int8), Column(np.float32)
        self.visible, self.answered = Column(np.bool_), Column(np.bool_)
        self.answer_keys, self.task_keys = Column(np.int64), Column(np.uint32)
        self.earlier, self.later = Column(np.intp), Column(np.intp)

    @property
    def nbytes(self) -> int:
        return self._values.nbytes + _ROW_BYTES * len(self.entries) + self._text_bytes

    @property
    def codes(self) -> Codes:
        return Codes(self._values.values, self._scales.values)

    def newest(self, task: str) -> int:
        """The last answered row with this very task."""
        return self._newest.get(task.strip(), NO_ROW)

    def precedents(self, before: int) -> NDArray[np.bool_]:
        """Which of the rows before this one held the last answer to their task at that moment."""
        return self.answered.values[:before] & (self.later.values[:before] >= before)

    def phrasings(self, rows: Sequence[int]) -> list[Phrasing]:
        """A task is cut into words only when it is first compared."""
        known = self._phrasings
        for row in (row for row in rows if row not in known):
            known[row] = phrasing_of(self.entries[row].task)
            self._text_bytes += known[row].nbytes + _PHRASING_BYTES
        return [known[row] for row in rows]

    def extend(self, items: Sequence[Judged], codes: Codes) -> None:
        """Append items whose ids are not held."""
        start, rows = self.end, range(self.end, self.end + len(items))
        answers, tasks = [item.answer for item in items], [item.task.strip() for item in items]
        earlier = [NO_ROW] * len(items)
        for row, task, answer in zip(rows, tasks, answers, strict=True):
            if answer is not None:
                earlier[row - start] = self._newest.get(task, NO_ROW)
                self._newest[task] = row
        given = [answer for answer in answers if answer is not None]
        keys = {None: 0} | {answer: key_of(normal_form(answer)) for answer in set(given)}
        self.end = rows.stop
        self.entries.update(zip(rows, items, strict=True))
        self.row_of.update(zip([item.id for item in items], rows, strict=True))
        self.answer_counts.update(keys[answer] for answer in given)
        self._text_bytes += sum(item.characters for item in items)
        self._values.extend(codes.values)
        self._scales.extend(codes.scales)
        self.visible.extend([item.visible for item in items])
        self.answered.extend([answer is not None for answer in answers])
        self.answer_keys.extend([keys[answer] for answer in answers])
        self.task_keys.extend([crc32(task.encode(errors="surrogatepass")) for task in tasks])
        self.earlier.extend(earlier)
        self.later.extend([_NEVER] * len(items))
        for row, before in zip(rows, earlier, strict=True):
            if before != NO_ROW:
                self.later.values[before] = row

    def amend(self, row: int, item: Judged) -> None:
        """Replace an item by one with the same id, task and answer."""
        self._text_bytes += item.characters - self.entries[row].characters
        self.entries[row] = item
        self.visible.values[row] = item.visible

    def blank(self, row: int) -> None:
        item, key = self.entries.pop(row), int(self.answer_keys.values[row])
        del self.row_of[item.id]
        self._text_bytes -= item.characters
        if (phrasing := self._phrasings.pop(row, None)) is not None:
            self._text_bytes -= phrasing.nbytes + _PHRASING_BYTES
        self._values.values[row] = self.answer_keys.values[row] = 0
        self.visible.values[row] = self.answered.values[row] = False
        if item.answer is None:
            return
        self.answer_counts[key] -= 1
        if not self.answer_counts[key]:
            del self.answer_counts[key]
        earlier, later = int(self.earlier.values[row]), int(self.later.values[row])
        if earlier != NO_ROW:
            self.later.values[earlier] = later
        if later != _NEVER:
            self.earlier.values[later] = earlier
        elif earlier != NO_ROW:
            self._newest[item.task.strip()] = earlier
        else:
            del self._newest[item.task.strip()]

    def compacted(self) -> "History":
        """This history, or a copy without the blank rows when they outnumber the rest."""
        if self.end <= 2 * len(self.entries):
            return self
        copy = History()
        copy.extend(list(self.entries.values()), self.codes.at(np.fromiter(self.entries, np.intp)))
        return copy
