"""Write cases so that a person can read them, and add to a file without undoing that person's edits."""

import json
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from hardwon.evals.cases import input_key, read_cases
from hardwon.files.jsonl import read_jsonl
from hardwon.files.output import replacing
from hardwon.records.cases import Case

_FIRST = ("id", "note", "tags", "protected", "source", "user", "history", "task")


def add_cases(cases: Sequence[Case], path: Path) -> list[Case]:
    """Returns those that were new to the file. A `.jsonl` file gets a case a line, and any other an indented array."""
    held = read_cases(path, scored=True) if path.is_file() and path.stat().st_size else []
    known = {key for it in held for key in (it.id, input_key(it), *it.source)}
    new = [it for it in cases if known.isdisjoint((it.id, input_key(it), *it.source))]
    if new:
        written = [*(it for _, it in (read_jsonl(path) if held else ())), *map(as_written, new)]
        with replacing(path, private=False) as file:
            if path.suffix.lower() == ".jsonl":
                file.writelines(f"{json.dumps(it, ensure_ascii=False)}\n" for it in written)
            else:
                file.write(f"{json.dumps(written, ensure_ascii=False, indent=2)}\n")
    return new


def as_written(case: Case) -> dict[str, Any]:
    """What it is comes first, then what it expects, and the long recorded results last."""
    given = _plain(case)
    return {name: given[name] for name in (*_FIRST, *sorted(given, key="recorded".__eq__)) if name in given}


def _plain(value: Any) -> Any:
    """Without the fields that are as they would be if left out."""
    if is_dataclass(value):
        named = ((it, getattr(value, it.name)) for it in fields(value))
        return {it.name: _plain(held) for it, held in named if held is not it.default and (it.default is None or held)}
    return [_plain(it) for it in value] if isinstance(value, tuple | list) else value
