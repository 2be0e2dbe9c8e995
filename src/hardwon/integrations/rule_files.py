"""Read the rules in AGENTS.md, CLAUDE.md and Cursor's files, and tell whether a file already says one."""

import re
from collections.abc import Sequence
from pathlib import Path

from hardwon.checks.infer import infer_checks
from hardwon.english.words import terms
from hardwon.feedback.clauses import standing_alone
from hardwon.files.text import read_text
from hardwon.integrations.rule_outline import statements
from hardwon.records.errors import InputError
from hardwon.records.lessons import Check, Lesson

PATTERNS = (
    "AGENTS.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".cursorrules",
    ".cursor/rules/**/*.md*",
)
MAX_RULES = 500
_MAX_RULE = 500
_FOR_SOME_FILES = re.compile(
    r"\A---\n(?!.*^alwaysApply: *true)(?=.*?^(?:globs|paths): *(?!$|\*\*/\*$|\[\])|.*?^paths:).*?\n---\n",
    re.DOTALL | re.MULTILINE,
)
_DIRECTS = re.compile(
    r"\b(?:never|always|must|should|do not|don't|avoid|prefer|instead of|make sure|ensure"
    r"|before (?:you )?commit\w*)\b|(?:^|[.:] )\W*(?:use|run|keep|write|follow|no|only|put|add|name|include|ask|check"
    r"|update)\b(?!:)",
    re.IGNORECASE,
)
_ASIDES = re.compile(
    r"(?i)^(?:(?:i (?:told|asked) you(?: to)?|i said|again|seriously|please|pls|hey|ffs)\b[\s,:]*)+"
    r"|,? (?:please|pls|ffs)\W*$"
)


def rule_files(root: Path) -> list[Path]:
    """A link to another of them counts once."""
    found = {it.resolve(): it for pattern in reversed(PATTERNS) for it in root.glob(pattern) if it.is_file()}
    return sorted(found.values())


def read_rules(file: Path) -> list[tuple[str, bool]]:
    """Each rule, and whether it holds without a condition that is stated above it."""
    text = read_text(file) if not file.is_file() or file.stat().st_size else ""
    is_for_all_files = not _FOR_SOME_FILES.match(text)
    rules = {
        line if not above else f"{above}: {line}": is_for_all_files and not above
        for above, line in statements(text)
        if len(line) <= _MAX_RULE and (_DIRECTS.search(line) or infer_checks(line))
    }
    if len(rules) > MAX_RULES:
        raise InputError(f"{file.name} holds {len(rules):,} rules, and the limit is {MAX_RULES}. Split it.")
    return list(rules.items())


def not_said_in(text: str, lessons: Sequence[Lesson]) -> list[Lesson]:
    """A line says a lesson if it has the same words, or all of its checks."""
    lines = [line for above, line in statements(text) if not above]
    said = {_gist(line) for line in lines}
    checks = [_without_advice(it) for line in lines for it in infer_checks(line)]
    new = []
    for lesson in lessons:
        ours = [_without_advice(it) for it in lesson.checks]
        if _gist(lesson.text) not in said and not (ours and all(it in checks for it in ours)):
            new.append(lesson)
            said.add(_gist(lesson.text))
            checks += ours
    return new


def for_a_team(text: str) -> str:
    """Without the asides of the moment in which it was said."""
    plain = _ASIDES.sub("", standing_alone(text)).strip().rstrip("!") or text
    return (
        plain[0].upper() + plain[1:]
        if re.match(r"(?:never|always|use|run|no|do|don'?t|stop|we|keep|avoid)\b", plain)
        else plain
    )


def _gist(text: str) -> tuple[frozenset[str], bool]:
    is_ban = bool(re.search(r"\b(?:never|not|no|dont|avoid|stop)\b|n['’]t\b", text, re.IGNORECASE))
    return frozenset(terms(for_a_team(text))) - frozenset(terms("always never avoid stop please dont")), is_ban


def _without_advice(check: Check) -> object:
    return check.kind, {name: value for name, value in check.args.items() if name != "instead"}
