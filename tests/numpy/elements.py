"""The element types, with aptc's rules for promotion and conversion."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Element = np.dtype[Any]
Shape = tuple[int, ...]

NAMES: dict[Element, str] = {
    np.dtype(code): name
    for code, name in {
        "?": "Bool",
        "i1": "Int8",
        "i2": "Int16",
        "i4": "Int",
        "i8": "Long",
        "u1": "UInt8",
        "u2": "UInt16",
        "u4": "UInt32",
        "u8": "UInt64",
        "f4": "Float",
        "f8": "Double",
        "c8": "ComplexFloat",
        "c16": "Complex",
    }.items()
}
BOOL, INT8, INT16, INT, LONG, UINT8, UINT16, UINT32, UINT64, FLOAT, DOUBLE, COMPLEX_FLOAT, COMPLEX = NAMES


def part(element: Element) -> Element:
    return {COMPLEX_FLOAT: FLOAT, COMPLEX: DOUBLE}.get(element, element)


def complex_of(element: Element) -> Element:
    return COMPLEX_FLOAT if part(element) == FLOAT else COMPLEX


def common(*elements: Element) -> Element:
    """The type in which an operator works."""
    parts = [part(element) for element in elements]
    first = next((element for element in (DOUBLE, FLOAT, UINT64, LONG, UINT32) if element in parts), INT)
    return complex_of(first) if any(element.kind == "c" for element in elements) else first


def shared(*elements: Element) -> Element:
    """The type of a choice."""
    return elements[0] if len(set(elements)) == 1 else common(*elements)


def inexact(*elements: Element) -> Element:
    """The type in which a maths function works."""
    real = FLOAT if all(part(element) == FLOAT for element in elements) else DOUBLE
    return complex_of(real) if any(element.kind == "c" for element in elements) else real


def convert(value: Array, element: Element) -> Array:
    """As `astype`, but a real is clamped to an integer's range, and NaN becomes 0."""
    if value.dtype.kind != "f" or element.kind not in "iu":
        return value.astype(element)
    limits = np.iinfo(element)
    cells = [0 if math.isnan(x) else int(min(max(x, limits.min), limits.max)) for x in value.ravel().tolist()]
    return np.array(cells, element).reshape(value.shape)


def spell(value: Array) -> str:
    """A literal, or nested lists of them."""
    if value.ndim:
        return "[" + ", ".join(spell(np.asarray(row)) for row in value) + "]"
    match value.dtype.kind:
        case "b":
            return str(value).lower()
        case "c":
            return f"complex({spell(value.real)}, {spell(value.imag)})"
        case "f":
            return repr(float(value)).upper()
        case _:
            return str(value)
