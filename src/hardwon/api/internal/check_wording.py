"""Say in words what a check asks of a reply."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from hardwon.checks.calls.kinds import CALL_KINDS, in_words
from hardwon.checks.counts import COUNTABLES
from hardwon.checks.kinds import validate_check
from hardwon.records.errors import InputError
from hardwon.records.lessons import Check

_COUNTED = {
    "phrase": "mentions of “{text}”",
    "letter": "uses of the letter “{letter}”",
    "parts": "parts divided by “{separator}”",
    "sections": "sections marked “{marker}”",
}
_SENTENCES = {
    "starts_with": "Starts with “{text}”",
    "ends_with": "Ends with “{text}”",
    "never_starts_with": "Does not start with “{text}”",
    "never_ends_with": "Does not end with “{text}”",
    "no_closing_question": "Does not end with a question",
    "case": "All in {case} case",
    "spelling": "Uses {variety} spelling",
    "language": "Is in {language}",
    "json": "Is valid JSON",
    "quoted": "Is inside quotation marks",
    "postscript": "Has a postscript",
}


def check_in_words(check: Check) -> str:
    try:
        validate_check(check)
    except InputError:
        return _as_given(check)
    kind, args = check.kind, defaultdict(str, check.args)
    if kind in COUNTABLES or kind in _COUNTED:
        noun = COUNTABLES[kind].noun if kind in COUNTABLES else _COUNTED[kind].format_map(args)
        return f"{_amount(check.args)} {noun}" + (f" in each {args['per']}" if args["per"] else "")
    if kind in CALL_KINDS:
        return in_words(kind, check.args).rstrip(".")
    if kind == "one_of":
        return "Says one of: " + ", ".join(f"“{text}”" for text in args["texts"])
    if kind in _SENTENCES:
        args.update({name: args[name].title() for name in ("variety", "language")})
        return _SENTENCES[kind].format_map(args) + (f" in paragraph {args['paragraph']}" if args["paragraph"] else "")
    return _as_given(check)


def _as_given(check: Check) -> str:
    details = ", ".join(f"{name}: {value}" for name, value in check.args.items())
    return check.kind.replace("_", " ").capitalize() + (f" ({details})" if details else "")


def _amount(args: Mapping[str, Any]) -> str:
    least, most = args.get("min", 0), args.get("max")
    if most is None:
        return "One or more" if least <= 1 else f"At least {least}"
    if least == most:
        return f"Exactly {most}" if most else "No"
    return f"{least} to {most}" if least else f"At most {most}"
