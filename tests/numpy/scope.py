"""A body that is being written: its random choices, variables and statements."""

import math
import random
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from elements import BOOL, DOUBLE, FLOAT, INT, NAMES, Array, Element, Shape, part, spell
from terms import Term, UnsuitableError, require

T = TypeVar("T")
ALL = "biufc"
ORDERED = "biuf"
WHOLE = "biu"
MOST_CELLS = 6000
MOST_LISTED = 48


class Scope:
    def __init__(self, seed: str, prefix: str, kinds: str) -> None:
        self.rng = random.Random(seed)
        self.prefix = prefix
        # The kinds of element that inputs may have, in NumPy's letters.
        self.kinds = kinds
        self.functions: list[str] = []
        self.lines: list[str] = []
        self.variables: dict[str, Term] = {}
        self.names = 0
        # Whether some extent comes from the cells of an array, or from a function.
        self.has_counted = False

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.prefix}_{self.names}"

    def inner(self) -> Callable[[], "Scope"]:
        """Makes scopes that all take the same choices, one for each time that a body runs."""
        seed, prefix = str(self.rng.random()), self.name("")
        return lambda: Scope(seed, prefix, self.kinds)

    def one_in(self, chances: int) -> bool:
        return self.rng.randrange(chances) == 0

    def pick(self, *choices: T) -> T:
        return self.rng.choice(choices)

    def between(self, least: int, greatest: int) -> int:
        return self.rng.randint(least, greatest)

    def attempt(self, make: Callable[[], T], tries: int = 6) -> T:
        """Tries `make` until it suits, and takes back what each failure has declared."""
        for _ in range(tries):
            before = list(self.functions), list(self.lines), dict(self.variables)
            try:
                return make()
            except UnsuitableError:
                self.functions, self.lines, self.variables = before
        raise UnsuitableError

    def number(self, number: int) -> str:
        """Perhaps only the run knows it: `z` is 0."""
        return f"({number} + z)" if self.one_in(3) else str(number)

    def extents(self, shape: Shape) -> str:
        return "[" + ", ".join(self.number(extent) for extent in shape) + "]"

    def extent(self) -> int:
        return self.pick(0, 1, 1, *[2, 3, 4, 5] * 4, 7, 8, 9)

    def shape(self, least_rank: int = 0) -> Shape:
        shape = [self.extent() for _ in range(max(least_rank, self.pick(0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4)))]
        if 0 < len(shape) < 3 and self.one_in(8):
            # Past a vector, a warp, a block and a piece of a sort.
            shape[self.rng.randrange(len(shape))] = self.pick(16, 17, 33, 64, 100, 257, 600, 1030)
        return tuple(shape)

    def element(self, kinds: str = ALL) -> Element:
        choices = [*NAMES, INT, INT, BOOL, FLOAT, DOUBLE, DOUBLE]
        choices = [element for element in choices if element.kind in kinds and element.kind in self.kinds]
        require(choices)
        return self.pick(*choices)

    def cells(self, count: int, element: Element) -> Array:
        if element.kind == "c":
            return self.cells(2 * count, part(element)).view(element)
        least = 0 if element.kind in "bu" else -9
        cells: list[float] = [self.between(least, 1 if element == BOOL else 12) for _ in range(count)]
        edges: Sequence[float] = [0, 1]
        if element.kind == "f":
            cells, edges = [cell / 4 for cell in cells], [math.nan, math.nan, math.inf, -math.inf, -0.0]
        elif element != BOOL:
            limits = np.iinfo(element)
            edges = [limits.min, limits.max, limits.max // 2 + 1]
        if self.one_in(4):
            cells = [self.pick(*edges) if self.one_in(4) else cell for cell in cells]
        return np.array(cells, element)

    def fresh(self, shape: Shape, element: Element) -> Term:
        count = math.prod(shape)
        require(count <= MOST_CELLS and len(shape) <= 5)
        if count <= MOST_LISTED:
            return self.declare(self.cells(count, element).reshape(shape))
        # A formula keeps the program short.
        table = self.declare(self.cells(self.pick(7, 13, 23), element))
        steps = [self.between(1, 30) for _ in shape]
        ranges = ", ".join(f"k{axis} in 0:{extent}" for axis, extent in enumerate(shape))
        total = " + ".join(f"k{axis} * {step} + k{axis} * k{axis} / 5" for axis, step in enumerate(steps))
        positions = sum(k * step + k * k // 5 for k, step in zip(np.indices(shape), steps, strict=True))
        size = len(table.value)
        return self.declare(table.value[positions % size], f"[for {ranges} => {table}[({total}) % {size}]]")

    def declare(self, value: Array, text: str | None = None) -> Term:
        name, element = self.name("a"), NAMES[value.dtype]
        if text is None and value.size:
            # A list has one type, and no signed one holds the greatest `UInt64`.
            text = spell(value) if value.dtype.kind in "bi" else f"Cast2{element}({spell(value)})"
        if not value.ndim:
            self.lines.append(f"var {element} {name} = {text}")
        elif not value.size:
            self.lines.append(f"var {element}{self.extents(value.shape)} {name}")
        else:
            # An initialiser would tell the compiler the extents.
            store = " " if self.one_in(4) else f"\n{name} "
            self.lines.append(f"var {element}{self.extents(value.shape)} {name}{store}= {text}")
        self.variables[name] = Term(name, value)
        return self.variables[name]

    def bind(self, term: Term) -> Term:
        name = self.name("a")
        self.lines.append(f"var {name} = {term}")
        self.variables[name] = term.named(name)
        return self.variables[name]
