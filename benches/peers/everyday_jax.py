"""columns, gemm and window of benches/everyday in jitted JAX. Each gives a call that is compiled and ready."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from peers.everyday_inputs import noise
from peers.inputs import Array

WINDOW = 7


def _ready(function: Callable[..., Any], *arrays: Array) -> Callable[[], Any]:
    arguments = [jax.device_put(array, jax.devices("cpu")[0]) for array in arrays]
    compiled = jax.jit(function).lower(*arguments).compile()
    return lambda: compiled(*arguments).block_until_ready()


def columns(rows: int, width: int) -> Callable[[], Any]:
    return _ready(lambda table: jnp.mean(table, axis=0), noise(rows, width))


def gemm(n: int) -> Callable[[], Any]:
    return _ready(jnp.matmul, noise(n, n), noise(n, n))


def window_by_slices(n: int) -> Callable[[], Any]:
    def filtered(image: jax.Array, weights: jax.Array) -> jax.Array:
        padded = jnp.pad(image, WINDOW // 2, mode="edge")
        return sum(weights[a, b] * padded[a : a + n, b : b + n] for a in range(WINDOW) for b in range(WINDOW))

    return _ready(filtered, noise(n, n), noise(WINDOW, WINDOW))


def window_by_convolution(n: int) -> Callable[[], Any]:
    def filtered(image: jax.Array, weights: jax.Array) -> jax.Array:
        padded = jnp.pad(image, WINDOW // 2, mode="edge")
        return jax.lax.conv(padded[None, None], weights[None, None], (1, 1), "VALID")[0, 0]

    return _ready(filtered, noise(n, n), noise(WINDOW, WINDOW))
