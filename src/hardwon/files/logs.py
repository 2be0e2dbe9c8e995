"""Read a log that a program may still be writing. Apart from `jsonl`, which is too slow for a hook to import."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any


def whole_objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """A line that is cut short, or holds anything else, is passed over."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(line.decode("utf-8-sig", "replace")), dict):
                yield found
