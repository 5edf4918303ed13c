"""Reads a rational expression from text. Nothing in the text is ever run.

expression = number | parameter | (expression) | ±expression | expression (+ − * /) expression
           | expression ^ whole number
"""

import ast
import keyword
import operator
import unicodedata
import warnings
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any

import sympy

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import exact_number, shown

MAX_LENGTH = 1000
MAX_SIZE = 200  # numbers and names, once the powers are written out as products
_OPERATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_GRAMMAR = "write numbers and parameters with + - * /, whole powers ^ and brackets, as in -2*a/(1 + b^2)"


def decimal_number(number: Any) -> Fraction:
    """Among expressions, 0.1 must be the same number with and without quotation marks."""
    return exact_number(str(number) if isinstance(number, float) else number)


def check_name(name: object) -> str:
    """A parameter's name, in the form that Python's parser gives it."""
    if not str(name).isidentifier() or keyword.iskeyword(str(name)):
        raise InputError(f"{shown(name)} cannot be a name; choose one such as g or lam")
    return unicodedata.normalize("NFKC", str(name))


def parse_expression(
    text: str, parameters: Collection[str], remedy: str = "declare it"
) -> tuple[sympy.Expr, list[sympy.Expr]]:
    """The value, and its divisors as written, innermost first: sympy cancels g/g. 0.1 is exactly 1/10."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression is longer than the limit of {MAX_LENGTH:,} characters")
    source = " ".join(text.replace("^", "**").replace("\N{MINUS SIGN}", "-").split())
    malformed = InputError(f"{shown(text)} is no rational expression; {_GRAMMAR}")
    divisors = []

    def read(node: ast.expr) -> tuple[sympy.Expr, int]:
        match node:
            case ast.Constant(value=int() | float()):
                return sympy.Rational(exact_number(ast.get_source_segment(source, node))), 1
            case ast.Name(id=name):
                if name not in parameters:
                    raise InputError(f"{name} is not declared; {remedy}")
                return sympy.Symbol(name), 1
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                value, size = read(node.operand)
                return (-value if isinstance(node.op, ast.USub) else value), size
            case ast.BinOp():
                return combine(node.op, *read(node.left), *read(node.right))
        raise malformed

    def combine(
        op: ast.operator, left: Any, size: int, right: Any, right_size: int
    ) -> tuple[sympy.Expr, int]:
        power = isinstance(op, ast.Pow) and right.is_Integer
        if not power and type(op) not in _OPERATIONS:
            raise malformed
        size = size * max(1, abs(int(right))) if power else size + right_size
        if size > MAX_SIZE:
            raise InputError(f"{shown(text)}, written out, has more than the limit of {MAX_SIZE} terms")
        value = left**right if power else _OPERATIONS[type(op)](left, right)
        if value.has(sympy.zoo, sympy.nan):
            raise InputError(f"{shown(text)} divides by zero")
        if isinstance(op, ast.Div) or (power and right < 0):
            divisors.append(left if power else right)
        return value, size

    if "#" in source:  # Python's parser would drop the rest as a comment
        raise malformed
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        raise malformed from None
    try:
        return read(tree.body)[0], divisors
    except RecursionError:
        raise malformed from None
