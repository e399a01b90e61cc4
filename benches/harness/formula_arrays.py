"""A quicker `np.fromfunction`. NPBench's initialisers would take minutes and several times their arrays' memory."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

BLOCK_CELLS = 1 << 16
LARGE_CELLS = 1 << 22


class QuickNumPy:
    """Stands for `np` in an initialiser."""

    def __getattr__(self, name: str) -> object:
        return _from_formula if name == "fromfunction" else getattr(np, name)


def _from_formula(formula: Callable[..., Any], shape: tuple[int, ...], *, dtype: DTypeLike = float) -> NDArray[Any]:
    """Works in blocks that stay in the cache, and on integers, whose remainders cost far less than those of reals."""
    if math.prod(shape) < LARGE_CELLS or np.dtype(dtype) != np.float64:
        return np.asarray(np.fromfunction(formula, shape, dtype=dtype))
    first, *others = np.indices(shape, sparse=True)
    rows = max(1, BLOCK_CELLS // math.prod(shape[1:]))
    cells = np.empty(shape)

    def fill(start: int) -> None:
        cells[start : start + rows] = formula(first[start : start + rows], *others)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, range(0, shape[0], rows)))
    # The last row has the largest subscripts, so it is where integers and reals would part.
    last = formula(*(index.astype(np.float64) for index in (first[-1:], *others)))
    return cells if (cells[-1:] == last).all() else np.asarray(np.fromfunction(formula, shape, dtype=dtype))
