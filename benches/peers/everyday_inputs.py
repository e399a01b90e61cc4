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


def _cavity_flow() -> list[Any]:
    n = 201
    spacing = 2 / (n - 1)
    # The fluid is stirred a little, so that every term counts from the first step.
    u, v, p = (0.01 * _random(seed, n, n) for seed in (1, 2, 3))
    return [100, 20, u, v, p, 0.1 / (n - 1) ** 2, spacing, spacing, 1.0, 0.1]


def _cholesky() -> list[Any]:
    a = _random(1, 900, 900)
    return [a + a.T + 2 * len(a) * np.eye(len(a))]


def _spmv() -> list[Any]:
    n = entries = 262_144
    starts = np.searchsorted(np.sort(_integers(0, n, entries)), np.arange(n + 1)).astype(np.int32)
    return [starts, _integers(0, n - 1, entries), _random(1, entries), _random(2, n)]


ARGUMENTS: dict[str, Callable[[], list[Any]]] = {
    "adi": lambda: [50, _random(1, 500, 500)],
    "atax": lambda: [_random(1, 20_000, 25_000), _random(2, 25_000)],
    "cavity_flow": _cavity_flow,
    "cholesky": _cholesky,
    "fdtd_2d": lambda: [*(_random(seed, 800, 900) for seed in (1, 2, 3)), _random(4, 150)],
    "floyd_warshall": lambda: [_integers(1, 1000, 850, 850)],
    "nussinov": lambda: [_integers(0, 4, 200)],
    "seidel_2d": lambda: [40, _random(1, 200, 200)],
    "softmax": lambda: [np.random.default_rng(1).random((64, 16, 448, 448), np.float32)],
    "spmv": _spmv,
    "stockham_fft": lambda: [_random(1, 2**21, 2)],
    "syrk": lambda: [1.5, 1.2, _random(1, 600, 600), _random(2, 600, 500)],
}

# What the programs with a `main` get on their command lines.
SIZES = {"columns": [500_000, 50], "gemm": [1200], "window": [3000], "seismic": [200, 10]}
