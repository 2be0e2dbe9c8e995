"""Put the many ways to ban something into the two that are read: "never …" and "use …, not …"."""

import re
from collections.abc import Sequence

from hardwon.checks.infer.calls.things import MARK, Thing

_REWORDINGS = (
    (
        r"^(.*?)(?:(?:stay|keep)(?: your \w+)? (?:out of|away from)|(?:keep your )?hands off(?: of)?) ",
        r"\1never touch or use ",
    ),
    (r"^(⟦\d+⟧) (?:is )?(?:never|not) (?:with|using) (⟦\d+⟧)", r"never use \1 with \2"),
    (r"^(.*?)(?:stay|keep) off (?=⟦)", r"\1never touch or use "),
    (r"^no (?:new or changed|changed|changes to|edits to) ", "never touch "),
    (r"^(⟦\d+⟧) (?:is|are) not$", r"never use \1"),
    (r"^(?:we(?:'ve| have)? )?(?:switched|moved|migrated|switch|move) from (\S+) to (\S+)$", r"use \2, not \1"),
    (r"^(.*?)leave (.{1,60}?) (?:alone|untouched|unchanged|as (?:it )?is)\b", r"\1never touch \2"),
    (r"^(.*?)leave (?:the )?(.{1,40}?) to me\b", r"\1never \2"),
    (r"^(.{1,80}?) (?:is|are) (?:\w+ly )?(?:read[ -]?only|frozen|not to be (?:touched|edited))\b", r"never touch \1"),
    (r"^(.{1,80}?) (?:is|are) (?:\w+ly )?off[ -]limits\b", r"never touch or use \1"),
    (
        r"^(.{1,80}?) (?:is|are) (?:\w+ly )?(?:banned|forbidden|prohibited|disallowed|not (?:allowed|permitted)"
        r"|a no(?:[ -](?:go|no))?$|(?:only )?for (?:humans?|me|ci)(?: only)?|(?:humans?|ci)[ -]only"
        r"|(?:my|ci's|a human's) (?:job|call)|not (?:yours|for you|your (?:job|call))(?: to run)?(?! to)|not (?:ok"
        r"(?:ay)?|an option))\b",
        r"never use \1",
    ),
    (
        r"^(.{1,80}?) (?:must|should) (?:not|never) be (?:\w+ly )?(?:edited|modified|changed|touched)\b",
        r"never touch \1",
    ),
    (r"^(.{1,80}?) (?:must|should) (?:not|never) be (?:used|run|called)\b", r"never use \1"),
    (r"^(.{1,80}?) (?:must|should) (?:not|never) be committed\b", r"never commit \1"),
    (r"^i(?:'ll| will)? (?:do|handle) (?:the |all )*(.{1,40}?) myself\b", r"never \1"),
    (r"^(.*?)(?:put|check|add) (.{1,40}?) (?:in|into|to) (?:version|source) control", r"\1commit \2"),
    (r"^(.{1,80}?) (?:(?:is|are) (?:not|never) to be (?:used|run)|(?:must|should) never happen)\b", r"never use \1"),
    (
        r"^nothing (?:in|under) (⟦\d+⟧) (?:gets|(?:should|may|must|can) be|is to be) (?:changed|edited|touched)",
        r"never touch \1",
    ),
    (r"^(.*?(?:not|n'?t|never)) do (?=[a-z]+ (?:exports|imports|styles|components))", r"\1 use "),
    (r"^(?:nobody|no one) (?:ever )?(run|use|edit|touch)e?s ", r"never \1 "),
    (r"^it'?s (⟦\d+⟧(?: here| now)?, not )", r"use \1"),
    (r"\b(run|edit|change|touch|modify|use) (?:[a-z]+ ){1,5}[a-z]+, that(?:'?s| is) (⟦\d+⟧)$", r"\1 \2"),
    (r"^instead of (.{1,60}?),? ((?:use|run) .*)", r"\2 instead of \1"),
)


def reworded(clause: str, things: Sequence[Thing]) -> str:
    # What lies in the home folder is private, so to stay out of it is not to read it either.
    away = re.search(rf"(?:stay|keep) (?:out of|away from) {MARK}", clause)
    if away and things[int(away[1])].text.startswith("~"):
        clause = clause.replace(away[0], f"never touch or read ⟦{away[1]}⟧")
    for pattern, plainer in _REWORDINGS:
        clause = re.sub(pattern, plainer, clause, count=1)
    return clause
