"""Calls of the standard library."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import cellwise
import subscripts
from elements import BOOL, COMPLEX, DOUBLE, INT, LONG, NAMES, UINT64, Array, Element, common, inexact, shared
from operands import literal, shaped
from scope import MOST_CELLS, ORDERED, Scope
from subscripts import Subscript
from terms import Term, computed, is_coarse, magnitude, moved, require, require_finite


def pick_axis(scope: Scope, rank: int) -> int:
    require(rank)
    return scope.between(-rank, rank - 1)


def summed(element: Element) -> Element:
    return element if element.kind in "fc" or element == UINT64 else LONG


def widened(*terms: Term) -> Element:
    return common(*(term.element if term.kind in "fc" else DOUBLE for term in terms))


def rearrange(scope: Scope, a: Term) -> Term:
    x, axis = a.value, pick_axis(scope, a.rank)
    shift = scope.between(-12, 12) + scope.pick(0, 0, 0, 2**40)
    match scope.between(0, 10):
        case 0:
            return moved(f"transpose({a})", x.T, a)
        case 1:
            order = scope.rng.sample(range(a.rank), a.rank)
            return moved(f"transpose({a}, {order})", x.transpose(order), a)
        case 2:
            to = pick_axis(scope, a.rank)
            return moved(f"moveaxis({a}, {axis}, {to})", np.moveaxis(x, axis, to), a)
        case 3:
            axis = pick_axis(scope, a.rank + 1)
            return moved(f"expand_dims({a}, {axis})", np.expand_dims(x, axis), a)
        case 4:
            return moved(f"ravel({a})", x.ravel(), a)
        case 5:
            return moved(f"roll({a}, {scope.number(shift)})", np.roll(x, shift), a)
        case 6:
            return moved(f"roll({a}, {scope.number(shift)}, {axis})", np.roll(x, shift, axis), a)
        case 7:
            return moved(f"flip({a})", np.flip(x), a)
        case 8:
            return moved(f"flip({a}, {axis})", np.flip(x, axis), a)
        case _:
            first = scope.pick(*[k for k in range(1, 10) if x.size % k == 0])
            shape = [first, x.size // first, 1][: scope.pick(2, 2, 3)]
            scope.rng.shuffle(shape)
            texts = [scope.number(extent) for extent in shape]
            if x.size and scope.one_in(2):
                texts[scope.rng.randrange(len(texts))] = "-1"
            return moved(f"reshape({a}, [{', '.join(texts)}])", x.reshape(shape), a)


def measure(scope: Scope, a: Term) -> Term:
    axis = pick_axis(scope, a.rank)
    match scope.between(0, 3):
        case 0:
            return Term(f"shape({a})[{axis}]", np.array(a.shape[axis], LONG), (a,))
        case 1:
            return Term(f"(#{a})", np.array(a.shape[0], INT), (a,))
        case 2:
            return Term(f"full(shape({a}), 7)", np.full(a.shape, 7, INT), (a,))
        case _:
            needle = shaped(scope, (), a.kind)
            return computed(f"({needle} in {a})", cellwise.infix("==", needle, a).value.any(), [needle, a])


def join(scope: Scope, a: Term) -> Term:
    if scope.one_in(4):
        terms = [a, shaped(scope, a.shape, a.kind)]
        element = shared(*(term.element for term in terms))
        return computed(f"[{a}, {terms[1]}]", np.stack([term.value.astype(element) for term in terms]), terms)
    axis, terms = pick_axis(scope, a.rank), [a]
    for _ in range(scope.between(1, 2)):
        shape = list(a.shape)
        shape[axis] = scope.extent()
        terms.insert(scope.between(0, len(terms)), shaped(scope, tuple(shape), scope.pick(a.kind, a.kind, ORDERED)))
    element = terms[0].element
    for term in terms:
        element = shared(element, term.element)
    text = f"concatenate(({', '.join(map(str, terms))}){f', {axis}' if axis else ''})"
    return computed(text, np.concatenate([term.value.astype(element) for term in terms], axis), terms)


def reduction(scope: Scope, a: Term) -> Term:
    names = ["sum", "sum", "prod", "any", "all", "amin", "amax", "argmin", "argmax", "nansum", "nanmin", "nanmax"]
    name = scope.pick(*names, "cumsum", "cumsum", *(["mean", "std", "norm"] if "f" in scope.kinds else []))
    axis: Any = pick_axis(scope, a.rank)
    text = f"{name}({a}, {axis})"
    if scope.one_in(3):
        axis, text = None, f"{name[1:] if name in ('amin', 'amax') and scope.one_in(2) else name}({a})"
    elif name not in ("argmin", "argmax", "cumsum") and scope.one_in(4):
        axis = tuple(scope.rng.sample(range(a.rank), scope.between(1, a.rank)))
        text = f"{name}({a}, {list(axis)})"
    x, scale = a.value, None
    count = x.size if axis is None else math.prod(np.array(a.shape)[np.array(axis)].ravel().tolist())
    if a.kind == "c" and name not in ("sum", "cumsum", "nansum"):
        require_finite(a)
    if "min" in name or "max" in name:
        require(count and a.kind != "c")
    elif name in ("mean", "std", "norm"):
        require(magnitude(a) < 1e15)
        x, scale = x.astype(widened(a)), magnitude(a)
    elif name not in ("any", "all"):
        x = x.astype(summed(a.element))
        if a.kind in "fc" and name == "prod":
            # No grouping overflows.
            require(count <= 9 and is_coarse(x))
            scale = 0.0
        elif a.kind in "fc" and not (is_coarse(x) and magnitude(a) * count < 2**18):
            scale = magnitude(a) * count
    value = np.linalg.vector_norm(x, axis=axis) if name == "norm" else getattr(np, name)(x, axis)
    return computed(text, value, [a], scale, has_signs=False)


def order(scope: Scope, a: Term) -> Term:
    require(a.kind != "c")
    name, axis = scope.pick("sort", "argsort"), pick_axis(scope, a.rank)
    if scope.one_in(4):
        table = shaped(scope, (scope.pick(scope.extent(), 40),), a.kind)
        element = common(a.element, table.element)
        ascending = np.sort(table.value)
        value = np.searchsorted(ascending.astype(element), a.value.astype(element))
        return computed(f"searchsorted(sort({table}), {a})", value, [table, a])
    text = f"{name}({a})" if axis == -1 else f"{name}({a}, {axis})"
    return computed(text, getattr(np, name)(a.value, axis, kind="stable"), [a])


def bincount(scope: Scope, a: Term) -> Term:
    require(a.kind in "biu" and a.rank == 1)
    scope.has_counted = True
    if not np.all((a.value >= 0) & (a.value < 100)):
        a = cellwise.infix("&", a, Term("15", np.array(15, INT), is_literal=True))
    if scope.one_in(2) or "f" not in scope.kinds:
        return computed(f"bincount({a})", np.bincount(a.value.astype(LONG)), [a])
    weights, least = shaped(scope, a.shape, ORDERED), scope.pick(0, 0, 3, 20)
    value = np.bincount(a.value.astype(LONG), weights.value.astype(DOUBLE), least).astype(DOUBLE)
    text = f"bincount({a}, {weights}{f', {scope.number(least)}' if least else ''})"
    return computed(text, value, [a, weights], has_signs=False)


def histogram(scope: Scope, a: Term) -> Term:
    require(a.kind in "iuf" and a.rank and is_coarse(a.value) and "f" in scope.kinds)
    x, bins, low = a.value.astype(DOUBLE), scope.between(1, 9), scope.between(-4, 2)
    span, operands = (low, low + scope.between(0, 9)), [a]
    match scope.between(0, 4):
        case 0:
            require_finite(a)
            arguments, results = "", np.histogram(x)
        case 1:
            require_finite(a)
            arguments, results = f", {scope.number(bins)}", np.histogram(x, bins)
        case 2:
            edges = np.array(sorted(scope.between(-8, 12) / 2 for _ in range(bins + 1)))
            arguments, results = f", {scope.declare(edges)}", np.histogram(x, edges)
        case 3:
            arguments, results = f", {scope.number(bins)}, {span}", np.histogram(x, bins, span)
        case _:
            weights = shaped(scope, a.shape, "if")
            require(is_coarse(weights.value))
            require_finite(weights)
            operands.append(weights)
            arguments = f", {bins}, {span}, {weights}"
            results = np.histogram(x, bins, span, weights=weights.value.astype(summed(weights.element)))
    which = scope.pick(0, 0, 1)
    return computed(f"histogram({a}{arguments})[{which}]", results[which], operands, 10.0 if which else None, False)


def product(scope: Scope, a: Term) -> Term:
    name, kinds = scope.pick("@", "@", "@", "dot", "outer"), scope.pick(a.kind, a.kind, "iufc")
    if name == "outer":
        require(a.rank)
        b = shaped(scope, scope.shape(1)[:2], kinds)
    elif a.rank == 0:
        require(name == "dot")
        b = shaped(scope, scope.shape(), kinds)
    else:
        batch = a.shape[scope.between(0, a.rank) : -2] if name == "@" and a.rank > 2 else (scope.extent(),)
        inner, columns = a.shape[-1], scope.pick(scope.extent(), scope.extent(), 18)
        b = shaped(scope, scope.pick((inner,), (inner, columns), (*batch, inner, columns)), kinds)
    element = common(a.element, b.element)
    require(a.value.size * b.value.size < 100_000)
    if element.kind == "c":
        require_finite(a, b)
    x, y = a.value.astype(element), b.value.astype(element)
    functions: dict[str, Callable[[Array, Array], Any]] = {"@": np.matmul, "dot": np.dot, "outer": np.outer}
    # BLAS may skip a zero that meets an infinity.
    wide = np.longdouble if element.kind == "f" else element
    value = np.asarray(functions[name](x.astype(wide), y.astype(wide))).astype(element)
    bound = magnitude(a) * magnitude(b) * max((1, *a.shape[-1:]))
    require(element.kind in "iu" or bound < 1e30)
    scale = None if bound <= 4096 and is_coarse(x) and is_coarse(y) else bound
    return computed(f"({a} @ {b})" if name == "@" else f"{name}({a}, {b})", value, [a, b], scale, has_signs=False)


def triangle(scope: Scope, a: Term) -> Term:
    name, k = scope.pick("tril", "triu", "diag", "trace"), scope.between(-3, 3)
    require(a.rank == 2 or (name == "diag" and a.rank == 1 and len(a.value) < 70))
    if name == "trace":
        return computed(f"trace({a})", np.trace(a.value.astype(summed(a.element))), [a], has_signs=False)
    if name == "diag" or k == 0:
        return moved(f"{name}({a})", getattr(np, name)(a.value), a)
    return moved(f"{name}({a}, {scope.number(k)})", getattr(np, name)(a.value, k), a)


def solve(scope: Scope, b: Term) -> Term:
    require(b.rank in (1, 2) and len(b.value) < 20 and is_coarse(b.value) and "f" in scope.kinds)
    a = shaped(scope, (len(b.value),) * 2, scope.pick(b.kind, "f"))
    require(is_coarse(a.value))
    require_finite(a, b)
    if scope.one_in(3):
        x = a.value.astype(widened(a))
        a = scope.declare((x @ x.conj().T + np.eye(len(x))).astype(x.dtype))
        text, value, operands = f"cholesky({a})", np.linalg.cholesky(a.value), [a]
    else:
        require(not a.value.size or np.linalg.cond(a.value.astype(COMPLEX)) < 200)
        x, y = a.value.astype(widened(a, b)), b.value.astype(widened(a, b))
        text, value, operands = f"solve({a}, {b})", np.linalg.solve(x, y), [a, b]
        if scope.one_in(3):
            text, value, operands = f"inv({a})", np.linalg.inv(a.value.astype(widened(a))), [a]
    return computed(text, value, operands, 10 * float(np.abs(value).max(initial=0)))


def fourier(scope: Scope, a: Term) -> Term:
    name, axis = scope.pick("fft", "ifft"), pick_axis(scope, a.rank)
    require(a.shape[axis] and a.value.size < 1100 and "c" in scope.kinds)
    require_finite(a)
    value = getattr(np.fft, name)(a.value.astype(inexact(a.element)), axis=axis)
    text = f"{name}({a})" if axis == -1 else f"{name}({a}, {axis})"
    return computed(text, value, [a], float(np.abs(value).max(initial=0)))


def bordered(scope: Scope, a: Term, width: int) -> Term:
    """`a` with a border, whose value has `width` more cells on each side."""
    require(a.rank and math.prod(extent + 2 * width for extent in a.shape) < 1_000_000)
    name = scope.pick("wrap", "nearest", "reflect", "padded")
    if name == "padded":
        fill = scope.pick(0, 1) if a.element == BOOL else scope.between(0, 9)
        text = str(bool(fill)).lower() if a.element == BOOL else str(fill)
        return moved(f"padded({a}, {text})", np.pad(a.value, width, constant_values=fill), a)
    require(a.value.size)
    mode: Any = {"wrap": "wrap", "nearest": "edge", "reflect": "symmetric"}[name]
    return moved(f"{name}({a})", np.pad(a.value, width, mode), a)


def border(scope: Scope, a: Term) -> Term:
    width = scope.pick(1, 2, 11)
    view, keys = bordered(scope, a, width), []
    for extent in a.shape:
        low, high = sorted(scope.between(-width, extent + width - 1) for _ in range(2))
        match scope.between(0, 5):
            case 0:
                keys.append(Subscript(scope.number(low), low + width))
            case 1:
                keys.append(Subscript(":", slice(width, width + extent)))
            case 2 if not any(isinstance(key.key, np.ndarray) for key in keys):
                keys.append(Subscript(str([high, low, high]), np.array([high, low, high]) + width))
            case _:
                start, stop, step = scope.pick((low, high, 1), (low, high, 2), (high, low, -1))
                text = ":".join(scope.number(part) for part in (start, stop, step))
                keys.append(Subscript(text, slice(start + width, stop + width, step)))
    result = replace(subscripts.apply(view, keys), operands=(a,))
    # An axis keeps its border under `:`, which later subscripts would see.
    return scope.bind(result) if any(key.text == ":" for key in keys) else result


def combine(scope: Scope, a: Term) -> Term:
    """`reduce` and `accumulate`, with a combiner that does not commute."""
    require(a.rank == 1 and a.scale is None and a.kind in "iuf")
    function, element = scope.name("f"), NAMES[a.element]
    name, start = scope.pick("reduce", "accumulate"), scope.between(0, 3)
    if a.element in (INT, LONG) and scope.one_in(2):
        b = cellwise.cast(shaped(scope, a.shape, "iu"), a.element)
        parameters = ", ".join(f"{element} {letter}" for letter in "pqrs")
        scope.functions.append(f"seq {function}({parameters}) : ({element}, {element}) {{ return p * r, q * r + s }}")
        states, which = [np.array([1, start], a.element)], scope.pick(0, 1, 1)
        for factor, addend in zip(a.value, b.value, strict=True):
            states.append(states[-1] * factor + np.array([0, addend], a.element))
        text, values = f"{name}({function}, (1, {start}), ({a}, {b}))[{which}]", np.array(states)[:, which]
    else:
        scope.functions.append(f"seq {function}({element} p, {element} q) : {element} {{ return q > 1 ? q : p }}")
        cells = [np.array(start, a.element)]
        for cell in a.value:
            cells.append(cell if cell > 1 else cells[-1])
        text, values = f"{name}({function}, {start}, {a})", np.array(cells, a.element)
    return computed(text, values[-1] if name == "reduce" else values[1:], [a])


def scramble(state: Array) -> Array:
    """SplitMix64."""
    bits = state + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31))


def draw(key: Array, counter: Array) -> Array:
    return (scramble(key + counter * np.uint64(0x9E3779B97F4A7C15)) >> 11) / 2.0**53


def make(scope: Scope) -> Term:
    shape, number = scope.shape(1), scope.number
    require(math.prod(shape) <= MOST_CELLS)
    extents = number(shape[0]) if len(shape) == 1 and scope.one_in(2) else scope.extents(shape)
    start, stop, step = scope.between(-5, 9), scope.between(-5, 20), scope.pick(1, 2, 3, -1, -4)
    match scope.between(0, 7 if "f" in scope.kinds else 1):
        case 0:
            fill = scope.pick(literal(scope), shaped(scope, ()))
            return moved(f"full({extents}, {fill})", np.full(shape, fill.value), fill)
        case 1:
            bounds = scope.pick([stop], [start, stop], [start, stop, step])
            return Term(f"arange({', '.join(map(number, bounds))})", np.array(range(*bounds), INT))
        case 2:
            name = scope.pick("zeros", "ones")
            return Term(f"{name}({extents})", getattr(np, name)(shape))
        case 3:
            return Term(f"arange({start / 2}, {number(stop)}, {step / 4})", np.arange(start / 2, stop, step / 4))
        case 4:
            text = f"linspace({number(start)}, {stop / 2}, {number(shape[0])})"
            return Term(text, np.linspace(start, stop / 2, shape[0]), scale=10.0)
        case 5:
            rows, columns = scope.extent(), scope.extent()
            text = f"eye({number(rows)})" if rows == columns else f"eye({number(rows)}, {number(columns)})"
            return Term(text, np.eye(rows, columns))
        case way:
            key = scramble(np.array([start]).astype(UINT64))
            counter = np.arange(math.prod(shape), dtype=UINT64).reshape(shape)
            if way == 6:
                return Term(f"uniform({number(start)}, {extents})", draw(key, counter), scale=0.0)
            u, v = draw(scramble(key), 2 * counter), draw(scramble(key), 2 * counter + 1)
            value = np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v)
            return Term(f"normal({number(start)}, {extents})", value, scale=1.0)
