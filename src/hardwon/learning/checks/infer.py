"""Read checks from a rule in someone's own words."""

import re

from hardwon.records.lessons import Check


def infer_checks(text: str) -> tuple[Check, ...]:
    found = []
    for kind, name in (("bullets", "bullet"), ("emoji", "emoji"), ("commas", "comma")):
        if re.search(rf"\b(?:no|no more|stop using|(?:never|don't|do not) use) {name}", text, re.I):
            found.append(Check(kind, {"max": 0}))
    if re.search(r"use british (?:spelling|english)", text, re.I):
        found.append(Check("spelling", {"variety": "british"}))
    return tuple(found)
