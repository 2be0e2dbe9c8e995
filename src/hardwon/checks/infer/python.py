"""Read rules about Python code: how things are named, and what each definition holds."""

import re
from collections.abc import Iterator
from typing import Any

from hardwon.checks.infer.clauses import QUOTE, Clause, followed_by, negated, preceded_by
from hardwon.checks.infer.stance import stance
from hardwon.records.lessons import Check

_ROLE = (
    r"\b(?:(?:function|method) (?=arg|param)|(?:class|instance) (?=attr))?"
    r"(?P<role>function|method|class|variable|argument|arg|parameter|param|attribute|constant)(?:e?s)?\b"
)
_SYNONYMS = {"arg": "argument", "parameter": "argument", "param": "argument"}
_CASINGS = {
    "UPPERCASE": r"(?:screaming|upper)[ _-]snake(?:[ _-]?case)?|upper[ _-]?case|all[ _-]caps|capital letters",
    "PascalCase": r"pascal[ _-]?case|upper[ _-]?camel[ _-]?case|capwords|(?-i:CamelCase)",
    "camelCase": r"(?:lower[ _-]?)?camel[ _-]?case",
    "snake_case": r"snake[ _-]?case|lower[ _-]?case",
}
_LOOSELY_CAMEL = "camel case"
_PARTS = {
    "docstring": r"doc ?strings?",
    "annotations": r"(?:type )?annotations?|type[ -]?hints?",
    "try": r"try(?:[ /-](?:except|catch))? (?:statements?|blocks?)",
    "assert": r"assert(?:ion)? statements?|asserts|assertions",
}
_AFFIX = rf"(?:(?:the|an?|string|prefix|suffix|substring|letters?) )*+(?P<text>{QUOTE}|\w*_\w*|underscore)"
_MORE_NAMES = rf"(?:(?:all|of|your|the) )*{_ROLE}(?: names)?"
_CODE_WORDS = (
    r"(?:function|method|class|variable|argument|arg|parameter|param|attribute|constant)(?:e?s)?|python|code|names?"
    r"|naming|\w*case|snake|camel|pascal|\w*_\w*|doc ?strings?"
    r"|type|annotations?|comments?|try|assert|digit|prefix|suffix"
    r"|decorator|underscore|module|scripts?|programs?"
)
_SOME_OF_THEM = (
    r"\b(?:private|public|protected|boolean|bool|test|helper|async|static|abstract|global|local|loop|environment|env"
    r"|exception|base|long|short|complex|simple|trivial|obvious|unnecessary|redundant|inline|internal|nested|that|which|const"
    r"|java\w*|typescript|js|ts|css|sql|rust|golang|ruby|php|kotlin|swift|react|bash|shell)\b|\bc(?:#|\+\+)"
)


def is_about_code(clause: Clause) -> bool:
    about_names = clause.has(_ROLE) and clause.has(
        r"\bnam(?:e|es|ed|ing)\b|(?:snake|camel|pascal).?case|\b(?:pre|suf)fix"
    )
    return bool(about_names and not clause.in_task)


def read_python(clause: Clause) -> Iterator[Check]:
    if clause.has(_SOME_OF_THEM):
        return
    roles = [_SYNONYMS.get(role, role) for found in clause.find(_ROLE) if (role := found["role"].casefold())]
    if not all(re.fullmatch(_CODE_WORDS, target) for target in clause.targets) and not clause.in_task:
        return
    demands = list(_naming(clause))
    # Two demands in a clause ("snake_case for functions and PascalCase for classes") go to their own roles.
    if len(demands) == 1:
        yield from (Check("code_names", {"of": role, **_for_role(demands[0][1], role)}) for role in roles)
    elif len(demands) == len(roles):
        for role, (_, demand) in zip(roles, sorted(demands, key=lambda pair: pair[0]), strict=True):
            yield Check("code_names", {"of": role, **_for_role(demand, role)})
    if not clause.in_task:
        yield from _contents(clause, [role for role in roles if role in ("function", "method", "class")], bool(roles))
        yield from _imports(clause)


def _for_role(demand: dict[str, Any], role: str) -> dict[str, Any]:
    # Said of classes, "camel case" means the kind with a capital first.
    if demand.get("casing") == _LOOSELY_CAMEL:
        return {"casing": "PascalCase" if role == "class" else "camelCase"}
    return demand


def _naming(clause: Clause) -> Iterator[tuple[int, dict[str, Any]]]:
    if clause.in_task and not clause.has(r"\bnames?\b.*(?:_|case)|case\b.*\bnames?\b"):
        return
    for found in clause.find(rf"\b(?:{'|'.join(_CASINGS.values())})\b"):
        casing = next(name for name, pattern in _CASINGS.items() if re.fullmatch(pattern, found[0], re.I))
        if not negated(found) and not preceded_by(found, r"\b(?:start|begin|end)\w*(?: \w+){0,4} "):
            yield found.start(), {"casing": _LOOSELY_CAMEL if found[0].lower() == _LOOSELY_CAMEL else casing}
    verbs = {"prefix": "start|begin|prefix", "suffix": "end|suffix", "contains": "includ|contain"}
    for argument, verb in verbs.items():
        link = "" if argument == "contains" else r"(?:(?: [a-z]+){0,6}? with)?"
        for found in clause.find(rf"\b(?:{verb})(?:e|e?s|ed|ing)?{link} {_AFFIX}"):
            text = "_" if found["text"].lower() == "underscore" else clause.unquote(found["text"])
            if re.fullmatch(r"\w+", text) and not negated(found) and not followed_by(found, ",? or "):
                yield found.start(), {argument: text}
                # In "start variables with 'v_' and functions with 'f_'", the verb serves twice.
                rest = clause.text[found.end() :]
                for more in re.finditer(rf"(?:, |,? and ){_MORE_NAMES} with (?P<text>{QUOTE})", rest, re.I):
                    if re.fullmatch(r"\w+", affix := clause.unquote(more["text"])):
                        yield found.end() + more.start(), {argument: affix}
    for found in clause.find(r"\b(?:includ|contain|end)\w*(?: \w+){0,4} (?:a|one) (?:single )?(?:digit|number)\b"):
        if not negated(found) and clause.has(r"\bnames?\b"):
            yield found.start(), {"digit": True}


def _contents(clause: Clause, definitions: list[str], names_roles: bool) -> Iterator[Check]:
    for part, pattern in _PARTS.items():
        found = clause.has(rf"\b(?:{pattern})\b")
        wanted = stance(found) if found else None
        if not found or not wanted or (names_roles and not definitions):
            continue
        if definitions or part == "docstring" or found[0].lower().startswith("type"):
            ban = {"wanted": False} if wanted == "ban" else {}
            for role in definitions or ("function", "method"):
                yield Check("code_definitions", {"of": role, "part": part, **ban})
    for found in clause.find(rf"(?:the )?(?P<name>{QUOTE}|@[\w.]+) decorator"):
        name = clause.unquote(found["name"]).lstrip("@")
        if stance(found) == "require" and re.fullmatch(r"[\w.]+", name):
            yield from (
                Check("code_definitions", {"of": role, "part": "decorator", "name": name}) for role in definitions
            )
    for found in clause.find(r"\b(?:code )?comments\b"):
        if clause.has(r"\b(?:code|python)\b") and (wanted := stance(found)):
            yield Check("code_comments", {} if wanted == "require" else {"wanted": False})


def _imports(clause: Clause) -> Iterator[Check]:
    for found in clause.find(
        rf"\bimport(?:ing)? (?:the )?(?P<name>{QUOTE}|[\w.]*\w)(?P<noun> module| library| package)?"
    ):
        module = clause.unquote(found["name"])
        named = found["noun"] or module != found["name"]
        if not named or not re.fullmatch(r"[\w.]+", module) or followed_by(found, " (?:as|from|at)"):
            continue
        if stance(found) == "ban":
            yield Check("code_import", {"module": module, "wanted": False})
        elif preceded_by(found, r"\balways "):
            yield Check("code_import", {"module": module})
