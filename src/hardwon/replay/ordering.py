"""Choose the order of a replay, and name its items so that a rerun knows them."""

import json
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Protocol, TypeVar

from hardwon.replay.options import ReplayOptions


class _Timed(Protocol):
    @property
    def at(self) -> datetime | None: ...


T = TypeVar("T", bound=_Timed)


def in_order(items: Sequence[T], options: ReplayOptions) -> list[T]:
    """Shuffled if asked, else oldest first if all have a time, else as in the file. The limit comes last."""
    ordered = list(items)
    if options.shuffle is not None:
        random.Random(int(options.shuffle)).shuffle(ordered)
    elif all(item.at for item in ordered):
        ordered.sort(key=lambda item: item.at.timestamp() if item.at else 0)
    return ordered[: options.limit]


def fingerprints(contents: Iterable[object]) -> list[str]:
    """A name made of an item's content and how many like it came before, so not of its file or its place there."""
    copies: Counter[bytes] = Counter()
    names = []
    for content in contents:
        digest = blake2b(json.dumps(content, default=str).encode()).digest()
        copies[digest] += 1
        names.append(blake2b(b"%b%d" % (digest, copies[digest]), digest_size=12).hexdigest())
    return names
