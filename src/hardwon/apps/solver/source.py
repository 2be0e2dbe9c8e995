"""Find Python in replies and problems. It is parsed here, and never run."""

import ast
import re
import textwrap
import warnings
from typing import Any

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
NOT_LITERAL: Any = object()

_UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)
_FENCE = re.compile(r"[ \t]*+(`{3,}+)[ \t]*+([\w+-]*+)\s*+")
_PYTHON = ("", "python", "py", "python3")
_EXAMPLE = re.compile(r"^[ \t]*>>> (.{1,500})(?=\n(.{0,500})|\Z)", re.MULTILINE)
_MAX_EXAMPLES = 50


def parse(source: str) -> ast.Module | None:
    # A stray backslash in a model's string is no reason to print a warning.
    warnings.filterwarnings("ignore", module="<model>")
    try:
        return ast.parse(source, "<model>")
    except _UNPARSED:
        return None


def literal(source: str | ast.expr) -> Any:
    try:
        return ast.literal_eval(source)
    except (*_UNPARSED, TypeError):
        return NOT_LITERAL


def code_of(reply: str) -> str:
    """The first fenced block that defines something, else the first block, else the reply itself."""
    blocks: list[list[str]] = []
    opened: str | None = None
    for line in reply.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line)
        if fence and opened is None:
            opened, block = fence[1], list[str]()
            if fence[2].lower() in _PYTHON:
                blocks.append(block)
        elif fence and opened and len(fence[1]) >= len(opened) and not fence[2]:
            opened = None
        elif opened:
            block.append(line)
    texts = ["\n".join(block) for block in blocks] or [reply]
    defining = (code for text in texts if defined(code := textwrap.dedent(text) if text[:1].isspace() else text))
    return next(defining, texts[0]).strip("\n").rstrip()


def fenced(code: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}python\n{code.rstrip()}\n{fence}"


def defined(code: str) -> list[str]:
    """Its top-level functions and classes."""
    tree = parse(code)
    return [node.name for node in tree.body if isinstance(node, DEFINITIONS)] if tree else []


def completed(code: str, problem: str) -> str:
    """The code without its demonstration and, if the problem is a stub, with the stub's imports and helpers."""
    stub, tree = parse(problem), parse(code)
    if stub and defined(problem) and not defined(code):
        whole = f"{problem.rstrip()}\n{textwrap.indent(textwrap.dedent(code), '    ')}"
        return whole if parse(whole) else code
    if tree is None or not (names := defined(code)):
        return code
    lines = code.split("\n")
    for node in reversed(tree.body):
        if node.col_offset == 0 and _demonstrates(node):
            del lines[node.lineno - 1 : node.end_lineno]
    given = problem.split("\n")
    lent = (
        "\n".join(given[min(it.lineno for it in (node, *getattr(node, "decorator_list", ()))) - 1 : node.end_lineno])
        for node in (stub.body if stub else ())
        if isinstance(node, ast.Import | ast.ImportFrom)
        or (isinstance(node, DEFINITIONS) and node.name not in names and not _is_blank(node))
    )
    needed = [text for text in lent if text not in lines]
    return "\n\n".join([*needed, "\n".join(lines).rstrip()])


def examples_in(problem: str) -> str:
    """The `>>>` examples that need no set-up, as tests."""
    tests = []
    for call, shown in _EXAMPLE.findall(problem)[:_MAX_EXAMPLES]:
        tree = parse(call.strip())
        if not tree or len(tree.body) != 1 or not isinstance(statement := tree.body[0], ast.Expr):
            # What follows may depend on it.
            break
        value, written = statement.value, ast.get_source_segment(call.strip(), statement)
        if isinstance(value, ast.Compare):
            if shown.strip() != "False":
                tests.append(f"assert {written}")
        elif isinstance(value, ast.Call) and not _demonstrates(statement) and literal(shown.strip()) is not NOT_LITERAL:
            tests.append(f"assert {written} == {shown.strip()}")
    return "\n".join(tests)


def _demonstrates(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    prints = isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id == "print"
    return prints or isinstance(node, ast.Assert)


def _is_blank(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    return all(isinstance(it, ast.Pass | ast.Expr) for it in node.body)
