"""What the tests of the package share."""

import functools
from pathlib import Path

import numpy as np

import aptc

REPOSITORY = Path(__file__).resolve().parents[2]
RANDOM = np.random.default_rng(3)


@functools.cache
def kernels(target="cpu"):
    return aptc.load(Path(__file__).with_name("kernels.apt"), target, device="sim" if target == "ptx" else None)


def relaxed(grid, steps):
    """What `relax` makes of a copy of `grid`."""
    grid = grid.copy()
    for _ in range(steps):
        grid[1:-1, 1:-1] = 0.25 * (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:])
    return grid


# Each takes an array of two dimensions to a view of it.
VIEWS = {
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "inner": lambda a: a[1:-1, 2:],
    "crossed": lambda a: a[1:, 2:].T,
    "spaced": lambda a: a[::2, 1::2],
    "uneven": lambda a: a[::-2, ::-5].T,
}
