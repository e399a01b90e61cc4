"""Brackets: integers, slices, `newaxis`, gathers and masks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from elements import BOOL, Array, Shape
from scope import MOST_CELLS, Scope
from terms import Term, moved, require


@dataclass(frozen=True)
class Subscript:
    text: str
    key: Any


def apply(term: Term, subscripts: list[Subscript]) -> Term:
    """One subscript at a time, so that the axes of an index array stay in its place."""
    value, axis = term.value, 0
    for subscript in subscripts:
        key = subscript.key
        covered = 0 if key is None else key.ndim if isinstance(key, np.ndarray) and key.dtype == BOOL else 1
        picked: Array = np.asarray(value[(slice(None),) * axis + (key,)])
        value, axis = picked, axis + picked.ndim + covered - value.ndim
    require(value.size <= MOST_CELLS and value.ndim <= 5)
    return moved(f"{term}[{', '.join(subscript.text for subscript in subscripts)}]", value, term)


def position(scope: Scope, at: int, extent: int) -> str:
    return str(at - extent) if at < extent and scope.one_in(3) else scope.number(at)


def integer(scope: Scope, extent: int) -> Subscript:
    require(extent)
    at = scope.rng.randrange(extent)
    return Subscript(position(scope, at, extent), at)


def spelt(scope: Scope, start: int | None, stop: int | None, step: int, extent: int) -> Subscript:
    text = ":".join("" if bound is None else position(scope, bound, extent) for bound in (start, stop))
    return Subscript(
        text if step == 1 and not scope.one_in(8) else f"{text}:{scope.number(step)}", slice(start, stop, step)
    )


def any_slice(scope: Scope, extent: int) -> Subscript:
    step = scope.pick(1, 1, 1, 1, -1, -1, 2, -2, 3, -3, scope.pick(11, 2**31 - 1, -(2**63)))
    bounds = [scope.between(0, extent) for _ in range(2)]
    if not scope.one_in(6):
        bounds.sort(reverse=step < 0)
    start, stop = (None if scope.one_in(2) else bound for bound in bounds)
    return spelt(scope, start, stop, step, extent)


def slice_of(scope: Scope, count: int, extent: int) -> Subscript:
    """One that picks `count` cells."""
    require(count <= extent)
    if count == 0:
        start = scope.between(0, extent)
        return spelt(scope, start, scope.between(0, start), 1, extent)
    step = scope.pick(*[step for step in (1, 1, 1, -1, 2, -2, 3) if (count - 1) * abs(step) < extent])
    span = (count - 1) * abs(step)
    low = scope.between(0, extent - 1 - span)
    start, stop = (low, low + span + 1) if step > 0 else (low + span, low - 1)
    is_open = start == (0 if step > 0 else extent - 1) and not scope.one_in(4)
    return spelt(scope, None if is_open else start, None if stop in (-1, extent) else stop, step, extent)


def gather(scope: Scope, shape: Shape, extent: int) -> Subscript:
    count = int(np.prod(shape))
    require(count <= 64 and (extent or not count))
    element = scope.element("iu")
    cells = [scope.rng.randrange(min(extent, 128)) for _ in range(count)]
    indices = np.array(cells, element).reshape(shape)
    is_listed = count and scope.one_in(3)
    return Subscript(str(indices.tolist()) if is_listed else scope.declare(indices).text, indices)


def bracket(scope: Scope, term: Term, operand: Callable[[Shape, str], Term]) -> list[Subscript]:
    """Any subscripts that suit `term`. `operand` gives an expression of a shape and kind."""
    require(term.rank)
    subscripts: list[Subscript] = []
    axis, has_array = 0, False
    while axis < term.rank and not (subscripts and scope.one_in(4)):
        extent, way = term.shape[axis], scope.between(0, 8 if has_array else 12)
        if way < 2:
            subscripts.append(integer(scope, extent))
        elif way < 8:
            subscripts.append(any_slice(scope, extent))
        elif way == 8:
            subscripts.append(Subscript("newaxis", None))
            continue
        elif way == 9:
            subscripts.append(gather(scope, tuple(scope.extent() for _ in range(scope.pick(1, 1, 2))), extent))
        elif way == 10:
            require(extent)
            indices = operand((scope.pick(extent, scope.extent()),), "iu")
            key = (indices.value.astype(np.int32) & 1023) % extent
            subscripts.append(Subscript(f"(Cast2Int({indices}) & 1023) % {extent}", key))
        else:
            mask = operand(term.shape[axis : scope.between(axis + 1, term.rank)], "b")
            subscripts.append(Subscript(mask.text, mask.value))
            axis += mask.rank - 1
            scope.has_counted = True
        axis, has_array = axis + 1, has_array or way > 8
    return subscripts


def cut_to(scope: Scope, term: Term, shape: Shape) -> Term:
    """A part of `term` that has `shape`."""
    require(term.rank >= max(len(shape), 1))
    kept = sorted(scope.rng.sample(range(term.rank), len(shape)))
    counts = dict(zip(kept, shape, strict=True))
    gathered = scope.pick(*kept) if kept and scope.one_in(5) else None
    subscripts = [
        gather(scope, (counts[axis],), extent)
        if axis == gathered
        else slice_of(scope, counts[axis], extent)
        if axis in counts
        else integer(scope, extent)
        for axis, extent in enumerate(term.shape)
    ]
    return apply(term, subscripts)
