"""The inputs of the programs in benches/everyday. The exported kernels get the sizes of NPBench's preset L."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from peers.inputs import Array


def noise(*shape: int) -> Array:
    """As in everyday/common.apt."""
    return (np.arange(math.prod(shape)) * 7919 % 1009).astype(np.float32).reshape(shape) / np.float32(1009)


def _random(seed: int, *shape: int) -> Array:
    return np.random.default_rng(seed).random(shape)


def _integers(low: int, high: int, *shape: int) -> Array:
    return np.random.default_rng(high).integers(low, high, shape, np.int32)


def _cavity_flow(n: int, steps: int, iterations: int) -> list[Any]:
    spacing = 2 / (n - 1)
    # The fluid is stirred a little, so that every term counts from the first step.
    u, v, p = (0.01 * _random(seed, n, n) for seed in (1, 2, 3))
    return [steps, iterations, u, v, p, 0.1 / (n - 1) ** 2, spacing, spacing, 1.0, 0.1]


def _cholesky(n: int) -> list[Any]:
    a = _random(1, n, n)
    return [a + a.T + 2 * n * np.eye(n)]


def _spmv(n: int, entries: int) -> list[Any]:
    starts = np.searchsorted(np.sort(_integers(0, n, entries)), np.arange(n + 1)).astype(np.int32)
    return [starts, _integers(0, n - 1, entries), _random(1, entries), _random(2, n)]


def _fdtd_2d(rows: int, columns: int, steps: int) -> list[Any]:
    return [*(_random(seed, rows, columns) for seed in (1, 2, 3)), _random(4, steps)]


# For each exported kernel, what makes its arguments, and the sizes that this takes.
EXPORTS: dict[str, tuple[Callable[..., list[Any]], list[int]]] = {
    "adi": (lambda steps, n: [steps, _random(1, n, n)], [50, 500]),
    "atax": (lambda m, n: [_random(1, m, n), _random(2, n)], [20_000, 25_000]),
    "cavity_flow": (_cavity_flow, [201, 100, 20]),
    "cholesky": (_cholesky, [900]),
    "fdtd_2d": (_fdtd_2d, [800, 900, 150]),
    "floyd_warshall": (lambda n: [_integers(1, 1000, n, n)], [850]),
    "nussinov": (lambda n: [_integers(0, 4, n)], [200]),
    "seidel_2d": (lambda sweeps, n: [sweeps, _random(1, n, n)], [40, 200]),
    "softmax": (lambda *shape: [np.random.default_rng(1).random(shape, np.float32)], [64, 16, 448, 448]),
    "spmv": (_spmv, [262_144, 262_144]),
    "stockham_fft": (lambda n: [_random(1, n, 2)], [2**21]),
    "syrk": (lambda n, m: [1.5, 1.2, _random(1, n, n), _random(2, n, m)], [600, 500]),
}


def arguments_of(name: str, largest_size: int | None = None) -> list[Any]:
    make, sizes = EXPORTS[name]
    return make(*(min(size, largest_size or size) for size in sizes))


# What the programs with a `main` get on their command lines.
SIZES = {"columns": [500_000, 50], "gemm": [1200], "window": [3000], "seismic": [200, 10]}
