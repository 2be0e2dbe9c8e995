"""The closed vocabulary of checks, and the kinds that an operator adds to it."""

import inspect
import json
import re
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any

from hardwon.checks import code, counts, language, shape, snippets, spelling
from hardwon.checks.calls.kinds import ACTIONS, CALL_KINDS
from hardwon.checks.calls.source import CONSTRUCTS
from hardwon.records.answers import without_reasoning
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.lessons import Check

Test = Callable[..., str | None]

MAX_TEXT = 500

BUILT_IN: dict[str, Callable[..., Any]] = {
    **{name: partial(counts.check_count, of=name) for name in counts.COUNTABLES},
    "phrase": counts.check_phrase,
    "letter": counts.check_letter,
    "parts": counts.check_parts,
    "sections": counts.check_sections,
    "one_of": shape.check_one_of,
    "case": shape.check_case,
    "starts_with": shape.check_start,
    "ends_with": shape.check_end,
    "never_starts_with": shape.check_not_start,
    "never_ends_with": shape.check_not_end,
    "no_closing_question": shape.check_no_closing_question,
    "postscript": shape.check_postscript,
    "quoted": shape.check_quoted,
    "json": shape.check_json,
    "spelling": spelling.check_spelling,
    "language": language.check_language,
    "code_names": code.check_names,
    "code_definitions": code.check_definitions,
    "code_comments": code.check_comments,
    "code_import": code.check_import,
    **CALL_KINDS,
}
_registered: dict[str, Test] = {}
_valid: set[int] = set()
"""The hashes of the checks that have been validated, which takes longer than most take to run."""
_MOST_KEPT = 100_000

_Expectation = tuple[str, Callable[[Any], bool]]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and len(value) <= MAX_TEXT


def _choice(options: Collection[str]) -> _Expectation:
    return f"one of {', '.join(options)}", lambda value: isinstance(value, str) and value in options


_TEXT: _Expectation = (f"a text of 1 to {MAX_TEXT} characters", _is_text)
_COUNT: _Expectation = ("a whole number, 0 or more", lambda value: type(value) is int and value >= 0)
_FLAG: _Expectation = ("true or false", lambda value: isinstance(value, bool))
_ARGUMENTS: dict[str, _Expectation] = {
    "min": _COUNT,
    "max": _COUNT,
    "paragraph": ("a whole number, 1 or more", lambda value: type(value) is int and value >= 1),
    "letter": ("one character", lambda value: _is_text(value) and len(value) == 1),
    "texts": (
        "a list of 1 to 50 texts",
        lambda value: isinstance(value, list | tuple) and 0 < len(value) <= 50 and all(map(_is_text, value)),
    ),
    "wanted": _FLAG,
    "digit": _FLAG,
    "per": _choice(counts.UNITS),
    "case": _choice(("lower", "upper")),
    "variety": _choice(("british", "american")),
    "language": _choice(language.SCRIPTS),
    "of": _choice(code.ROLES),
    "casing": _choice(code.CASINGS),
    "part": _choice(code.PARTS),
    "action": _choice(ACTIONS),
    "construct": _choice(CONSTRUCTS),
}


def register_check(kind: str, test: Test) -> None:
    """Add a kind for this process. `test(draft, **args)` returns what is broken, or None."""
    if not isinstance(kind, str) or not re.fullmatch(r"[A-Za-z][\w.-]{0,63}", kind):
        raise InputError(f"{kind!r} cannot name a check. Use up to 64 letters, digits, dots, hyphens or underscores.")
    if kind in BUILT_IN:
        raise InputError(f"{kind!r} is a built-in kind of check. Give yours another name.")
    if not callable(test) or inspect.iscoroutinefunction(test):
        raise InputError(f"The test for {kind!r} must be a plain function: test(draft, **args) -> str | None.")
    _registered[kind] = test


def validate_check(check: Check) -> None:
    """Raise InputError unless the check can be stored and run."""
    test = _test_for(check.kind)
    try:
        signature = _signature(test) if check.kind in BUILT_IN else inspect.signature(test)
        signature.bind("", **check.args)
        json.dumps(dict(check.args), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {check.kind!r} check has unusable arguments: {error}. See docs/checks.md.") from error
    if check.kind in BUILT_IN and (problem := _problem(check, "max" in signature.parameters)):
        raise InputError(f"In the {check.kind!r} check, {problem}. See docs/checks.md.")


def run_check(check: Check, draft: str) -> str | None:
    """Say what the draft breaks and where, or None when it obeys. Its reasoning is not checked."""
    if (key := hash(f"{check.kind} {check.args}")) not in _valid:
        validate_check(check)
        if check.kind in BUILT_IN and len(_valid) < _MOST_KEPT:
            _valid.add(key)
    draft = without_reasoning(draft)
    if check.kind in CALL_KINDS:
        return snippets.check_forbidden(draft, check.args) if check.kind == "forbid_code" else None
    if check.kind in BUILT_IN:
        broken: str | None = BUILT_IN[check.kind](draft, **check.args)
        return broken
    try:
        message = _registered[check.kind](draft, **check.args)
    except Exception as error:
        raise HardwonError(f"The registered check {check.kind!r} raised {error!r}. Fix its test.") from error
    if message is not None and not isinstance(message, str):
        raise HardwonError(f"The registered check {check.kind!r} returned {message!r}. Return a message, or None.")
    return message or None


_signature = cache(inspect.signature)


def _test_for(kind: str) -> Callable[..., Any]:
    test = BUILT_IN.get(kind) or _registered.get(kind)
    if test is None:
        raise InputError(
            f"There is no kind of check named {kind!r}. If it is your own, call register_check in this process. "
            f"The built-in kinds are: {', '.join(BUILT_IN)}."
        )
    return test


def _problem(check: Check, counted: bool) -> str | None:
    args = check.args
    for name, value in args.items():
        expected, accepts = _ARGUMENTS.get(name, _TEXT)
        if not accepts(value):
            return f"{name} must be {expected}"
    if counted and "of" in args:
        return "there is no argument named of"
    if counted and not args.get("min") and "max" not in args:
        return "give min, max or both"
    if "max" in args and args.get("min", 0) > args["max"]:
        return "min must not exceed max"
    if check.kind == "forbid_code" and len(args.keys() & {"text", "construct", "module"}) != 1:
        return "give one of text, construct and module"
    if check.kind == "code_names" and len(args) == 1:
        return "give casing, prefix, suffix, contains or digit"
    if check.kind == "code_definitions" and args["of"] not in ("function", "method", "class"):
        return "of must be function, method or class"
    return "give the decorator's name" if args.get("part") == "decorator" and "name" not in args else None
