"""Find a construct in source code of any language, outside its comments and strings."""

import re
from typing import Literal, NamedTuple


class Construct(NamedTuple):
    name: str
    pattern: str
    files: str = ""
    """A pattern for the endings of the files that it can occur in."""
    keeps: Literal["", "strings", "comments"] = ""


_SCRIPT = r"[cm]?[jt]sx?|vue|svelte|astro"
_EMOJI = "[\U0001f300-\U0001faff\u2705\u274c\u2728\u26a0\u2b50]"
CONSTRUCTS = {
    "any": Construct(
        "the type any",
        r"(?:[:<|&,=]\s*|\bas\s+)any\b(?=\s*(?:[\[\]=,;)>|&{}]|$|\s+as\b))",
        r"[cm]?tsx?|vue|svelte|astro",
    ),
    "var": Construct("var", r"(?<![\w.$-])var\s+[\w$\[{]", _SCRIPT),
    "enum": Construct("an enum", r"(?<![\w.$])enum\s+\w+\s*\{", _SCRIPT),
    "default_export": Construct("a default export", r"\bexport\s+default\b", _SCRIPT),
    "non_null_assertion": Construct("a non-null assertion", r"[\w)\]]!(?=[.;,)\[]|$)", r"[cm]?tsx?"),
    "class_component": Construct("a class component", r"\bextends\s+(?:React\.)?(?:Pure)?Component\b", _SCRIPT),
    "loose_equality": Construct("a loose comparison", r"(?<![=!<>])[=!]=(?!=|\s*null\b)", _SCRIPT),
    "inline_style": Construct("an inline style", r"<[^<>]{0,500}\sstyle=[{\"']", f"{_SCRIPT}|html?|erb", "strings"),
    "bare_except": Construct("a bare except", r"^[ \t]*+except\s*:", "py"),
    "wildcard_import": Construct(
        "a wildcard import", r"^[ \t]*+(?:from\s+\S+\s+import\s+\*|import\s+(?:static\s+)?[\w.]+\.\*|use\s+[\w:]+::\*)"
    ),
    "relative_import": Construct(
        "a relative import", r"^[ \t]*+from\s+\.[\w.]*\s+import\b|\bfrom\s+['\"]\.\./", "", "strings"
    ),
    "empty_catch": Construct(
        "an empty catch", r"\bcatch\s*(?:\([^()]*\))?\s*\{\s*\}|^[ \t]*+except\b.*:\s*pass$", "", "comments"
    ),
    "skipped_test": Construct(
        "a skipped test",
        r"\b(?:it|test|describe)\.skip\b|\bx(?:it|describe)\(|\bmark\.(?:skip|xfail)\b|@(?:unittest\.skip|Disabled)\b"
        r"|\bt\.Skip\(|#\[ignore\b",
    ),
    "lint_suppression": Construct(
        "a silenced linter",
        r"eslint-disable|#\s*noqa|pylint:\s*disable|//\s*nolint|biome-ignore|rubocop:disable|#!?\[allow\(",
        "",
        "comments",
    ),
    "type_suppression": Construct(
        "a silenced type error", r"@ts-(?:ignore|nocheck)|#\s*(?:type|pyright):\s*ignore", "", "comments"
    ),
    "todo": Construct("a TODO comment", r"(?:#|//|/\*|<!--|^[ \t]*+\*|--)\s*(?:TODO|FIXME)\b", "", "comments"),
    "latest_tag": Construct("the tag latest", r"(?:^[ \t]*+FROM |image: ).{1,200}:latest\b", "", "strings"),
    "emoji": Construct("an emoji", _EMOJI, "", "comments"),
}
_STRING = r"(?s:\"\"\".*?\"\"\"|'''.*?''')|(?<!\\)\"(?:\\.|[^\"\\\n])*+\"|(?<![&<\\])'(?:\\.|[^'\\\n])*+'|`[^`$]*+`"
_HASH_COMMENT, _SLASH_COMMENT = (
    r"(?<!\S)#(?![\[!]).*",
    r"(?<![:\\])//.*|(?s:(?<![\w*])/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))",
)
_COMMENTS_BY_HASH = r"pyi?|rb|sh|bash|zsh|ya?ml|toml|r|pl|exs?|tf"
_BUILT_IN = r"print|eval|exec|open|input|fetch|alert|require|puts|assert|panic|exit"
"""With a dot before it, such a name is someone's method."""
_IN_A_COMMENT = r"^(?:#|//|/\*|@ts-)|eslint-|noqa|nolint|TODO|FIXME|HACK|: ?ignore|-ignore|-disable|pragma"


def literal(text: str) -> Construct:
    """Code as a rule quotes it. Spacing is free, and * or ... stands for anything."""
    is_call = bool(re.search(r"\w\((?:\.\.\.)?\)$", text))
    core = re.sub(r"\((?:\.\.\.)?\)$", "", text) if is_call else re.sub(r"^(<\w+) ?/?>$", r"\1", text)
    tokens = re.findall(r"\.\.\.|(?<=[\w.-])\*|\w+|\s+|.", core)
    wild = {"...": ".{0,200}?", "*": r"[\w.-]*" if re.search(r"[\w.-]\*", core) else r"\*"}
    pattern = "".join(
        r"\s*" if it.isspace() else wild.get(it) or re.escape(it) + (r"\s*" if it in "(:,{" else "") for it in tokens
    )
    before = r"(?<![\w$.])" if re.fullmatch(_BUILT_IN, core) else r"(?<![\w$])" if re.match(r"\w", core) else ""
    after = r"(?:<[^()\n]{0,80}>)?!?\s*\(" if is_call else r"(?![\w$])" if re.search(r"\w$", core) else ""
    pattern = f"(?i:{pattern})" if re.match(r"(?:SELECT|DROP|DELETE|TRUNCATE) ", text) else pattern
    if re.search(_IN_A_COMMENT, text):
        return Construct(text, before + pattern + after, keeps="comments")
    return Construct(
        text,
        before + pattern + after,
        keeps="strings" if re.search(r"[\"'/]|\w[-:]\w|\w-\*|^localhost|^[A-Z]+ ", text) else "",
    )


def imported(module: str) -> Construct:
    name = re.escape(module)
    return Construct(
        f"an import of {module}",
        rf"^[ \t]*+(?:import\s+(?:[\w.]+,\s*)*|from\s+|use\s+|using\s+){name}(?=[\s.,;:]|$)(?!\s+from\b)"
        rf"|(?:\bfrom\s+|\b(?:require|import)\s*\(?\s*)['\"]{name}(?:/[^'\"]*)?['\"]|^[ \t]*+\"(?:[\w.-]+/)+{name}\"$",
        keeps="strings",
    )


def count(construct: Construct, code: str, ending: str = "") -> int:
    """`ending` is the file's, if that is known."""
    if ending and construct.files and not re.fullmatch(construct.files, ending):
        return 0
    if construct.keeps != "comments":
        comment = _HASH_COMMENT if re.fullmatch(_COMMENTS_BY_HASH, ending) else _SLASH_COMMENT
        comment += "" if ending else f"|{_HASH_COMMENT}"
        code = re.sub(
            f"({_STRING})|{comment}", lambda it: it[1] if construct.keeps and it[1] else '""' if it[1] else "", code
        )
    return len(re.findall(construct.pattern, code, re.MULTILINE))
