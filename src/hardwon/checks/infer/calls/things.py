"""Find the commands, flags, paths and code that a rule names, and leave a numbered mark in the place of each."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hardwon.checks.infer.calls import names

Kind = Literal["command", "flag", "path", "code", "word"]
MARK = r"⟦(\d+)⟧"

ENDINGS = (
    r"py[i]?|[cm]?[jt]sx?|json[c5l]?|ya?ml|toml|ini|cfg|conf|mdx?|txt|lock|sum|mod|go|rs|rb|java|kt|swift|dart|exs?|sol|vue|php|cs|c|h"
    r"|cpp|sh|sql|s?css|html?|xml|proto|tf|tfvars|tfstate|pem|key|csv|ipynb|snap|prisma|graphql|gradle|plist|pbxproj"
    r"|csproj|sln|bak|orig|pyc|db|sqlite3?"
)
_PATH = re.compile(
    rf"(?!(?:and/or|try/\w+|\w+\.js)$)[\w.*~@/\[\]-]*(?:/[\w.*\[\]-]*|[\w*]\.(?:{ENDINGS}))"
    r"|[a-z][\w-]+(?<!next)(?<!node)\.js|\.[a-z][\w.*-]+|\.DS_Store|\*\.\w+|(?:Docker|Make|Gem|Jenkins|Proc)file"
    r"|node_modules|__pycache__|LICENSE|CODEOWNERS"
)
_METHOD = re.compile(r"\.(?:only|skip|then|unwrap|expect|forEach|innerHTML|[a-z]+[A-Z]\w*)$")
_FLAG = r"--?[A-Za-z0-9][\w-]*(?:=[^\s,;]*[^\s,;.])?|[A-Z][A-Z_\d]+=[\w./:-]*\w"
_SCRIPT = r"(?:\./|bin/|scripts/)[\w./-]*\w|[\w./-]+\.sh|manage\.py"
_NO_ARGUMENT = (
    r"(?:an?|the|any\w*|all|my|our|your|th\w+|it|its|is|are|and|or|but|so|not?|nor|in|on|at|to|of|for|from|with\w*"
    r"|into|against|unless|until|if|when\w*|while|before|after|because|since|as|by|via|instead|rather|here|again|ever"
    r"|first|yet|now|please|pls|\w+ly|\w+ing|\w+self|i|we|you|use|just|only|always|never|do|don|commands?|stuff|tests"
    r"|through|thru|under|using|should|must|ha[sd]|have|needs?|can|gets|goes|over|alone|except|scripts|files|code|outside|inside|except|during|every\w*|each)"
)
_ARGUMENT = (
    rf"(?:{_FLAG})(?: (?:\d+|prod\w*|staging))?|\w+:[\w:]*\w|(?<=mix )\w+\.[\w.]*\w|\d{{3}}|[\w./*-]*\w\.(?:{ENDINGS})"
    rf"|(?:{names.SUBCOMMANDS})(?! (?:want|will|am|do|don't|can)\b)|\./\.\.\.|(?:-- )?\.(?![^\s,])"
    rf"|(?<= run )(?!{_NO_ARGUMENT}\b)[a-z][\w-]*"
)
_ENDS = r"(?![\w/'-]|\.\w)"
_ARGUMENTS = rf"(?: (?:{_ARGUMENT}){_ENDS})*"
_WORD = rf"(?!{_NO_ARGUMENT}\b)[a-z][\w:-]*"
_TOOL = rf"(?:{names.PROGRAMS}|(?:go|swift|dart|mix|pod|bundle|gem|expo|fly)(?= (?:{names.SUBCOMMANDS}|package|pub)\b))"
_ODD_NAME = rf"(?:[b-df-hj-np-tv-xz]{{3,5}}|[a-z]+(?:\d|ctl|-?cli|cmd|lint|fmt)|(?:{names.PROGRAMS})-[a-z]+-[a-z]+)"
"""No English word looks so."""
_AFTER_A_BAN = r"(?i:(?<=no )|(?<=never )|(?<=not )|(?<=n't )|(?<=dont )|(?<=use )|(?<=run )|(?<=avoid ))"
_CLOSES = r"(?=$|[,;]|\.(?:\s|$)| pls\b| please\b)"
_COMMANDS = (
    # After "run", a subcommand need not be a known one; nor need a program that has a flag or does something drastic.
    rf"(?<=run )(?:{_TOOL}|make)(?: {_WORD}{_ENDS}){{1,3}}{_ARGUMENTS}",
    rf"(?<=run ){_WORD}(?=(?: [a-z]+)? -| (?:{names.DRASTIC_SUBCOMMANDS})\b){_ARGUMENTS}",
    # Nor need one that is all of what a ban names.
    rf"{_AFTER_A_BAN}{_TOOL}(?: {_WORD}(?<!s)(?<![^e]ed)){{1,2}}(?: (?:{_FLAG}))*{_CLOSES}",
    rf"^{_TOOL}(?: {_WORD}(?<!s)){{1,2}}(?= is )",
    rf"(?:{_SCRIPT}|(?i:{names.PROGRAMS})){_ARGUMENTS}",
    rf"(?:{names.WORDS_AND_PROGRAMS})(?: (?:{_ARGUMENT}){_ENDS})+",
    rf"{_AFTER_A_BAN}(?!(?:{names.NO_PROGRAMS})\b)(?:{_ODD_NAME}{_ARGUMENTS}|[a-z]+:[a-z:]+){_CLOSES}",
)
_UNQUOTED = re.compile(
    rf"(?<![\w./@⟦-])(?:(?P<command>{'|'.join(_COMMANDS)}){_ENDS}"
    rf"|(?P<flag>(?:{_FLAG})(?: (?:prod\w*|staging))?){_ENDS}"
    r"|(?P<code>[\w.]*\w!?\(\)|(?:console|os|sys|time|System|document|window|process|fmt|datetime|React|Thread|Math|it|test"
    r"|describe|pdb|binding|subprocess)\.[A-Za-z][\w.]*\w|@[a-z]+-[a-z-]+|use[A-Z]\w+|!important|(?:# ?)?type: ?ignore"
    r"|SELECT \*|using namespace \w+|#pragma \w+|set -[a-z]+(?: pipefail)?|as any|set(?:Timeout|Interval)"
    rf"|{names.IDENTIFIERS}|waitForTimeout|(?:localhost|127\.0\.0\.1)(?::\d+)?"
    r"|eslint-disable|(?:# ?)?noqa|shell=True|(?:dangerouslySetI|i)nnerHTML|(?:local|session)Storage|(?:println|dbg"
    r"|todo)!)"
    r"|(?P<other>[\w.*~/@-]*[\w*/]))"
)
_LEADS_TO_A_PATH = re.compile(
    r"\b(?:in|under|inside|to|with|of|off|own|(?:edit|touch|modify|chang|updat|delet|read)\w*) $"
)
_QUOTED = re.compile(r"`+([^`\n]{1,200})`+|[\"“]([^\"“”\n]{1,200})[\"”]|(?<!\w)'([^'\n]{1,200})'(?!\w)")
_ENGLISH = re.compile(
    r"(?:make|go|just|next|task|find|head|mix|source) (?:add|i|up|down|stop|start|get|check|push|commit|delete|edit"
    r"|create|clear|import|state|restore)\b|just |next (?!dev|build)"
)


class Thing(NamedTuple):
    kind: Kind
    text: str


def marked(text: str) -> tuple[str, list[Thing]]:
    """The text in lower case and without emphasis, and the things that its marks stand for."""
    things: list[Thing] = []

    def mark(kind: Kind, text: str) -> str:
        things.append(Thing(kind, text))
        return f"⟦{len(things) - 1}⟧"

    def quoted(found: re.Match[str]) -> str:
        inside = (found[1] or found[2] or found[3]).strip()
        if found[1]:
            return mark(_kind_of(inside), inside)
        whole = _UNQUOTED.fullmatch(inside)
        return unquoted(whole) if whole and (not whole["other"] or _PATH.fullmatch(inside)) else "“…”"

    def unquoted(found: re.Match[str]) -> str:
        if found["command"] and (" -" in found[0] or not _ENGLISH.match(found[0])):
            program, space, rest = found[0].partition(" ")
            program = "mvn" if program.lower() == "maven" else program
            return mark("command", (program if "/" in program else program.lower()) + space + rest)
        if found["flag"] or found["code"] or _METHOD.match(found[0]):
            return mark("flag" if found["flag"] else "code", found[0])
        # Two plain words around a slash are mostly alternatives, as in "commit/push".
        before, after = found.string[max(found.start() - 12, 0) : found.start()], found.string[found.end() :][:20]
        is_placed = _LEADS_TO_A_PATH.search(before) or (not before and after.startswith((" is ", " are ")))
        is_edited = re.search(r"(?:edit|modify|touch|off) $", before) or (not before and after.startswith(" is "))
        if is_edited and re.fullmatch(r"[a-z]+(?:-[a-z]+)+", found[0]) and re.match(r"$|[,.]| is ", after):
            return mark("path", found[0])
        if re.match(r" (?:folder|dir(?:ectory)?) (?:is|are)\b", after) and found[0].isalpha():
            return mark("path", f"{found[0]}/") if found[0].lower() not in ("this", "that", "the") else found[0]
        if _PATH.fullmatch(found[0]) and (
            is_placed or not re.fullmatch(r"(?!src|lib|app|docs)[a-z]+/[a-z]+|[\d/]+", found[0])
        ):
            return mark("path", found[0])
        return mark("word", found[0]) if re.fullmatch(r"[a-z]+(?:_[a-z]+)+", found[0]) else found[0]

    text = _QUOTED.sub(quoted, re.sub("[⟦⟧]", "", text).replace("’", "'"))
    text = re.sub(r"(?<![/*\w])\*{1,2}(?=[\w⟦])|(?<=[\w⟧:.!)])\*{1,2}(?![/*.\w])", "", text)
    return re.sub(r"[^\S\n]+", " ", _UNQUOTED.sub(unquoted, text)).lower(), things


def thing_of(words: str, things: Sequence[Thing]) -> Thing:
    """What a mark stands for, or else the plain words."""
    return things[int(found[1])] if (found := re.fullmatch(MARK, words)) else Thing("word", words)


def _kind_of(quoted: str) -> Kind:
    first, _, rest = quoted.partition(" ")
    if re.fullmatch(rf"(?:{_FLAG})(?: [\w-]+)*", quoted) and not re.match(r"\w+=\S+ ", quoted):
        return "flag"
    if re.fullmatch(rf"{names.PROGRAMS}|{names.WORDS_AND_PROGRAMS}|{_SCRIPT}|[A-Z_]+=\S+", first) and not re.match(
        r"[=(]", rest
    ):
        return "command"
    if _PATH.fullmatch(quoted) and not _METHOD.match(quoted):
        return "path"
    if re.fullmatch(r"[a-z][\w-]*(?: [\w./:-]+)* -[\w -]+", quoted):
        return "command"
    if re.fullmatch(rf"[a-z][\w-]+ (?:{names.SUBCOMMANDS})(?: [\w./:-]+)*", quoted):
        return "command"
    return "word" if re.fullmatch(r"[a-z_][a-z\d_ :-]*|[A-Z][a-z]+|[A-Z]+|\W+", quoted) else "code"
