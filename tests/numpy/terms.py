"""An expression together with its value, and how closely a target must match that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from elements import DOUBLE, FLOAT, Array, Element, Shape, part


class UnsuitableError(Exception):
    """The choices so far give no valid program, or one with several right results."""


def require(condition: object) -> None:
    if not condition:
        raise UnsuitableError


@dataclass(frozen=True, eq=False)
class Term:
    text: str
    value: Array
    operands: tuple["Term", ...] = ()
    # If the value is rounded: the magnitude, beside its own, to which the error is proportional.
    scale: float | None = None
    # Whether the signs of its zeros are defined.
    has_signs: bool = True
    is_literal: bool = False

    def __str__(self) -> str:
        return self.text

    @property
    def element(self) -> Element:
        return self.value.dtype

    @property
    def kind(self) -> str:
        return self.value.dtype.kind

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def rank(self) -> int:
        return self.value.ndim

    def named(self, name: str) -> "Term":
        return replace(self, text=name, operands=(), is_literal=False)

    def descendants(self) -> list["Term"]:
        return [term for operand in self.operands for term in (operand, *operand.descendants())]


def is_coarse(value: Array) -> bool:
    """Whether the cells have so few digits that their sums and products are exact, even as `Float`."""
    if value.dtype.kind == "c":
        return is_coarse(value.real) and is_coarse(value.imag)
    finite = value[np.isfinite(value)].astype(DOUBLE)
    return bool(np.all((np.abs(finite) <= 4096) & (finite * 64 % 1 == 0)))


def magnitude(*terms: Term) -> float:
    return max(float(np.abs(term.value[np.isfinite(term.value)].astype(complex)).max(initial=1)) for term in terms)


def moved(text: str, value: ArrayLike, *operands: Term) -> Term:
    """A result whose cells are copies, so that its operands may be rounded."""
    scale = max((operand.scale for operand in operands if operand.scale is not None), default=None)
    return Term(text, np.asarray(value), operands, scale, all(operand.has_signs for operand in operands))


def computed(
    text: str, value: ArrayLike, operands: Sequence[Term], scale: float | None = None, has_signs: bool = True
) -> Term:
    """A result of arithmetic. Nothing is computed from a rounded value, so that errors cannot grow."""
    require(all(operand.scale is None for operand in operands))
    value = np.asarray(value)
    if value.dtype.kind not in "fc":
        return Term(text, value, tuple(operands))
    if scale is None and not (is_coarse(value) and all(is_coarse(operand.value) for operand in operands)):
        scale = magnitude(*operands)
    has_signs &= value.dtype.kind == "f" and all(operand.has_signs for operand in operands)
    return Term(text, value, tuple(operands), scale, has_signs)


def require_signs(*terms: Term) -> None:
    """For operations that tell -0 from 0."""
    for term in terms:
        require(term.has_signs or np.all(term.value.imag if term.kind == "c" else term.value))


def require_finite(*terms: Term) -> None:
    require(all(np.isfinite(term.value).all() for term in terms))


def difference(expected: Term, found: Array) -> str | None:
    value = expected.value
    if (found.shape, found.dtype) != (value.shape, value.dtype):
        return f"{found.dtype} of shape {found.shape}, where NumPy has {value.dtype} of shape {value.shape}"
    same = np.asarray(found == value)
    if value.dtype.kind in "fc":
        if expected.scale is not None:
            tolerance = 1e-5 if part(value.dtype) == FLOAT else 1e-13
            least = float(np.finfo(value.dtype).tiny)
            same = np.asarray(np.isclose(found, value, tolerance, tolerance * expected.scale + least))
        same = same | np.isnan(found) & np.isnan(value)
    if value.dtype.kind == "f" and expected.has_signs and expected.scale is None:
        same = same & ((np.signbit(found) == np.signbit(value)) | np.isnan(value))
    if same.all():
        return None
    at = tuple(np.argwhere(~same)[0].tolist())
    return f"{found[at]} at {list(at)}, where NumPy has {value[at]}\n{found}\nNumPy:\n{value}"
