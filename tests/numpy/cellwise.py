"""What the operators, casts and maths functions mean, cell by cell."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from elements import (
    BOOL,
    DOUBLE,
    LONG,
    NAMES,
    UINT32,
    UINT64,
    Array,
    Element,
    common,
    complex_of,
    convert,
    inexact,
    part,
    shared,
)
from terms import Term, computed, is_coarse, magnitude, require, require_finite, require_signs

Function = Callable[..., Any]
ARITHMETIC: dict[str, Function] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
BITWISE: dict[str, Function] = {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}
LOGICAL: dict[str, Function] = {"and": np.logical_and, "or": np.logical_or}
COMPARISONS: dict[str, Function] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def from_math(function: Function) -> Function:
    return np.vectorize(function, otypes=[float])


def lgamma(x: float) -> float:
    return math.inf if math.isinf(x) or (x <= 0 and x == int(x)) else math.lgamma(x)


def fma(x: float, y: float, w: float) -> float:
    is_finite = all(map(math.isfinite, (x, y, w)))
    return float(Fraction(x) * Fraction(y) + Fraction(w)) or x * y + w if is_finite else x * y + w


def round_away(x: Array) -> Array:
    return np.where(np.abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


EXACT: dict[str, Function] = {"fabs": np.fabs, "floor": np.floor, "ceil": np.ceil, "round": round_away}
ROUNDED: dict[str, Function] = {
    **{name: getattr(np, name) for name in ["sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"]},
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]},
    "erf": from_math(math.erf),
    "erfc": from_math(math.erfc),
    "lgamma": from_math(lgamma),
}
EXACT_OF_TWO: dict[str, Function] = {"fmod": np.fmod, "copysign": np.copysign}
ROUNDED_OF_TWO: dict[str, Function] = {"pow": np.power, "atan2": np.atan2, "hypot": np.hypot}
MATHS = EXACT | ROUNDED | EXACT_OF_TWO | ROUNDED_OF_TWO | {"fma": from_math(fma)}
OF_COMPLEX = ["sqrt", "exp", "log", "sin", "cos"]


def adapted(*terms: Term, is_generic: bool = False) -> list[Term]:
    """A literal takes the type of the arrays beside it, if it fits. In a generic function scalars count too."""
    arrays = [term.element for term in terms if term.rank]
    if is_generic and not arrays:
        arrays = [term.element for term in terms if not term.is_literal]
    element = part(shared(*arrays)) if arrays else BOOL

    def adapt(term: Term) -> Term:
        if not term.is_literal or element == BOOL:
            return term
        if element.kind == "f":
            return replace(term, value=term.value.astype(complex_of(element) if term.kind == "c" else element))
        fits = term.kind == "i" and np.iinfo(element).min <= int(term.value) <= np.iinfo(element).max
        return replace(term, value=term.value.astype(element)) if fits else term

    return [adapt(term) for term in terms]


def cast(term: Term, element: Element) -> Term:
    require(term.kind != "c" or element.kind == "c")
    if element == BOOL:
        return computed(f"({term} != 0)", term.value != 0, [term])
    return computed(f"Cast2{NAMES[element]}({term})", convert(term.value, element), [term])


def prefix(operator: str, a: Term) -> Term:
    text = f"({operator} {a})"
    if operator == "not" or (operator == "~" and a.element == BOOL):
        require(a.kind != "c")
        return computed(text, a.value == 0, [a])
    require(operator != "~" or a.kind in "iu")
    functions: dict[str, Function] = {"-": np.negative, "+": np.positive, "~": np.invert}
    return computed(text, functions[operator](a.value.astype(common(a.element))), [a])


def infix(operator: str, a: Term, b: Term) -> Term:
    a, b = adapted(a, b)
    text, element = f"({a} {operator} {b})", common(a.element, b.element)
    x, y = a.value.astype(element), b.value.astype(element)
    is_whole = element.kind in "iu"
    if operator in LOGICAL:
        require(element.kind != "c")
        return computed(text, LOGICAL[operator](a.value, b.value), [a, b])
    if operator in COMPARISONS:
        require(element.kind != "c" or operator in ("==", "!="))
        return computed(text, COMPARISONS[operator](*((a.value, b.value) if is_whole else (x, y))), [a, b])
    if operator == "**":
        return power(text, a, b)
    if operator in ARITHMETIC and not (is_whole and operator == "/"):
        if element.kind == "c" and operator in "*/":
            require_finite(a, b)
            require(operator == "*" or y.all())
        if operator == "/":
            require_signs(b)
        scale = 1.0 if element.kind == "c" and operator == "/" else None
        return computed(text, ARITHMETIC[operator](x, y), [a, b], scale)
    require(is_whole)
    if operator in BITWISE:
        is_mask = a.element == b.element == BOOL and a.rank + b.rank > 0
        return computed(text, BITWISE[operator](x, y).astype(BOOL if is_mask else element), [a, b])
    if operator in ("<<", ">>"):
        x = a.value.astype(common(a.element))
        count = np.minimum(b.value.astype(UINT64), 64).astype(x.dtype)
        return computed(text, x << count if operator == "<<" else x >> count, [a, b])
    require(y.all())
    rest = np.fmod(x, y)
    return computed(text, rest if operator == "%" else (x - rest) // y, [a, b])


def power(text: str, a: Term, b: Term) -> Term:
    element = common(a.element, b.element)
    if element.kind in "iu":
        require(np.all(b.value >= 0) and np.all(b.value < 100))
        return computed(text, a.value.astype(element) ** b.value.astype(element), [a, b])
    require_signs(a)
    require(is_coarse(b.value) and np.all(np.abs(b.value[np.isfinite(b.value)]) < 13))
    x, y = a.value.astype(element), b.value.astype(element)
    if element.kind == "c":
        require(x.all() and is_coarse(x))
        require_finite(a, b)
        return computed(text, np.power(x, y), [a, b], 10 * float(np.abs(np.power(x, y)).max(initial=0)))
    # NumPy takes the square root for a single exponent of 0.5, which differs at -0 and -INF.
    return computed(text, np.power(x, np.broadcast_to(y, np.broadcast(x, y).shape).copy()), [a, b], 0.0)


def guarded_division(operator: str, a: Term, b: Term) -> Term:
    """Only the chosen side is evaluated, also in an array."""
    require(a.kind in "biu" and b.kind in "biu" and not b.is_literal)
    divisor = replace(b, value=np.where(b.value == 0, np.ones_like(b.value), b.value))
    quotient = infix(operator, a, divisor)
    return replace(choice(cast(b, BOOL), quotient, a), operands=(a, b))


def choice(test: Term, a: Term, b: Term) -> Term:
    require(test.kind != "c")
    a, b = adapted(a, b)
    element = shared(a.element, b.element)
    require(not any(term.is_literal and term.value < 0 and element.kind == "u" for term in (a, b)))
    value = np.where(test.value, a.value.astype(element), b.value.astype(element))
    return computed(f"({test} ? {a} : {b})", value, [test, a, b])


def extremum(name: str, a: Term, b: Term) -> Term:
    a, b = adapted(a, b)
    element, function = shared(a.element, b.element), np.minimum if name == "min" else np.maximum
    require(element.kind != "c")
    if element in (UINT32, UINT64) and any(t.kind == "i" and (not t.is_literal or t.value < 0) for t in (a, b)):
        # They are taken by value. The type of the lesser depends on what the compiler knows of their signs.
        element = element if name == "max" else LONG
        value = np.array(function(a.value.astype(object), b.value.astype(object)), element)
        return computed(f"Cast2{NAMES[element]}({name}({a}, {b}))", value, [a, b])
    value = function(a.value.astype(element), b.value.astype(element))
    return computed(f"{name}({a}, {b})", value, [a, b], has_signs=False)


def clip(*operands: Term) -> Term:
    a, low, high = terms = adapted(*operands, is_generic=True)
    element = shared(*(term.element for term in terms))
    require(element.kind != "c" and (element.kind != "u" or all(np.all(term.value >= 0) for term in terms)))
    value = np.clip(a.value.astype(element), low.value.astype(element), high.value.astype(element))
    return computed(f"clip({a}, {low}, {high})", value, terms, has_signs=False)


def maths(name: str, *operands: Term) -> Term:
    terms = adapted(*operands)
    text, element = f"{name}({', '.join(map(str, terms))})", inexact(*(term.element for term in terms))
    if name in ("copysign", "atan2", "pow") or element.kind == "c":
        require_signs(*terms)
    # The sign of a NaN is not defined.
    require(name != "copysign" or not np.isnan(terms[1].value).any())
    scale = None if name in EXACT | EXACT_OF_TWO or name == "fma" else float(name == "lgamma")
    if element.kind == "c":
        require(name in OF_COMPLEX and magnitude(*terms) < 50)
        require_finite(*terms)
        scale = 1.0
    wide = [term.value.astype(element).astype(common(element, DOUBLE)) for term in terms]
    if name == "pow":
        wide = [np.array(value) for value in np.broadcast_arrays(*wide)]
    return computed(text, np.asarray(MATHS[name](*wide)).astype(element), terms, scale)


def of_any_number(name: str, a: Term) -> Term:
    text, x = f"{name}({a})", a.value
    match name:
        case "abs":
            return computed(text, np.abs(x.astype(common(a.element))), [a], 0.0 if a.kind == "c" else None)
        case "angle":
            require_signs(a)
            return computed(text, np.angle(x.astype(inexact(a.element))), [a], 0.0)
        case "sign":
            require(a.kind != "c")
            return computed(text, np.sign(x.astype(common(a.element))), [a], has_signs=False)
        case "conj":
            return computed(text, np.conj(x).astype(a.element), [a])
        case _:
            return computed(text, getattr(np, name)(x), [a])


def make_complex(*operands: Term) -> Term:
    a, b = adapted(*operands, is_generic=True)
    require("c" not in (a.kind, b.kind))
    element = shared(a.element, b.element)
    value = np.zeros(np.broadcast(a.value, b.value).shape, complex_of(element))
    require(element.kind != "u" or "i" not in (a.kind, b.kind))
    value.real, value.imag = a.value.astype(element), b.value.astype(element)
    return computed(f"complex({a}, {b})", value, [a, b])
