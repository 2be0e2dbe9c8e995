"""Test the Python in a draft. It is parsed and never run; code that does not parse is passed over."""

import ast
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator

from hardwon.checks.prose import code_blocks

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

ROLES = ("function", "method", "class", "variable", "argument", "attribute", "constant")
CASINGS = {
    "snake_case": r"[^A-Z]*",
    "camelCase": r"[a-z][^_]*",
    "PascalCase": r"[A-Z](?:[^_a-z]{0,4}|[^_a-z]*+[a-z][^_]*)",
    "UPPERCASE": r"[^a-z]*",
}
_STRING_OR_COMMENT = re.compile(r"(?s:\"\"\".*?\"\"\"|'''.*?''')|\"(?:\\.|[^\"\\\n])*+\"|'(?:\\.|[^'\\\n])*+'|(#.*)")


def check_names(
    draft: str,
    *,
    of: str,
    casing: str | None = None,
    prefix: str = "",
    suffix: str = "",
    contains: str = "",
    digit: bool = False,
) -> str | None:
    names = list(dict.fromkeys(name for _, tree in _programs(draft) for role, name in _names(tree) if role == of))
    demands: list[tuple[str, Callable[[str], object]]] = [
        (f"be in {casing}", lambda name: not casing or re.fullmatch(CASINGS[casing], name.strip("_"))),
        (f'start with "{prefix}"', lambda name: name.startswith(prefix) or name.lstrip("_").startswith(prefix)),
        (f'end with "{suffix}"', lambda name: name.endswith(suffix)),
        (f'contain "{contains}"', lambda name: contains in name),
        ("contain a digit", lambda name: not digit or re.search(r"\d", name)),
    ]
    for demand, holds in demands:
        if wrong := [name for name in names if not holds(name)]:
            return f"Each {of} name must {demand}: rename {_listing(wrong)}."
    return None


def check_definitions(draft: str, *, of: str, part: str, name: str = "", wanted: bool = True) -> str | None:
    """Every function, method or class has a part, or none has."""
    wrong = [
        node.name
        for _, tree in _programs(draft)
        for role, node in _definitions(tree)
        if role == of and _has(node, part, name, fully=wanted) != wanted
    ]
    thing = f"the @{name} decorator" if part == "decorator" else PARTS[part]
    if wrong:
        return f"{'Each' if wanted else 'No'} {of} must have {thing}: change {_listing(wrong)}."
    return None


def check_comments(draft: str, *, wanted: bool = True) -> str | None:
    sources = [source for source, _ in _programs(draft)]
    comments = [found[1] for source in sources for found in _STRING_OR_COMMENT.finditer(source) if found[1]]
    comments = [comment for comment in comments if not comment.startswith("#!")]
    if wanted:
        return "Add comments to the code: it has none." if sources and not comments else None
    return f'Put no comments in the code: remove "{comments[0][:60]}" and any others.' if comments else None


def check_import(draft: str, *, module: str, wanted: bool = True) -> str | None:
    programs = _programs(draft)
    imported = [node for _, tree in programs for node in ast.walk(tree)]
    modules = [alias.name for node in imported if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module or "" for node in imported if isinstance(node, ast.ImportFrom)]
    if programs and any(f"{name}.".startswith(f"{module}.") for name in modules) != wanted:
        return f"Import {module} in the code." if wanted else f"Do not import {module} in the code."
    return None


PARTS = {
    "docstring": "a docstring",
    "annotations": "type annotations",
    "try": "a try statement",
    "assert": "an assert statement",
    "decorator": "a decorator",
}


def _programs(draft: str) -> list[tuple[str, ast.Module]]:
    blocks = list(code_blocks(draft))
    sources = [block.code for block in blocks if block.language in ("", "py", "python", "python3")]
    programs = []
    for source in sources if blocks else [draft]:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(textwrap.dedent(source))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        # "Done" and "Answer: yes" parse too.
        if not all(isinstance(statement, ast.Expr | ast.AnnAssign) for statement in tree.body):
            programs.append((source, tree))
    return programs


def _definitions(tree: ast.Module) -> Iterator[tuple[str, Definition]]:
    methods: set[ast.stmt] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            methods.update(node.body)
            yield "class", node
        elif isinstance(node, Function) and not _is_reserved(node.name):
            yield "method" if node in methods else "function", node


def _names(tree: ast.Module) -> Iterator[tuple[str, str]]:
    yield from ((role, node.name) for role, node in _definitions(tree))
    fields: set[ast.AST] = set()
    top_level = {target for statement in tree.body for target in _targets(statement)}
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            fields.update(target for statement in node.body for target in _targets(statement))
        role, name = _named(node)
        if role == "variable" and node in fields:
            role = "attribute"
        if role and name.isupper() and len(name) > 1 and (node in top_level or node in fields):
            role = "constant"
        if role and not _is_reserved(name):
            yield role, name


def _named(node: ast.AST) -> tuple[str | None, str]:
    match node:
        case ast.arg(arg=name):
            return "argument", name
        case ast.Name(id=name, ctx=ast.Store()):
            return "variable", name
        case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
            return "attribute", name
    return None, ""


def _targets(statement: ast.stmt) -> list[ast.expr]:
    if isinstance(statement, ast.AnnAssign):
        return [statement.target]
    return statement.targets if isinstance(statement, ast.Assign) else []


def _has(node: Definition, part: str, name: str, *, fully: bool) -> bool:
    if part == "docstring":
        return ast.get_docstring(node) is not None
    if part == "decorator":
        called = (item.func if isinstance(item, ast.Call) else item for item in node.decorator_list)
        return any(getattr(item, "attr", getattr(item, "id", "")) == name.rpartition(".")[2] for item in called)
    if part == "annotations":
        if isinstance(node, ast.ClassDef):
            return fully
        arguments = [item for item in ast.iter_child_nodes(node.args) if isinstance(item, ast.arg)]
        hints = [item.annotation for item in arguments if not _is_reserved(item.arg)]
        return all(hints or [node.returns]) if fully else any([*hints, node.returns])
    return any(isinstance(child, ast.Try if part == "try" else ast.Assert) for child in ast.walk(node))


def _is_reserved(name: str) -> bool:
    """Python or custom chooses this name, so no naming rule is meant for it."""
    return name in ("self", "cls", "_", "args", "kwargs") or (name.startswith("__") and name.endswith("__"))


def _listing(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:8])
