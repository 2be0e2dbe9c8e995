"""Read the statements of a Markdown file of rules, each as the headings and lead-ins above it make it mean."""

import re
from collections.abc import Iterator, Sequence

_I = re.IGNORECASE
_NOT_TEXT = re.compile(r"\A---\n.*?\n---\n|^ *(```|~~~).*?(?:^ *\1|\Z)|<!--.*?-->", re.DOTALL | re.MULTILINE)
_ITEM = re.compile(r"^(\s*)(?:[-*+•]|\d+[.)])\s+(?:\[[ x]\] )?")
_CROSS = "[❌🚫⛔✗✘]"
_FILLER = (
    r"\b(?:do|any|of|the|these|this|following|things?|what|to|you|must|should|ever|actions?|commands?|operations?"
    r"|patterns?|practices?|rules?|list|absolutely|strictly|important|critical|claude|agents?)\b|[\W\d_]+"
)
_BANS = re.compile(r"never|donts?|not(?:allowed)?|avoid|forbidden|banned|prohibited|disallowed")
_ASKS_FIRST = re.compile(
    r"(?:always)?(?:ask|confirm|check)(?:with)?(?:me|user)?(?:first|before)(?:doing)?"
    r"|(?:needs?|requires?)(?:approval|permission|confirmation)"
)
_MAY_SHOW_FAULTS = re.compile(
    r"\b(?:never|(?<!s and )(?<!s & )don['’]?ts?|do not|avoid|forbidden|bad|wrong|incorrect|mistakes?|anti-?patterns?"
    r"|pitfalls?|deprecated"
    rf"|dangerous|ask)\b|{_CROSS}",
    _I,
)
_IS_A_BAN = re.compile(r"\W*(?:never|do not|don['’]?t|no|avoid)\b", _I)
_LIMITS = re.compile(
    r"^\W*(?:when|if|for|on|in|during|while|to|only) (?!(?:ai|agents?|claude|codex|general|all|this|example)\b)"
    r"|\b(?:front-?end|back-?end|legacy|mobile|ios|android|windows|macos)\b|\w/(?:$|[\s`)])|`[^`]*/[^`]*`",
    _I,
)
_VERB = re.compile(
    r"(?:use|run|add|edit|commit|push|force|delete|remove|modify|change|touch|create|write|call|import|install|skip"
    r"|disable|merge|amend|rebase|read|put|make|leave|hard-?code|deploy|publish|update|drop|ignore|bypass)\b",
    _I,
)
_PARAGRAPH = 7
"""Headings have depths 1 to 6, and list items those past this."""


def statements(text: str) -> Iterator[tuple[str, str]]:
    """Each after the words above it that limit it or leave it in doubt, if there are any."""
    above: list[tuple[int, str]] = []
    for depth, line in _passages(_NOT_TEXT.sub("", text)):
        above = [it for it in above if it[0] < depth]
        if depth < _PARAGRAPH or (re.search(r":\W*$|^\W*\*\*[^*.]+\*\*$", line) and not _is_a_bold_rule(line)):
            above.append((depth, label := line.strip("#*_: ")))
            if depth < _PARAGRAPH and _is_a_rule(label):
                yield ", ".join(_limits(above[:-1])), label
            continue
        nearest = above[-1][1] if above else ""
        limits, gist = _limits(above), _gist(nearest)
        bare = re.sub(rf"^{_CROSS}\W?\s*", "", line)
        if _IS_A_BAN.match(line) or line.startswith("✅"):
            pass
        elif bare != line or (depth > _PARAGRAPH and _BANS.fullmatch(gist)):
            line = _led(bare, "Never", "Avoid", "Never:")
        elif depth > _PARAGRAPH and _ASKS_FIRST.fullmatch(gist):
            line = _led(line, "Ask before you", "Ask before", "Ask first:")
        elif _MAY_SHOW_FAULTS.search(nearest) and nearest not in limits and not _is_a_rule(nearest):
            limits.append(nearest)
        yield ", ".join(limits), line


def _limits(above: Sequence[tuple[int, str]]) -> list[str]:
    """A title names the project, which may well be a frontend."""
    return [label for depth, label in above if depth > 1 and _LIMITS.search(label)]


def _gist(label: str) -> str:
    return re.sub(_FILLER, "", label.lower())


def _is_a_rule(heading: str) -> bool:
    """As "Never force push" is, and "Never do these things" and "Don'ts and dos" are not."""
    return bool(re.match(r"(?i)\W*(?:never|do not|don['’]t) (?!and|&)\w", heading)) and not _BANS.fullmatch(
        _gist(heading)
    )


def _is_a_bold_rule(line: str) -> bool:
    return not re.search(r":\W*$", line) and len(line.split()) > 2 and not _BANS.fullmatch(_gist(line))


def _led(line: str, to_a_verb: str, to_a_noun: str, to_any: str) -> str:
    lead = to_a_noun if re.match(r"[A-Za-z]+ing\b|`", line) else to_a_verb if _VERB.match(line) else to_any
    return f"{lead} {line[:1].lower() + line[1:] if line[1:2].islower() else line}"


def _passages(text: str) -> Iterator[tuple[int, str]]:
    """Headings, list items with their wrapped lines, and the sentences of paragraphs, each with its depth."""
    for block in re.split(
        r"\n(?:[ \t\r]*\n)+|\n(?=[ \t]*(?:[-*+•]\s|\d+[.)]\s|[#|>]))|(?<=[.:!])\n(?=\S)",
        re.sub(r"(?m)^(#.*)$", r"\1\n", text),
    ):
        line = " ".join(_ITEM.sub("", block).lstrip("> ").split())
        if heading := re.match(r"#{1,6}", line):
            yield heading.end(), line
        elif (item := _ITEM.match(block.lstrip("\n"))) and line:
            yield _PARAGRAPH + 1 + len(item[1].expandtabs(4)), line
        elif line and not line.startswith("|"):
            sentences = re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?]) (?=[A-Z*`])", line)
            yield from ((_PARAGRAPH, it) for it in sentences)
