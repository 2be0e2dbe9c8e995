"""Read the objects of a JSON Lines file, or of a JSON array."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hardwon.files.text import FilePath, quoted, read_text
from hardwon.records.errors import InputError

_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"\s*,?\s*")
# Not strict: a raw tab in a string has only one possible meaning.
_DECODER = json.JSONDecoder(strict=False)


def read_jsonl(file: FilePath) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with the number of the line it starts on. A file with no objects is refused.

    Objects may be spread over several lines, or be the items of one array.
    """
    path = Path(file)
    return parse_objects(read_text(path), path.name)


def stream_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """As `read_jsonl`, for a file of any size that a program wrote: UTF-8, with exactly one object a line."""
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
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name}, line {number}, is not valid JSON. Is the file cut off?") from error


def parse_objects(text: str, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    text = text.rstrip()
    position, end = _skip(_SPACE, text, 0), len(text)
    if text.startswith("[", position) and _is_one_array(text, position):
        position, end = _skip(_SPACE, text, position + 1), end - 1
    if position >= end:
        raise InputError(f"{name} is empty. It should hold one JSON object a line.")
    line, counted = 1, 0
    while position < end:
        line, counted = line + text.count("\n", counted, position), position
        where = f"{name}, line {line}"
        value, position = _decode(text, position, where)
        if not isinstance(value, dict):
            raise InputError(f"{where}: {quoted(text[counted:position])} is not a JSON object. Put one {{...}} a line.")
        yield line, value
        position = _skip(_SEPARATOR, text, position)


def _is_one_array(text: str, start: int) -> bool:
    """Tell an array of the file's objects from a file with an array on each line."""
    return text.endswith("]") and not re.compile(r"\][ \t]*\n\[").search(text, start)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _decode(text: str, position: int, where: str) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{where}: this is not valid JSON ({error.msg.removesuffix(' at')} at line {error.lineno}, column "
            f"{error.colno}). Mend or remove it."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{where}: the JSON is nested too deeply or holds a huge number. Mend it.") from error
