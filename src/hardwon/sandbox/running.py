"""Grade code by its tests, or call one of its functions, in the sandbox."""

import ast
import json
from collections.abc import Mapping, Sequence
from typing import Any

from hardwon.records.errors import InputError
from hardwon.sandbox.process import run_job
from hardwon.sandbox.results import CallResult, Grade, Limits

MAX_SOURCE = 1_000_000
DEFAULT_LIMITS = Limits()

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DECLARATIONS = (*_FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.Pass)


def require_sandbox() -> None:
    """Raise SandboxError unless code can be run here. Call it before paying a model to write any."""
    run_tests("", "assert True")


def run_tests(code: str, tests: str, *, limits: Limits = DEFAULT_LIMITS) -> Grade:
    """Run `code` and then `tests` in one namespace. It passes only if the tests reach their end.

    Tests are statements such as `assert`, `test_*` functions, or classes with `test*` methods. Tests that cannot be
    parsed, or that would run nothing, raise InputError: that is a fault in the grading, not in the code.
    """
    _check_source("code", code)
    _check_source("tests", tests)
    result = run_job({"code": code, "tests": tests, **_discover(tests)}, limits)
    return Grade(ending=result.ending, detail=result.detail, seconds=result.seconds, output=result.output)


def call_function(
    code: str, name: str, arguments: Sequence[Any] | Mapping[str, Any] = (), *, limits: Limits = DEFAULT_LIMITS
) -> CallResult:
    """Call the function `name` of `code` with JSON values: a list of positional arguments, or a dict of named ones."""
    _check_source("code", code)
    if isinstance(arguments, str | bytes) or not isinstance(arguments, Sequence | Mapping):
        raise InputError(f"arguments must be a list or a dict, not {type(arguments).__name__}.")
    plain = dict(arguments) if isinstance(arguments, Mapping) else list(arguments)
    try:
        json.dumps(plain, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"arguments must hold only JSON values: {error}.") from error
    return run_job({"code": code, "name": name, "arguments": plain}, limits)


def _check_source(name: str, source: object) -> None:
    if not isinstance(source, str):
        raise InputError(f"{name} must be Python source text, not {type(source).__name__}.")
    if len(source) > MAX_SOURCE:
        raise InputError(f"{name} has {len(source):,} characters, and the limit is {MAX_SOURCE:,}.")


def _discover(tests: str) -> dict[str, Any]:
    """The test functions and methods that the tests define but do not call themselves."""
    try:
        tree = ast.parse(tests)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"The tests are not valid Python: {error}.") from error
    statements = [node for node in tree.body if not _only_declares(node)]
    mentioned = {node.id for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name)}
    functions = [name for name in _test_names(tree.body) if name not in mentioned]
    classes = {
        node.name: methods
        for node in tree.body
        if isinstance(node, ast.ClassDef) and (methods := _test_names(node.body))
    }
    if not (statements or functions or classes):
        raise InputError(
            "The tests run nothing, so any code would pass. Add an assert or a test_ function, "
            "or call the function that they define."
        )
    return {"functions": functions, "classes": classes}


def _only_declares(node: ast.stmt) -> bool:
    return isinstance(node, _DECLARATIONS) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _test_names(body: list[ast.stmt]) -> list[str]:
    return [node.name for node in body if isinstance(node, _FUNCTIONS) and node.name.startswith("test")]
