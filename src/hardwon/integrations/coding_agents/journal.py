"""What has happened in one conversation so far, as a file of JSON lines.

Hooks run side by side and must never wait for the database, so each only appends here. Turns become episodes later.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from hardwon.files.logs import whole_objects
from hardwon.integrations.coding_agents.places import data_path, private_folder

Entry = dict[str, Any]
_START, _END = 3_000, 1_000
FAILURES = "failures.jsonl"
_MAX_LOG = 200_000


class Journal:
    def __init__(self, session: str) -> None:
        self.session = re.sub(r"[^\w-]", "_", session, flags=re.ASCII)[:100]
        self.path = data_path("conversations", f"{self.session}.jsonl")

    @cached_property
    def entries(self) -> list[Entry]:
        return read_entries(self.path)

    def add(self, kind: str, **fields: Any) -> None:
        private_folder("conversations")
        entry = _append(self.path, {"kind": kind, **fields})
        if "entries" in vars(self):
            self.entries.append(entry)

    def add_step(self, id: str, tool: str, arguments: Mapping[str, Any], folder: str, **outcome: Any) -> None:
        from hardwon.records.secret_files import mask_call, mask_error
        from hardwon.records.secrets import mask_json

        if isinstance(error := outcome.get("error"), str):
            outcome["error"] = mask_error(arguments, error)
        kept = {"arguments": _shortened(mask_call(arguments), 0), **_shortened(mask_json(outcome), 0)}
        self.add("step", id=id, tool=tool, folder=folder, **kept)

    def of(self, kind: str, *, since: str | None = None) -> list[Entry]:
        """The entries of a kind, perhaps only those after the last of another."""
        start = max((at for at, it in enumerate(self.entries) if it["kind"] == since), default=0)
        return [it for it in self.entries[start:] if it["kind"] == kind]

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self.path)


def all_journals() -> list[Journal]:
    folder = data_path("conversations")
    return [Journal(name.removesuffix(".jsonl")) for name in (os.listdir(folder) if os.path.isdir(folder) else ())]


def log_failure(during: str, error: Exception) -> None:
    """What went wrong in any conversation's hook is kept in one file, which the doctor shows."""
    from hardwon.records.secrets import mask

    with suppress(OSError):
        private_folder()
        if os.path.exists(log := data_path(FAILURES)) and os.path.getsize(log) > _MAX_LOG:
            os.remove(log)
        _append(log, {"event": during, "error": mask(f"{type(error).__name__}: {error}"[:500])})


def _append(path: str, entry: Entry) -> Entry:
    """In one write, which the system keeps whole. The line break before it ends a line that a kill cut short."""
    entry = {"at": time.time(), **entry}
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, f"\n{json.dumps(entry)}".encode())
    finally:
        os.close(descriptor)
    return entry


def read_entries(path: str) -> list[Entry]:
    with suppress(FileNotFoundError), open(path, "rb") as lines:
        return list(whole_objects(lines))
    return []


def _shortened(value: Any, depth: int) -> Any:
    """Of a long text, both ends stay, and the lines of a patch that name files."""
    if isinstance(value, str):
        if len(value) > _START + _END:
            named = re.findall(r"\n\*\*\* .{1,500}", value[_START:-_END])[:100]
            value = "".join([value[:_START], *named, "\n", value[-_END:].partition("\n")[2]])
        return value.encode(errors="replace").decode().replace("\0", "")
    if isinstance(value, Mapping):
        return {key: _shortened(it, depth + 1) for key, it in list(value.items())[:20]} if depth < 3 else {}
    return [_shortened(it, depth + 1) for it in value[:20] if depth < 3] if isinstance(value, list) else value
