"""Hold the code in a draft to the rules about written code, and leave its prose alone."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hardwon.checks.calls import source
from hardwon.checks.calls.kinds import construct_of, in_words
from hardwon.checks.prose import code_blocks, without_blocks

_ENDINGS = {"typescript": "ts", "javascript": "js", "python": "py", "ruby": "rb", "rust": "rs", "shell": "sh"}
_STATEMENT = re.compile(r"[;{}]\s*$|[\w\])] ?[:+-]?= ?\S|\w\([^)\s].*\)\s*:?$|^\s*(?:import|from \S+ import) \S+$")


def check_forbidden(draft: str, args: Mapping[str, Any]) -> str | None:
    """A draft's code is in no file, so a rule for some files only does not apply."""
    if args.get("files", "*.")[:2] != "*.":
        return None
    sought = construct_of(args)
    return in_words("forbid_code", args) if any(source.count(sought, *it) for it in _snippets(draft)) else None


def _snippets(draft: str) -> Iterator[tuple[str, str]]:
    """With the file ending of each one's language. Outside a fence, only what reads as a statement counts."""
    yield from ((it.code, _ENDINGS.get(it.language, it.language)) for it in code_blocks(draft))
    for line in without_blocks(draft).splitlines():
        pieces = line.split("`")[1::2] if "`" in line else [line]
        yield from ((it, "") for it in pieces if _STATEMENT.search(it[:500]))
