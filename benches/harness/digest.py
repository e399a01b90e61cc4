"""A short stand-in for an array, so that results of gigabytes can be kept and compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WHOLE_CELLS = 1 << 16
RUN = 1021
RUNS_AT_ONCE = 256
# Whole numbers, so that sums of integers stay exact. Their signs keep the relative size of a difference.
WEIGHTS = (np.random.RandomState(0).permutation(RUN) - RUN // 2 + 0.5) * 2


@dataclass(frozen=True)
class Digest:
    """A small array whole; of a large one, a weighted sum of each run of cells. Every cell counts, in its place."""

    shape: tuple[int, ...]
    element: str
    values: NDArray[Any]
    # The norm that `values` would have if no weights cancelled.
    scale: float
    # How far rounding errors alone move this array, as a `distance`.
    spread: float = 0

    def distance(self, actual: "Digest") -> float:
        """An estimate of the norm of the difference over the norm of this array. A NaN gives NaN."""
        if actual.shape != self.shape:
            return float("inf")
        return float(np.linalg.norm(actual.values - self.values) / (self.scale or 1))


def digest(value: ArrayLike) -> Digest:
    array = np.asarray(value)
    cells, wide = array.reshape(-1), np.result_type(array, np.float64)
    shape = array.shape if array.size > 1 else ()
    if cells.size <= WHOLE_CELLS:
        return Digest(shape, array.dtype.name, cells.astype(wide), float(np.linalg.norm(cells.astype(wide))))
    sums, squares = [], 0.0
    for start in range(0, cells.size, RUN * RUNS_AT_ONCE):
        block = cells[start : start + RUN * RUNS_AT_ONCE].astype(wide, copy=False)
        runs = (np.pad(block, (0, -block.size % RUN)) if block.size % RUN else block).reshape(-1, RUN)
        sums.append(np.einsum("ij,j", runs, WEIGHTS))
        squares += np.einsum("i,i", block.view(np.float64), block.view(np.float64))
    return Digest(shape, array.dtype.name, np.concatenate(sums), float(np.sqrt(squares * np.mean(WEIGHTS**2))))
