"""A person's words wait in a file until they are learned, so that a locked database or a killed hook loses no rule."""

import json
import os
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from hardwon.integrations.coding_agents.places import data_path, private_folder


class Words(NamedTuple):
    text: str
    project: str
    root: str
    session: str
    turn: str
    at: float | None
    refused: tuple[str, dict[str, Any]] | None = None
    """The call that they had just refused."""
    lifts: list[str] = []  # noqa: RUF012
    """The lessons that they lift."""
    permits: list[str] = []  # noqa: RUF012
    """The sentences that allow something, and so teach nothing."""

    @property
    def key(self) -> str:
        """The same from a hook and from the transcript, so that a replay counts nothing twice."""
        return file_name(self.session, self.turn, self.text)


def file_name(*parts: str) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def keep(words: Words) -> None:
    partial = Path(private_folder("unread"), f"{words.key}.{os.getpid()}")
    partial.write_text(json.dumps(words))
    partial.replace(partial.with_suffix(".json"))


def waiting() -> list[tuple[Path, Words]]:
    """Oldest first."""
    found = []
    for path in Path(data_path("unread")).glob("*.json"):
        with suppress(FileNotFoundError, ValueError):
            found.append((path, Words(*json.loads(path.read_text()))))
    return sorted(found, key=lambda it: it[1].at or 0)
