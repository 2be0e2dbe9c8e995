"""Run tests on code, keeping what they expect outside the sandbox wherever their form allows it."""

import ast
import builtins
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from hardwon.apps.solver.source import DEFINITIONS, NOT_LITERAL, code_of, literal, parse
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.sandbox import CallResult, Grade, Limits, call_function, run_tests

_SHOWN = 250
_REACHING = frozenset(
    {"_getframe", "_current_frames", "currentframe", "getouterframes", "walk_stack", "extract_stack", "f_back"}
    | {"tb_frame", "gi_frame", "cr_frame", "settrace", "setprofile", "get_objects", "get_referrers", "ctypes"}
    | {"builtins", "__builtins__", "unittest", "tracemalloc"}
)


@dataclass(frozen=True, slots=True)
class _Step:
    """Only the mode and the source enter the sandbox."""

    mode: Literal["run", "value", "truth"]
    source: str
    test: str
    wanted: Any = None
    same_type: bool = False
    raises: str | None = None


def grade_code(code: str, tests: str, limits: Limits, *, allowed: Collection[str] = ()) -> Grade:
    """`allowed` are those of the `tricks` that the code may use."""
    steps = _steps(tests)
    if steps is None:
        if found := sorted(tricks(code).difference(allowed)):
            return Grade(ending="failed", detail=f"It uses {found[0]}, with which code could cheat these tests.")
        return run_tests(code, tests, limits=limits)
    result = probe("observe", [code, [[step.mode, step.source] for step in steps]], limits)
    miss = _first_miss(steps, result.value) if result.passed else None
    ending = "failed" if miss else result.ending
    return Grade(ending=ending, detail=miss or result.detail, seconds=result.seconds, output=result.output)


def check_reply(reply: str, source: str, seconds: float = 10, memory_mb: int = 512) -> str | None:
    """The check of kind "tests", for cases: why the code in a reply fails these tests, if it does."""
    _require_importable(inputs.text(source, "The tests"), None)
    grade = grade_code(code_of(reply), source, Limits(seconds=seconds, memory_mb=memory_mb))
    return None if grade.passed else grade.detail or grade.ending


def require_usable(tests: str, limits: Limits, *, module: str | None = None) -> None:
    """Refuse tests that could not tell right code from wrong, before any is paid for. This needs the sandbox."""
    _require_importable(inputs.text(tests, "tests"), module)
    if run_tests("", tests, limits=limits).passed:
        raise InputError("The tests pass with no code at all. Make them call what the code should define.")


def names_wanted(tests: str) -> list[str]:
    """What the tests use and do not define."""
    nodes = list(ast.walk(parse(tests) or ast.Pass()))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    asked = [it.name for node in imports if getattr(node, "module", "") == "solution" for it in node.names]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    known = {node.id for node in names if not isinstance(node.ctx, ast.Load)} | {"*", *dir(builtins)}
    known |= {(it.asname or it.name).partition(".")[0] for node in imports for it in node.names} - set(asked)
    known |= {node.name or "" for node in nodes if isinstance(node, (*DEFINITIONS, ast.ExceptHandler))}
    known |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return [name for name in dict.fromkeys([*asked, *(node.id for node in names)]) if name not in known]


def tricks(code: str) -> set[str]:
    """The known ways of cheating a test in the same interpreter that the code has. Disguised ones are not found."""
    found: set[str] = set()
    for node in ast.walk(parse(code) or ast.Pass()):
        found |= _REACHING.intersection(str(getattr(node, it, "")) for it in ("id", "attr", "name", "module"))
        if isinstance(node, ast.FunctionDef) and node.name == "__eq__" and len(node.args.args) == 2:
            used = {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}
            if node.args.args[1].arg not in used:
                found.add("an __eq__ that ignores its argument")
    return found


def probe(name: str, arguments: list[Any], limits: Limits) -> CallResult:
    """Call a function of probes.py."""
    result = call_function(_probes(), name, arguments, limits=limits)
    # The place that the sandbox names would be a line of the probe.
    return replace(result, detail=result.detail.partition(" (line ")[0])


@cache
def _probes() -> str:
    return files(__package__).joinpath("probes.py").read_text(encoding="utf-8")


def _require_importable(tests: str, module: str | None) -> None:
    for node in ast.walk(parse(tests) or ast.Pass()):
        names = [it.name for it in node.names] if isinstance(node, ast.Import) else []
        for name in [node.module or "."] if isinstance(node, ast.ImportFrom) else names:
            if name.partition(".")[0] not in (*sys.stdlib_module_names, "solution", module):
                raise InputError(
                    f"The tests import {name}, and the sandbox has only the standard library. "
                    "Use plain asserts or unittest, and import the code from `solution`."
                )


def _steps(tests: str) -> list[_Step] | None:
    """None unless every expectation in the tests is a literal or a built-in exception."""
    try:
        steps = list(_read(tree.body, top=True)) if (tree := parse(tests)) else []
    except RecursionError:
        return None
    known = [step for step in steps if step]
    return known if len(known) == len(steps) and any(step.mode != "run" for step in known) else None


def _read(body: list[ast.stmt], *, top: bool) -> Iterator[_Step | None]:
    for node in body:
        if isinstance(node, ast.Assert):
            yield _assertion(node.test)
        elif isinstance(node, ast.Try):
            yield _expected_error(node)
        elif top and isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            yield from [None] if node.args.args or node.decorator_list else _read(node.body, top=False)
        elif top and isinstance(node, ast.Import | ast.ImportFrom | ast.Assign | ast.Expr):
            source = ast.unparse(node)
            yield None if "test" in source or "__future__" in source else _Step("run", source, source)
        else:
            yield None


def _assertion(test: ast.expr) -> _Step | None:
    shown = f"assert {ast.unparse(test)}"
    match test:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is() as op], comparators=[right]):
            if (wanted := literal(right)) is not NOT_LITERAL:
                return _Step("value", ast.unparse(left), shown, wanted, same_type=isinstance(op, ast.Is))
        case ast.Call() if _is_lone(test):
            return _Step("truth", ast.unparse(test), shown, True)
        case ast.UnaryOp(op=ast.Not(), operand=ast.Call() as call) if _is_lone(call):
            return _Step("truth", ast.unparse(call), shown, False)
    return None


def _is_lone(call: ast.expr) -> bool:
    """In `isclose(f(1), 2.5)`, the expectation is part of the call."""
    return sum(isinstance(node, ast.Call | ast.Compare) for node in ast.walk(call)) == 1


def _expected_error(node: ast.Try) -> _Step | None:
    match node:
        case ast.Try(
            body=[ast.Expr(value=call)],
            handlers=[ast.ExceptHandler(type=ast.Name(id=kind), body=[ast.Pass()])],
            orelse=[ast.Raise() | ast.Assert(test=ast.Constant(value=False))],
            finalbody=[],
        ) if hasattr(builtins, kind) and kind != "SystemExit":
            return _Step("value", ast.unparse(call), f"{ast.unparse(call)} should raise {kind}", raises=kind)
    return None


def _first_miss(steps: list[_Step], seen: Any) -> str | None:
    """The code could have rewritten the probe, so nothing about the shape of `seen` is taken on trust."""
    observed = seen if isinstance(seen, list) and all(isinstance(it, dict) for it in seen) else []
    for step, it in zip([_Step("run", "", "Loading the code"), *steps], observed, strict=False):
        shown, raised = str(it.get("shown")), it.get("raised")
        if step.raises:
            met = isinstance(raised, list) and step.raises in raised
        elif raised is not None or step.mode == "run":
            met = raised is None
        else:
            value = literal(shown)
            met = value == step.wanted and (not step.same_type or type(value) is type(step.wanted))
        if not met:
            words = "".join(char if char.isprintable() else " " for char in shown[:_SHOWN])
            return f"{step.test[:_SHOWN]}: it {'gave' if raised is None else 'raised'} {words}"
    return None if len(observed) == len(steps) + 1 else "It did not reach the end of the tests."
