"""Measure code against a goal, and tell a real gain from noise."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from hardwon.apps.solver.results import Goal
from hardwon.apps.solver.source import parse
from hardwon.apps.solver.testing import probe
from hardwon.records import inputs
from hardwon.records.errors import HardwonError, InputError
from hardwon.sandbox import Limits

UNITS: dict[Goal, str] = {
    "speed": "seconds",
    "memory": "bytes at the peak",
    "size": "syntax nodes",
    "complexity": "branches",
    "tests": "failing test runs",
}
PAIRS = 9
MARGIN = 0.9
"""Time and memory must fall to this share."""
_LEAST = {"speed": 20e-6, "memory": 4_096}
_WORDS: dict[Goal, str] = {
    "speed": r"speed|fast|quick|slow|performance",
    "memory": r"memory|ram\b",
    "size": r"size|short|small|concise",
    "complexity": r"complex|simpl|branch",
    "tests": r"fix|bug|tests?$|correct\b",
}
_BRANCHES = (ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.match_case)


class UnmeasurableError(HardwonError):
    """The code did not finish its workload."""


@dataclass(frozen=True, slots=True)
class Comparison:
    before: float
    after: float
    better: bool


def goal_of(words: str) -> Goal:
    text = inputs.text(words, "goal", limit=2_000).strip().lower()
    named = [goal for goal, pattern in _WORDS.items() if re.search(rf"\b(?:{pattern})", text)]
    if len(named) != 1:
        raise InputError(f"The goal must name one thing that can be measured: {', '.join(UNITS)}.")
    return named[0]


def measure(goal: Goal, code: str, workload: str, limits: Limits) -> float:
    """Lower is better. Comments, docstrings, names and layout count for nothing."""
    if goal == "size":
        return sum(isinstance(node, ast.stmt | ast.expr) for node in _nodes(code))
    if goal == "complexity":
        return sum(map(_branches, _nodes(code)))
    result = probe("seconds" if goal == "speed" else "peak_bytes", [code, workload], limits)
    if not result.passed or not isinstance(result.value, int | float):
        raise UnmeasurableError(f"The code could not be measured on its workload: {result.detail}")
    return result.value


def compare(goal: Goal, old: str, new: str, workload: str, limits: Limits) -> Comparison:
    """Time is taken in pairs of fresh processes, in turns, and all pairs but one must show the margin."""
    pairs: list[tuple[float, float]] = []
    misses, spare = 0, int(goal == "speed")
    while len(pairs) < (PAIRS if goal == "speed" else 1) and misses <= spare:
        taken = {code: measure(goal, code, workload, limits) for code in ((new, old) if len(pairs) % 2 else (old, new))}
        before, after = taken[old], taken[new]
        pairs.append((before, after))
        misses += after > min(MARGIN * before, before - _LEAST[goal]) if goal in _LEAST else after >= before
    return Comparison(median(it[0] for it in pairs), median(it[1] for it in pairs), misses <= spare)


def _nodes(code: str) -> Iterator[ast.AST]:
    nodes = list(ast.walk(parse(code) or ast.Pass()))
    remarks = [it for it in nodes if isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant)]
    hints = [hint for it in nodes for name in ("annotation", "returns") if (hint := getattr(it, name, None))]
    ignored = {part for it in (*remarks, *hints) for part in ast.walk(it)}
    return (node for node in nodes if node not in ignored)


def _branches(node: ast.AST) -> int:
    if isinstance(node, ast.BoolOp):
        return len(node.values) - 1
    return 1 + len(node.ifs) if isinstance(node, ast.comprehension) else isinstance(node, _BRANCHES)
