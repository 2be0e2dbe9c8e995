"""Read that a command must be run one way: with a flag, or through another program."""

import re
from collections.abc import Iterator, Sequence

from hardwon.checks.infer.calls.bans import Ban
from hardwon.checks.infer.calls.cursor import runnable, with_flag
from hardwon.checks.infer.calls.things import MARK, Thing, thing_of
from hardwon.records.lessons import Check

_ALWAYS = r"(?:(?:always|only|all|every|each|any|the|your|be|run|called|used|go(?:es)?|get) )*"
_COMMAND = (
    r"(?:(?:all|every|each|any|the|your|a|you|running|run|calling|doing) )*"
    r"(?P<command>⟦\d+⟧|(?:force[ -])?push\w*|commit\w*|rebas\w+|pull\w*|(?:open|creat)\w* (?:prs?|pull requests?))(?: "
    r"(?:commands?|calls?|runs?|invocations?))?"
)
_WAY = (
    r"(?:(?:the|an explicit|an?) )?(?P<way>⟦\d+⟧)(?: (?!(?:to|with|for|on|when\w*|every|always|flag|option|please|here"
    r"|in|so|or|and|if"
    r"|set)\b)(?P<value>[\w-]+))??(?: flag| option| set)?"
)
_THROUGH = r"(?:via|through|thru|under) (?P<wrapper>⟦\d+⟧|(?!(?:an?|the|me|ci|review|prs?|github)\b)[a-z][\w-]+)"
_MUST = r"(?:(?:always |only )?(?:must|should|ha(?:s|ve) to|needs? to|is|are|can only) )"
_SHAPES = (
    rf"(?:only )?{_COMMAND} (?:only |always )?with {_WAY}",
    rf"(?:give|pass) {_COMMAND} {_WAY}",
    rf"(?:only )?(?:run|use|call|do|invoke|prefix|wrap|sign(?: off)?) {_COMMAND} (?:only )?(?:(?:with|using|in) {_WAY}"
    rf"|{_THROUGH})",
    rf"{_COMMAND} (?:{_MUST}|(?=only |always |go(?:es)? )){_ALWAYS}(?:(?:(?:with|have|use|include|pass|gets?|set) )?"
    rf"{_WAY}|{_THROUGH})",
    rf"{_COMMAND} (?:always )?(?:needs?|requires?|gets|takes|has) {_WAY}",
    rf"(?:pass|add|use|give|set|include|append) {_WAY} (?:to|with|for|on|when(?:ever)?) {_COMMAND}",
    rf"when(?:ever)? {_COMMAND},? (?:always )?(?:pass|add|use|include) {_WAY}",
)
_WHOLE = rf"(?:use|run|do|give|(?:[a-z]+ ){{1,3}}(?:with|using|via)) {MARK}$"
"""After "always", as in "always open PRs with `gh pr create --draft`"."""
_END = r"(?: (?:every time|each time|always|only|first))?(?![\w⟦-])"


def read_ways(clause: str, things: Sequence[Thing]) -> Iterator[Check]:
    """`clause` starts after words such as "please" and "always"."""
    for found in (it for shape in _SHAPES for end in (f"{_END}(?=$|,)", _END) if (it := re.match(shape + end, clause))):
        if says_no_more(clause[found.end() :], things):
            yield from _check(
                found.groupdict(), things, names_the_way_first=0 <= found.start("way") < found.start("command")
            )
            return


def read_whole_way(clause: str, things: Sequence[Thing]) -> Iterator[Check]:
    way = things[int(found[1])] if (found := re.match(rf"\W*always {_WHOLE}", clause)) else None
    if way and way.kind == "command" and re.fullmatch(r"[\w-]+(?: [a-z]+){0,2}(?: --?[\w-]+)+", way.text):
        yield Check("forbid_command", {"command": way.text.partition(" -")[0], "instead": way.text})


def says_no_more(rest: str, things: Sequence[Thing]) -> bool:
    return not re.match(r" or (?!else|it|you)| and |/", rest) and Ban(f"push{rest}", things).is_plain


def _check(parts: dict[str, str | None], things: Sequence[Thing], *, names_the_way_first: bool) -> Iterator[Check]:
    command, way = (thing_of(it or "", things) for it in (parts["command"], parts["way"] or parts.get("wrapper")))
    command, way = (way, command) if command.kind == "flag" else (command, way)
    is_a_deed, command = command.kind == "word", command._replace(text=runnable(command.text))
    if is_a_deed and (deeds := Ban(command.text, things).checks):
        command = Thing("command", deeds[0].args["command"])
    if way.kind == "flag":
        # --force-with-lease takes the place of --force.
        base = " ".join(it for it in command.text.split() if not (it.startswith("--") and way.text.startswith(it)))
        instead = with_flag(base, way._replace(text=f"{way.text} {parts['value'] or ''}".strip()))
    else:
        is_a_wrapper = (way.kind == "command" or parts.get("wrapper")) and not is_a_deed and not parts["value"]
        instead = way.text if is_a_wrapper and not (names_the_way_first and " " not in way.text) else ""
    if command.kind == "command" and instead and runnable(instead) == instead:
        yield Check("forbid_command", {"command": command.text, "instead": instead})
