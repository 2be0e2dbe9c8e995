"""Match a file against the paths that checks name."""

import os
import re
from fnmatch import fnmatchcase

from hardwon.checks.calls.effects import Touch

TESTS = "tests"
"""As a path, this stands for test files wherever a language keeps them."""
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/|(?:^|/)(?:test_|conftest\.)|[._](?:test|spec)s?\.|Tests?\."
)
_NO_CODE = re.compile(r"\.(?:mdx?|mdc|txt|rst|adoc|log|out|csv|patch|diff|snap)$", re.IGNORECASE)
_AT_ANY_DEPTH = re.compile(r"node_modules|dist|build|vendor|migrations|generated|__|\.?venv|target")
_SAMPLE = re.compile(r"\.(?:example|sample|template|dist)$")


def is_under(touch: Touch, pattern: str) -> bool:
    """As in .gitignore, it matches at any depth unless it starts with a slash, and a folder covers all in it."""
    if pattern == TESTS:
        return not touch.is_outside and bool(_TEST_FILE.search(touch.path if "." in touch.path else f"{touch.path}/"))
    pattern = os.path.expanduser(pattern)
    # A project with a folder app/ at its top means that one, and not src/app/.
    top = os.path.join(touch.root, pattern) if touch.root and not _AT_ANY_DEPTH.match(pattern) else ""
    anchored = pattern.startswith(("/", "./")) or os.path.isdir(top)
    if touch.is_outside and not pattern.startswith("/"):
        return False
    wanted = [part for part in pattern.split("/") if part not in ("", ".")]
    parts = touch.path.strip("/").split("/")
    if wanted in ([".env"], [".env*"], [".env.*"]):
        return parts[-1].split(".")[:2] == ["", "env"] and not _SAMPLE.search(parts[-1])
    if touch.how == "delete" and parts == wanted[: len(parts)]:
        return True
    return bool(wanted) and any(_begins(parts[start:], wanted) for start in range(1 if anchored else len(parts)))


def is_code(touch: Touch) -> bool:
    return not touch.is_outside and not _NO_CODE.search(touch.path)


def _begins(parts: list[str], wanted: list[str]) -> bool:
    if not wanted:
        return True
    if wanted[0] == "**":
        later = [it for it in wanted if it != "**"]
        return any(_begins(parts[start:], later) for start in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0].lower(), wanted[0].lower()) and _begins(parts[1:], wanted[1:])
