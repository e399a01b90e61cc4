"""Expressions of any shape, also in comprehensions, loops, functions and patterns."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

import cellwise
import library
import operands
from elements import INT, NAMES, Element, Shape, common
from scope import MOST_CELLS, Scope
from terms import Term, computed, moved, require


def expression(scope: Scope, depth: int) -> Term:
    def leaf() -> Term:
        return library.make(scope) if scope.one_in(10) else operands.stored(scope, scope.shape())

    return extended(scope, scope.attempt(leaf), depth)


def extended(scope: Scope, term: Term, depth: int) -> Term:
    """`term` inside `depth` random forms."""
    if depth == 0:
        return term
    inside = extended(scope, term, depth - 1)

    def make() -> Term:
        # A form gets several tries, or those that suit few operands would be rare.
        form = scope.rng.choices(list(FORMS), list(FORMS.values()))[0]
        result = scope.attempt(lambda: form(scope, inside), 3)
        require(result.value.size <= MOST_CELLS and result.rank <= 5)
        return result

    return scope.attempt(make, 10)


def type_name(element: Element, extents: list[str]) -> str:
    return NAMES[element] + (f"[{', '.join(extents)}]" if extents else "")


def parameter(scope: Scope, term: Term) -> str:
    """A type that accepts `term`, in one of its spellings."""
    if scope.one_in(4):
        return "[" * term.rank + NAMES[term.element] + "]" * term.rank
    return type_name(term.element, [scope.pick("_", f"n{extent}", str(extent)) for extent in term.shape])


def through_function(scope: Scope, a: Term) -> Term:
    name, inner = scope.name("f"), scope.inner()()
    inner.variables["p"] = a.named("p")
    result = extended(inner, a.named("p"), scope.between(0, 2))
    given, generic = parameter(scope, a), ""
    if scope.one_in(3):
        given, generic = given.replace(NAMES[a.element], "T"), "<T>"
    returned = type_name(result.element, [scope.pick("_", str(extent)) for extent in result.shape])
    scope.functions += inner.functions
    scope.has_counted |= "_" in returned
    body = "\n".join([*inner.lines, f"return {result}"])
    scope.functions.append(f"seq {name}{generic}({given} p) : {returned} {{\n{body}\n}}")
    return replace(result, text=f"{name}({a})", operands=(a,))


def through_scalar_function(scope: Scope, a: Term) -> Term:
    """A function of scalars, which applies to each cell."""
    name, b = scope.name("f"), operands.partner(scope, a.shape, a.kind)
    require(not b.is_literal)
    p, q = a.named("p"), b.named("q")
    result = cellwise.choice(cellwise.infix("!=", p, q), cellwise.infix(scope.pick("+", "-", "*"), p, q), p)
    parameters = f"{NAMES[a.element]} p, {NAMES[b.element]} q"
    scope.functions.append(f"seq {name}({parameters}) : {NAMES[result.element]} {{ return {result} }}")
    return replace(result, text=f"{name}({a}, {b})", operands=(a, b))


def by_rows(scope: Scope, a: Term) -> Term:
    """The same expression for each row, in a comprehension, a loop or a map."""
    require(a.rank and 0 < len(a.value) < 40)
    way, new_scope, name, i = scope.between(0, 3), scope.inner(), scope.name("f"), scope.name("i")
    whole = scope.bind(a) if way == 1 else a
    row = [i, f"{whole}[{i}]", "p[INDEX]", f"p[{i}]"][way]
    rows: list[Term] = []
    bodies: set[tuple[str, Shape]] = set()
    for cells in a.value:
        inner = new_scope()
        rows.append(extended(inner, replace(a, text=row, value=np.asarray(cells), operands=()), inner.between(1, 2)))
        bodies.add(("\n".join([*inner.functions, *inner.lines, rows[-1].text]), rows[-1].shape))
        require(len(bodies) == 1)
    scope.functions += inner.functions
    scope.has_counted |= inner.has_counted
    cell, lines = rows[0], "".join(f"{line}\n" for line in inner.lines)
    value = np.stack([row.value for row in rows])
    result = type_name(cell.element, ["n", *map(str, cell.shape)])
    given = type_name(a.element, ["n"] + ["_"] * (a.rank - 1))
    if way < 2:
        # A comprehension holds no statements, and the compiler must see that its rows are alike.
        require(row not in lines and not (cell.rank and inner.has_counted))
        scope.lines += inner.lines
        text = f"[for {i} in {a if way == 0 else f'0:#{whole}'} => {cell}]"
    elif way == 2:
        scope.functions.append(f"map {name}({given} p) : {result} o {{\n{lines}o[INDEX] = {cell}\n}}")
        text = f"{name}({a})"
    else:
        loop = f"for {i} in {scope.pick('0:n', 'n - 1:-1:-1')} {{\n{lines}o[{i}] = {cell}\n}}"
        scope.functions.append(f"seq {name}({given} p) : {result} {{\nvar {result} o\n{loop}\nreturn o\n}}")
        text = f"{name}({a})"
    return replace(moved(text, value, *rows), operands=(a,))


def comprehension(scope: Scope, a: Term) -> Term:
    """Cells from ranges, which reach past a border."""
    view = library.bordered(scope, a, 12)
    names = [scope.name("i") for _ in range(scope.between(1, 3))]
    ranges = [range(scope.between(-4, 6), scope.between(-4, 6), scope.pick(1, 1, 2, -1, -3)) for _ in names]
    ranges = [own if own or scope.one_in(8) else range(own.stop, own.start, own.step) for own in ranges]
    picks = [(scope.rng.randrange(len(names)), scope.between(-2, 2)) for _ in a.shape]
    element = common(a.element)
    cells = [
        view.value[tuple(point[which] + offset + 12 for which, offset in picks)] for point in itertools.product(*ranges)
    ]
    last = np.array(ranges[-1], INT).astype(element)
    value = np.array(cells, a.element).reshape([len(own) for own in ranges]).astype(element) + last
    bounds = [":".join(map(scope.number, (own.start, own.stop, own.step))) for own in ranges]
    heads = ", ".join(f"{name} in {own}" for name, own in zip(names, bounds, strict=True))
    keys = ", ".join(f"{names[which]} + ({offset})" for which, offset in picks)
    return computed(f"[for {heads} => {view}[{keys}] + {names[-1]}]", value, [a])


def windows(scope: Scope, a: Term) -> Term:
    """Slices whose bounds depend on an index."""
    require(a.rank and a.kind in "biu" and len(a.value) < 100)
    whole, i, count = scope.bind(a), scope.name("i"), len(a.value)
    width = scope.between(0, count)
    if scope.one_in(2):
        rows = [a.value[k : k + width] for k in range(count - width + 1)]
        return moved(f"[for {i} in 0:{len(rows)} => {whole}[{i}:{i} + {scope.number(width)}]]", rows, a)
    text, element = scope.pick(f":{i}", f"{i}::2"), library.summed(a.element)
    parts = [a.value[:k] if text.startswith(":") else a.value[k::2] for k in range(count + 1)]
    sums = [part.astype(element).sum() for part in parts]
    return computed(f"[for {i} in 0:{count + 1} => sum({whole}[{text}])]", sums, [a])


FORMS: dict[Callable[[Scope, Term], Term], int] = {
    operands.operation: 24,
    operands.subscripted: 16,
    library.rearrange: 10,
    library.reduction: 14,
    library.product: 6,
    library.order: 4,
    library.join: 4,
    library.border: 3,
    library.measure: 2,
    library.bincount: 3,
    library.histogram: 3,
    library.triangle: 3,
    library.solve: 4,
    library.fourier: 2,
    library.combine: 3,
    through_function: 4,
    through_scalar_function: 2,
    by_rows: 7,
    comprehension: 2,
    windows: 2,
    Scope.bind: 2,
}
