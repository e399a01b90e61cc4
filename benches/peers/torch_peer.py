"""The benchmarks under torch.compile. TORCH_DEVICE=cpu checks their results where there is no GPU."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike

from peers.gpu_protocol import Kernel, serve
from peers.inputs import Array, uniform

DEVICE = os.environ.get("TORCH_DEVICE", "cuda")
Tensor = Any


def given(dtype: DTypeLike, seed: int, low: float, high: float, *shape: int) -> Tensor:
    return torch.from_numpy(uniform(dtype, seed, low, high, *shape)).to(DEVICE)


def compiled(function: Callable[..., Tensor], *inputs: Tensor) -> Kernel:
    fast = torch.compile(function)
    return lambda: fast(*inputs)


def two_vectors(n: int) -> list[Tensor]:
    return [given(np.float64, seed, -1, 1, n) for seed in (1, 2)]


def triad(n: int) -> Kernel:
    return compiled(lambda b, c: b + 3.0 * c, *two_vectors(n))


def dot(n: int) -> Kernel:
    return compiled(lambda x, y: (x * y).sum(), *two_vectors(n))


def chain(n: int) -> Kernel:
    return compiled(lambda x, y: (x - y).square().sum(), *two_vectors(n))


def softmax(n: int) -> Kernel:
    # torch.softmax gives a whole row to one block, which is far slower for a single long row.
    def scaled(x: Tensor) -> Tensor:
        powers = (x - x.max()).exp()
        return powers * (1 / powers.sum(dtype=torch.float64)).float()

    return compiled(scaled, given(np.float32, 1, -5, 5, n))


def black_scholes(n: int) -> Kernel:
    def price(spot: Tensor, strike: Tensor, years: Tensor) -> Tensor:
        spread = 0.3 * years.sqrt()
        d1 = ((spot / strike).log() + (0.02 + 0.5 * 0.3 * 0.3) * years) / spread
        first, second = (0.5 * (1 + (d * 0.70710678).erf()) for d in (d1, d1 - spread))
        return spot * first - strike * (-0.02 * years).exp() * second

    ranges = [(1, 50, 150), (2, 50, 150), (3, 0.25, 5)]
    return compiled(price, *(given(np.float32, seed, low, high, n) for seed, low, high in ranges))


def relax(u: Tensor, out: Tensor) -> Tensor:
    out[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])
    return out


def diffuse(u: Tensor, out: Tensor) -> Tensor:
    c = slice(1, -1)
    around = u[c, c, :-2] + u[c, c, 2:] + u[c, :-2, c] + u[c, 2:, c] + u[:-2, c, c] + u[2:, c, c]
    out[c, c, c] = 0.4 * u[c, c, c] + 0.1 * around
    return out


def stencil_step(rows: int, columns: int) -> Kernel:
    grid = given(np.float64, 1, -1, 1, rows, columns)
    return compiled(relax, grid, torch.zeros_like(grid))


def stepped(step: Callable[[Tensor, Tensor], Tensor], start: Tensor, steps: int) -> Kernel:
    """The first step reads `start`, so each run gives the same."""
    fast, buffers = torch.compile(step), [start.clone(), start.clone()]

    def kernel() -> Tensor:
        now = start
        for number in range(steps):
            now = fast(now, buffers[number % 2])
        return now

    return kernel


def jacobi_2d(rows: int, columns: int, steps: int) -> Kernel:
    return stepped(relax, given(np.float64, 1, -1, 1, rows, columns), steps)


def heat_3d(planes: int, rows: int, columns: int, steps: int) -> Kernel:
    return stepped(diffuse, given(np.float32, 1, -1, 1, planes, rows, columns), steps)


def harris(rows: int, columns: int) -> Kernel:
    def across(p: Tensor, weights: tuple[float, float, float]) -> Tensor:
        return weights[0] * p[:, :-2] + weights[1] * p[:, 1:-1] + weights[2] * p[:, 2:]

    def down(p: Tensor, weights: tuple[float, float, float]) -> Tensor:
        return weights[0] * p[:-2] + weights[1] * p[1:-1] + weights[2] * p[2:]

    def response(image: Tensor) -> Tensor:
        blurred = down(across(image, (0.25, 0.5, 0.25)), (0.25, 0.5, 0.25))
        dx, dy = down(across(blurred, (-1, 0, 1)), (1, 2, 1)), down(across(blurred, (1, 2, 1)), (-1, 0, 1))
        xx, yy, xy = (down(across(p, (1, 1, 1)), (1, 1, 1)) for p in (dx * dx, dy * dy, dx * dy))
        return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)

    return compiled(response, given(np.float32, 1, 0, 1, rows, columns))


def matmul(rows: int, inner: int, columns: int) -> Kernel:
    return compiled(
        lambda a, b: a @ b, given(np.float32, 1, -1, 1, rows, inner), given(np.float32, 2, -1, 1, inner, columns)
    )


def histogram(n: int, bins: int) -> Kernel:
    return compiled(lambda x: torch.bincount((x * bins).int(), minlength=bins), given(np.float32, 1, 0, 1, n))


def prefix_sum(n: int) -> Kernel:
    return compiled(lambda x: x.cumsum(0), given(np.float64, 1, -1, 1, n))


def timed(kernel: Kernel) -> tuple[float, Array]:
    if DEVICE == "cpu":
        before, result = time.perf_counter(), kernel()
        return (time.perf_counter() - before) * 1e3, result.numpy()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    result = kernel()
    end.record()
    end.synchronize()
    return start.elapsed_time(end), result.cpu().numpy()


if __name__ == "__main__":
    maps: list[Any] = [triad, dot, chain, softmax, black_scholes]
    others: list[Any] = [stencil_step, jacobi_2d, heat_3d, harris, matmul, histogram, prefix_sum]
    serve({own.__name__: own for own in maps + others}, timed, DEVICE == "cpu" or torch.cuda.is_available())
