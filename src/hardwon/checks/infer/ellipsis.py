"""Part two rules that share their words, so that either can later be replaced alone."""

import re

_EDGE = r"(?:start|begin|prefix|end|finish|suffix)"
_QUOTED = r"(?:'\w{1,40}'|\"\w{1,40}\"|`\w{1,40}`)"
_THINGS = r"(?:(?!and |with )\w{1,30} ){1,5}"
_TWO_AFFIXES = re.compile(
    rf"(?P<lead>(?:(?:please|always|you should) ){{0,2}})(?P<verb>{_EDGE}) (?P<things>{_THINGS})"
    rf"with (?P<affix>{_QUOTED})"
    rf",? and (?:(?P<other_verb>{_EDGE}) )?(?:them |(?P<other_things>{_THINGS}))with (?P<other_affix>{_QUOTED})[.!]?",
    re.IGNORECASE,
)


def spelled_out(rule: str) -> list[str]:
    """ "Start names with 'a_' and end them with '_b'" is two rules, the second being "end names with '_b'"."""
    found = _TWO_AFFIXES.fullmatch(rule)
    if not found:
        return [rule]
    verb, things = found["other_verb"] or found["verb"], found["other_things"] or found["things"]
    return [
        f"{found['lead']}{found['verb']} {found['things']}with {found['affix']}",
        f"{found['lead']}{verb} {things}with {found['other_affix']}",
    ]
