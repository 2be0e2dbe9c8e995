"""Read JSON Lines that a program wrote, a line at a time, whatever the file's size."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hardwon.records.errors import InputError


def stream_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the number of its line."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.isspace():
                    continue
                if not isinstance(found := json.loads(line), dict):
                    raise InputError(f"{path.name}, line {number}, is not a JSON object.")
                yield number, found
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path.name}, line {number}, is not valid JSON. Is the file cut off?") from error
