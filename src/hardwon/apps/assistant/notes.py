"""Search a user's notes: their memories, and the paragraphs of the files that the operator named."""

import re
import textwrap
import threading
import weakref
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.files.text import read_text, require_storable
from hardwon.records.errors import InputError
from hardwon.runtime import Context
from hardwon.search.ranking import RELEVANT

SUFFIXES = (".md", ".markdown", ".txt")
MAX_PARAGRAPHS = 20_000
_LONGEST = 800
_HITS = 5


class Notes:
    """The files are indexed in a scratch database, so that nothing of them is copied into the agent's."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paragraphs = [it for path in paths for file in _files(Path(path)) for it in _paragraphs(file)]
        if len(self._paragraphs) > MAX_PARAGRAPHS:
            raise InputError(f"The notes have over {MAX_PARAGRAPHS:,} paragraphs. Add them as memories instead.")
        self._index: Agent | None = None
        self._indexing = threading.Lock()

    def search_notes(self, context: Context, query: str) -> str:
        """Search the user's notes."""
        if context.rehearsal:
            remembered = [memory.text for memory in context.briefing.memories]
        else:
            remembered = _search(context.agent, query, context.user)
        written = _search(self._indexed(), query, None) if self._paragraphs else []
        found = [text for pair in zip_longest(remembered, written) for text in pair if text]
        return "\n".join(f"- {text[:_LONGEST]}" for text in found[:_HITS]) or "No notes match."

    def _indexed(self) -> Agent:
        with self._indexing:
            if self._index is None:
                scratch = Hardwon(":memory:", embedder=None)
                weakref.finalize(self, scratch.close)
                index = scratch.agent()
                index.memories.add_many({"text": text} for text in self._paragraphs)
                self._index = index
            return self._index


def _search(agent: Agent, query: str, user: str | None) -> list[str]:
    return [hit.text for hit in agent.memories.search(query, user=user, limit=_HITS, min_score=RELEVANT)]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(it for it in path.rglob("*") if it.suffix.lower() in SUFFIXES and it.is_file())
    if not files:
        raise InputError(f"The folder {path} has no notes. They are files that end in {', '.join(SUFFIXES)}.")
    return files


def _paragraphs(file: Path) -> Iterator[str]:
    heading = ""
    for block in re.split(r"\n[ \t]*\n|\n(?=#|[-*] )", read_text(file)):
        text = block.strip()
        if text.startswith("#"):
            first, _, text = text.partition("\n")
            heading = f", {first.strip('# ')[:100]}"
        for piece in textwrap.wrap(text.removeprefix("- "), _LONGEST - 150):
            yield require_storable(f"{piece} ({file.name}{heading})", file.name)
