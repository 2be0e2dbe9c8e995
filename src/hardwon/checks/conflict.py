"""Tell when two checks ask for opposite things."""

import math
import re

from hardwon.checks.calls.kinds import advises_what_is_banned
from hardwon.checks.counts import COUNTABLES, phrase_pattern
from hardwon.checks.kinds import BUILT_IN, run_check
from hardwon.checks.shape import ends, starts
from hardwon.records.lessons import Check

_INCLUDES = {
    "list_items": ("bullets", "numbered_items"),
    "highlights": ("bold", "italics"),
    "asterisks": ("bold",),
    "markdown": ("headings", "tables", "bold", "italics", "highlights", "code_blocks"),
    "characters": ("words", "sentences"),
    "words": ("sentences", "paragraphs", "capital_words"),
    "sentences": ("paragraphs",),
    "lines": ("paragraphs", "bullets", "numbered_items", "list_items"),
}
"""A draft has at least as many of the key as of each value."""

_NOT_IN_JSON = ("bullets", "numbered_items", "list_items", "headings", "tables")
_REQUIRES_TEXT = ("phrase", "starts_with", "ends_with")


def conflicts(first: Check, second: Check) -> bool:
    """Whether no sensible draft meets both. Nothing is known of registered kinds, so they conflict with none."""
    if first.kind not in BUILT_IN or second.kind not in BUILT_IN:
        return False
    return _rules_out(first, second) or _rules_out(second, first)


def _rules_out(one: Check, other: Check) -> bool:
    if one.kind == other.kind and _disagree(one, other):
        return True
    least, most = other.args.get("min", 0), one.args.get("max", math.inf)
    if other.kind in _INCLUDES.get(one.kind, ()) and "per" not in one.args:
        return bool(least > most)
    if one.kind == "json":
        return other.kind in ("starts_with", "ends_with", "postscript") or (other.kind in _NOT_IN_JSON and least > 0)
    if one.kind == "case" and other.kind == "capital_words":
        return bool(least > 0 if one.args["case"] == "lower" else "max" in other.args)
    if other.kind in _REQUIRES_TEXT and (other.kind != "phrase" or least):
        return _forbids(one, other)
    return False


def _forbids(one: Check, requirement: Check) -> bool:
    text = requirement.args["text"]
    if one.kind == f"never_{requirement.kind}" or one.kind == "spelling":
        return run_check(one, text) is not None
    if one.kind == "no_closing_question":
        return requirement.kind == "ends_with" and run_check(one, text) is not None
    if one.kind == "phrase":
        return one.args.get("max") == 0 and bool(re.search(phrase_pattern(one.args["text"]), text))
    return one.kind in COUNTABLES and len(COUNTABLES[one.kind].find(text)) > one.args.get("max", math.inf)


def _disagree(one: Check, other: Check) -> bool:
    a, b = one.args, other.args

    def same(*names: str) -> bool:
        return all(str(a.get(name)).lower() == str(b.get(name)).lower() for name in names)

    match one.kind:
        case "case" | "spelling" | "language":
            return dict(a) != dict(b)
        case "starts_with" | "ends_with":
            fits = starts if one.kind == "starts_with" else ends
            return same("paragraph") and not fits(a["text"], b["text"]) and not fits(b["text"], a["text"])
        case "code_names":
            return same("of") and any(
                name in a and name in b and not fits(a[name], b[name]) and not fits(b[name], a[name])
                for name, fits in (("casing", str.__eq__), ("prefix", str.startswith), ("suffix", str.endswith))
            )
        case "forbid_command" | "forbid_code":
            return advises_what_is_banned(a, b) or advises_what_is_banned(b, a)
        case "code_definitions" | "code_comments" | "code_import":
            return same("of", "part", "name", "module") and a.get("wanted", True) != b.get("wanted", True)
    if one.kind == "phrase" and "instead" in a and "instead" in b and a["instead"].lower() == b["text"].lower():
        return bool(b["instead"].lower() == a["text"].lower())
    comparable = same("text", "letter", "separator") and (same("per") or "per" not in a)
    return comparable and bool(b.get("min", 0) > a.get("max", math.inf))
