"""Assignments, whose sides often overlap, and statements that must fault."""

import re
from dataclasses import replace

import numpy as np

import cellwise
import operands
import subscripts
from elements import NAMES, Array, convert
from expressions import parameter
from scope import Scope
from terms import Term, require


def place(scope: Scope, whole: Term, is_strided: bool = False) -> Term:
    """A part of `whole`. Its value holds the positions of its cells."""
    part = Term(whole.text, np.arange(whole.value.size).reshape(whole.shape))
    for _ in range(scope.pick(0, 1, 1, 1, 1, 2)):
        keys = subscripts.bracket(scope, part, lambda shape, kinds: operands.shaped(scope, shape, kinds))
        require(not is_strided or not any(isinstance(key.key, np.ndarray) or key.key is None for key in keys))
        part = subscripts.apply(part, keys)
    return part


def contents(whole: Term, target: Term) -> Term:
    return replace(whole, text=target.text, value=np.asarray(whole.value.ravel()[target.value]))


def store(scope: Scope, name: str, positions: Array, source: Term) -> None:
    whole = scope.variables[name]
    require(source.scale is None)
    cells = whole.value.flatten()
    cells[positions.ravel()] = np.broadcast_to(convert(source.value, whole.element), positions.shape).ravel()
    has_signs = whole.has_signs and source.has_signs
    scope.variables[name] = Term(name, cells.reshape(whole.shape), has_signs=has_signs)


def source_for(scope: Scope, old: Term) -> Term:
    """A value that converts to the type of `old` without a cast."""
    kinds = {"b": "b", "f": "biuf", "c": "biufc"}.get(old.kind, "biu")
    source = operands.partner(scope, old.shape, kinds, scope.between(0, 2))
    require(not source.is_literal or convert(source.value, old.element) == source.value)
    if source.rank == old.rank > 0 and source.element != old.element and re.match(r"\w+($|\[)", source.text):
        # A stored array is not converted.
        return cellwise.cast(source, old.element)
    return source


def assignment(scope: Scope, name: str) -> None:
    target = place(scope, scope.variables[name])
    old = contents(scope.variables[name], target)
    source = source_for(scope, old)
    operator = scope.pick("", "", "", "+", "+", "-", "*", scope.pick("/", "%", "&", "|", "^", "<<", ">>"))
    require(old.kind != "b" or operator in "&|^")
    store(scope, name, target.value, cellwise.infix(operator, old, source) if operator else source)
    scope.lines.append(f"{target} {operator}= {source}")


def exchange(scope: Scope, name: str) -> None:
    """Both sources are finished before the first store."""
    whole = scope.variables[name]
    targets = [place(scope, whole, True) for _ in range(2)]
    sources = [source_for(scope, contents(whole, target)) for target in targets]
    for target, source in zip(targets, sources, strict=True):
        store(scope, name, target.value, source)
    scope.lines.append(f"{targets[0]}, {targets[1]} = {sources[0]}, {sources[1]}")


def through_inout(scope: Scope, name: str) -> None:
    target, function, inner = place(scope, scope.variables[name], True), scope.name("f"), scope.inner()()
    require(target.rank)
    inner.variables["p"] = given = contents(scope.variables[name], target).named("p")
    statement(inner, "p")
    body = "\n".join(inner.lines)
    scope.functions += [*inner.functions, f"seq {function}(inout {parameter(scope, given)} p) : Void {{\n{body}\n}}"]
    scope.lines.append(f"{function}({target})")
    store(scope, name, target.value, inner.variables["p"])


def loop(scope: Scope, name: str) -> None:
    """The same statements several times, on all of a variable or on each row of a part."""
    new_scope, i, bodies = scope.inner(), scope.name("i"), set()
    target = place(scope, scope.variables[name], True)
    if target.rank > 1 and scope.one_in(2):
        header, seen, parts = f"for {i} in {target}", i, list(target.value)
    else:
        positions = np.arange(scope.variables[name].value.size).reshape(scope.variables[name].shape)
        parts = [positions] * scope.between(2, 4)
        header, seen = f"for {i} in 0:{scope.number(len(parts))}", name
    require(0 < len(parts) < 20)
    for part in parts:
        inner = new_scope()
        inner.variables[seen] = contents(scope.variables[name], Term(seen, part))
        for _ in range(inner.between(1, 2)):
            statement(inner, seen)
        store(scope, name, part, inner.variables[seen])
        bodies.add("\n".join(inner.functions + inner.lines))
        require(len(bodies) == 1)
    scope.functions += inner.functions
    scope.lines.append("\n".join([f"{header} {{", *inner.lines, "}"]))


def statement(scope: Scope, name: str) -> None:
    """Changes the variable `name`."""
    form = scope.pick(*[assignment] * 8, exchange, through_inout, through_inout, loop)
    scope.attempt(lambda: form(scope, name))


def fault(scope: Scope) -> str:
    """A statement that only the run knows to be wrong."""
    n = scope.between(2, 6)
    a = scope.fresh((n, n + 1), scope.element("iuf"))
    function = scope.name("f")
    scope.functions.append(f"seq {function}({NAMES[a.element]}[n, n] p) : Int {{ return n }}")
    wrong = scope.pick(
        f"{a}[z - 1]",
        f"{a}[:, z + {n + 1}]",
        f"{a}[z - 1:]",
        f"{a}[:z + {n + 1}]",
        f"{a}[z + {n + 1}::-1]",
        f"{a}[::z]",
        f"{a}[z:][-{n + 1}]",
        f"{a}[z:][-{n + 1}:]",
        f"{a}[[0, z + {n}]]",
        f"{a}[:, [z - 1, 0]]",
        f"{a}[{a}[0, z:] > 0]",
        f"{a} + {a}[:z + 1]",
        f"{a}[:, z:] @ {a}",
        f"[{a}[0], {a}[0, z + 1:]]",
        f"concatenate(({a}, {a}[:, z + 1:]))",
        f"reshape({a}, [z + {n}, {n}])",
        f"reshape({a}, [-1, z + 11])",
        f"{scope.pick('min', 'max', 'argmin', 'argmax', 'nanmin')}({a}[:z])",
        f"amax({a}[:z], 0)",
        f"{scope.pick('wrap', 'nearest', 'reflect')}({a}[:z])[0, 0]",
        f"{function}({a}[z:])",
        "full([z - 1], 0)",
        "arange(0, 3, z)",
        "bincount([1, z - 1])",
        "[2, 3] ** (z - 1)",
    )
    stores = [f"{a}[z:] = {a}[1:]", f"{a}[:, z:] += {a}[:, 0]", f"{a}[[z + {n}]] = 1", "assert(z > 0)"]
    return scope.pick(*stores) if scope.one_in(7) else f'write("wrong.npy", {{{wrong}}})'
