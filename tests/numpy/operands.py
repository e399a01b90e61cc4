"""Expressions of a given shape."""

import math

import numpy as np

import cellwise
import subscripts
from elements import BOOL, COMPLEX, DOUBLE, INT, Shape
from scope import ALL, ORDERED, WHOLE, Scope
from subscripts import Subscript
from terms import Term, moved, require


def shaped(scope: Scope, shape: Shape, kinds: str = ALL, depth: int = 1) -> Term:
    def make() -> Term:
        term = (
            operation(scope, stored(scope, shape), depth - 1)
            if depth and scope.one_in(2)
            else stored(scope, shape, kinds)
        )
        if term.kind not in kinds:
            is_mask = kinds == "b"
            term = cellwise.infix(">", term, literal(scope)) if is_mask else cellwise.cast(term, scope.element(kinds))
        require(term.scale is None and term.shape == shape)
        return term

    return scope.attempt(make)


def stored(scope: Scope, shape: Shape, kinds: str = ALL) -> Term:
    """A variable or a view of one. It is often an old one, so that the sides of an assignment overlap."""
    old = [term for term in scope.variables.values() if term.rank >= len(shape)]
    if old and not scope.one_in(3):
        term = scope.pick(old[0], scope.pick(*old))
        if term.shape == shape and scope.one_in(2):
            return term
        if term.rank > 1 and scope.one_in(4):
            term = moved(f"transpose({term})", term.value.T, term)
        if term.rank and all(wanted <= extent for wanted, extent in zip(shape[::-1], term.shape[::-1], strict=False)):
            return scope.attempt(lambda: subscripts.cut_to(scope, term, shape))
    element = scope.element(kinds)
    match scope.between(0, 6):
        case 0 | 1:
            larger = [scope.pick(extent, extent + 2, 2 * extent + 1) for extent in shape]
            if not shape or scope.one_in(4):
                larger.insert(0, 2)
            whole = scope.fresh(tuple(larger), element)
            return scope.attempt(lambda: subscripts.cut_to(scope, whole, shape))
        case 2 if shape:
            term = scope.fresh(shape[::-1], element)
            return moved(f"transpose({term})", term.value.T, term)
        case 3 if shape:
            term = scope.fresh((math.prod(shape),), element)
            return moved(f"reshape({term}, {scope.extents(shape)})", term.value.reshape(shape), term)
        case _:
            return scope.fresh(shape, element)


def literal(scope: Scope) -> Term:
    value = np.array(scope.pick(0, 1, 2, 2, 3, 5, -1, -2, 200, 70000), INT)
    text = str(value)
    if "f" in scope.kinds and scope.one_in(3):
        value = np.array(scope.pick(0.5, 0.25, -1.5, 2.0, 3.0), DOUBLE)
        text = str(value)
    return Term(f"({text})" if value < 0 else text, value, is_literal=True)


def partner(scope: Scope, shape: Shape, kinds: str = ALL, depth: int = 1) -> Term:
    """An operand that broadcasts to `shape`."""
    match scope.between(0, 9):
        case 0 | 1:
            term = literal(scope)
            require(term.kind in kinds)
            return term
        case 2 | 3:
            return shaped(scope, shape[scope.between(0, len(shape)) :], kinds, depth)
        case 4 if len(shape) > 1:
            axis = scope.rng.randrange(len(shape))
            term = shaped(scope, shape[:axis] + shape[axis + 1 :], kinds, depth)
            return subscripts.apply(term, [Subscript(":", slice(None))] * axis + [Subscript("newaxis", None)])
        case _:
            return shaped(scope, shape, kinds, depth)


def operation(scope: Scope, a: Term, depth: int = 1) -> Term:
    """Something done to each cell of `a`."""

    def other(kinds: str = ALL) -> Term:
        # Most pairs have one type, as in real programs.
        return partner(scope, a.shape, a.kind if a.kind in kinds and scope.one_in(2) else kinds, depth)

    def pair(kinds: str = ALL) -> tuple[Term, Term]:
        require(a.kind in kinds)
        return (other(kinds), a) if scope.one_in(3) else (a, other(kinds))

    way = scope.between(0, 21 if "f" in scope.kinds else 15)
    match way:
        case 0 | 1 | 2 | 3:
            return cellwise.infix(scope.pick(*cellwise.ARITHMETIC), *pair())
        case 4:
            return cellwise.infix(scope.pick(*cellwise.COMPARISONS), *pair())
        case 5 | 6:
            return cellwise.infix(scope.pick(*cellwise.BITWISE, "<<", ">>", "%", "/"), *pair(WHOLE))
        case 7:
            return cellwise.infix(scope.pick(*cellwise.LOGICAL), *pair(ORDERED))
        case 8:
            return cellwise.infix("**", *pair())
        case 9:
            return cellwise.prefix(scope.pick("-", "-", "+", "~", "not"), a)
        case 10:
            test = partner(scope, a.shape, "b", depth)
            return cellwise.choice(test, *pair())
        case 11:
            return cellwise.guarded_division(scope.pick("/", "%"), *pair(WHOLE))
        case 12:
            return cellwise.cast(a, scope.element())
        case 13:
            return cellwise.extremum(scope.pick("min", "max"), *pair(ORDERED))
        case 14:
            return cellwise.of_any_number(scope.pick("abs", "abs", "sign", "real", "imag", "conj"), a)
        case 15:
            return cellwise.clip(a, other(ORDERED), other(ORDERED))
        case 16 | 17:
            names = cellwise.OF_COMPLEX if a.kind == "c" else [*cellwise.EXACT, *cellwise.ROUNDED]
            return cellwise.maths(scope.pick(*names), a)
        case 18:
            name = scope.pick(*cellwise.EXACT_OF_TWO, *cellwise.ROUNDED_OF_TWO, "fma")
            return cellwise.maths(name, *pair(ORDERED), *([other(ORDERED)] if name == "fma" else []))
        case 19:
            return cellwise.of_any_number(scope.pick("isnan", "isinf", "angle"), a)
        case 20:
            return cellwise.make_complex(*pair(ORDERED))
        case _:
            require(a.element != BOOL)
            return cellwise.infix(scope.pick("+", "*"), a, Term("2i", np.array(2j, COMPLEX), is_literal=True))


def subscripted(scope: Scope, a: Term) -> Term:
    return subscripts.apply(a, subscripts.bracket(scope, a, lambda shape, kinds: shaped(scope, shape, kinds)))
