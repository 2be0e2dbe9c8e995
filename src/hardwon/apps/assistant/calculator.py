"""Work out arithmetic by walking its syntax tree. Nothing is evaluated as Python, and no number can grow large."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal, DecimalException, Overflow, localcontext

from hardwon import runtime
from hardwon.runtime import ToolError

MAX_EXPRESSION = 500
MAX_EXPONENT = 999
_DIGITS = 50
_SHOWN_DECIMALS = 12

_SPELLINGS = (
    (re.compile(r"(?:%|\bper ?cent)\s*of\b", re.IGNORECASE), "/100*"),
    (re.compile(r"(?:%(?!\s*[\w(.])|\bper ?cent\b)", re.IGNORECASE), "/100"),
    (re.compile(r"×|(?<=[\d)\s])x(?=[\d(\s])"), "*"),
    (re.compile(r"÷"), "/"),
    (re.compile(r"−"), "-"),
    (re.compile(r"\^"), "**"),
    (re.compile(r"[$€£]"), ""),
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_AMOUNT = re.compile(r"[$€£]?(-?\d+(?:\.\d+)?)(?: ?(?:[$€£]|euros?|dollars?|pounds?))?")
_FUNCTION_CALL = re.compile(r"[a-z]\(")


def _floor(number: Decimal) -> Decimal:
    return number.to_integral_value(ROUND_FLOOR)


def _round(number: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


_OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda left, right: _floor(left / right),
    ast.Mod: lambda left, right: left % right if left * right >= 0 else (left % right + right) % right,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": _round,
    "sqrt": lambda number: number.sqrt(),
    "exp": lambda number: number.exp(),
    "ln": lambda number: number.ln(),
    "log10": lambda number: number.log10(),
}
_CONSTANTS = {"pi": Decimal(repr(math.pi)), "e": Decimal(repr(math.e))}


def calculate(context: runtime.Context, expression: str) -> str:
    """Work out an arithmetic expression.

    It may use + - * / // % ** and brackets, "15% of 80", and abs, min, max, round, sqrt, exp, ln and log10.
    """
    return evaluate(expression, context.facts)


def evaluate(expression: str, facts: Mapping[str, str]) -> str:
    """In decimal, so that 0.1 + 0.2 is 0.3. The name of a fact that is a number stands for that number."""
    if len(expression) > MAX_EXPRESSION:
        raise ToolError(f"The expression is longer than {MAX_EXPRESSION} characters. Work it out in parts.")
    source = _with_facts(" ".join(expression.split()), facts)
    # Between a function's brackets, a comma parts its arguments.
    source = source if _FUNCTION_CALL.search(source) else _THOUSANDS.sub("", source)
    for pattern, python in _SPELLINGS:
        source = pattern.sub(python, source)
    source = source.strip(" =?")
    try:
        with localcontext(Context(prec=_DIGITS, Emax=MAX_EXPONENT, Emin=-MAX_EXPONENT)):
            return _written(+_value(ast.parse(source, mode="eval").body, source))
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except Overflow:
        raise ToolError(f"The result is too large: the limit is 1e{MAX_EXPONENT}.") from None
    except DecimalException:
        raise ToolError("That has no value among the real numbers that I can work with.") from None
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise ToolError("That is not arithmetic. Use numbers, + - * / ** and brackets.") from None


def _with_facts(source: str, facts: Mapping[str, str]) -> str:
    for name in sorted(facts, key=len, reverse=True):
        number = _AMOUNT.fullmatch(_THOUSANDS.sub("", facts[name]))
        if number and name[0].isalpha() and name not in _FUNCTIONS:
            spelt = "[ _]".join(map(re.escape, name.split()))
            source = re.sub(rf"\b(?:(?:my|our|the)[ _])?{spelt}\b", f"({number[1]})", source, flags=re.IGNORECASE)
    return source


def _value(node: ast.expr, source: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return +Decimal(ast.get_source_segment(source, node) or "")
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand, source))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, source), _value(right, source))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(argument, source) for argument in arguments))
    raise ValueError


def _written(number: Decimal) -> str:
    if not number.is_finite():
        raise DecimalException
    if number and not -_SHOWN_DECIMALS < number.adjusted() < _DIGITS:
        return f"{Context(prec=_SHOWN_DECIMALS).normalize(number):e}"
    decimals = _SHOWN_DECIMALS - min(0, number.adjusted()) if number else 1
    return f"{number:z.{decimals}f}".rstrip("0").rstrip(".")
