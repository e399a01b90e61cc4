"""Benchmarks in plain CUDA C++, compiled through CuPy: a thread for each cell, and a launch for each step."""

import math
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from peers.gpu_protocol import Kernel, serve
from peers.inputs import Array, uniform

SOURCE = r"""
extern "C" __global__ void triad(const double *__restrict__ b, const double *__restrict__ c, double *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) a[i] = b[i] + 3.0 * c[i];
}

extern "C" __global__ void relax(const double *__restrict__ u, double *out, int rows, int columns) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < 1 || i >= rows - 1 || j < 1 || j >= columns - 1) return;
    int at = i * columns + j;
    out[at] = 0.2 * (u[at] + u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns]);
}

extern "C" __global__ void diffuse(const float *__restrict__ u, float *out, int planes, int rows, int columns) {
    int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y, i = blockIdx.z;
    if (i < 1 || i >= planes - 1 || j < 1 || j >= rows - 1 || k < 1 || k >= columns - 1) return;
    int plane = rows * columns, at = i * plane + j * columns + k;
    out[at] = 0.4f * u[at]
        + 0.1f * (u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns] + u[at - plane] + u[at + plane]);
}
"""
DeviceArray = Any
RawKernel = Any
BLOCKS = {1: (256,), 2: (32, 8), 3: (32, 8, 1)}


def given(dtype: DTypeLike, seed: int, *shape: int) -> DeviceArray:
    return cupy.asarray(uniform(dtype, seed, -1, 1, *shape))


def launch(kernel: RawKernel, *arrays: DeviceArray) -> DeviceArray:
    """Passes the arrays and the extents of the last, which it gives back."""
    shape = arrays[-1].shape
    block = BLOCKS[len(shape)]
    grid = tuple(math.ceil(extent / threads) for extent, threads in zip(reversed(shape), block, strict=True))
    kernel(grid, block, (*arrays, *map(np.int32, shape)))
    return arrays[-1]


def triad(n: int) -> Kernel:
    kernel, arrays = cupy.RawKernel(SOURCE, "triad"), [given(np.float64, 1, n), given(np.float64, 2, n), cupy.empty(n)]
    return lambda: launch(kernel, *arrays)


def stencil_step(rows: int, columns: int) -> Kernel:
    kernel, grid = cupy.RawKernel(SOURCE, "relax"), given(np.float64, 1, rows, columns)
    out = cupy.zeros_like(grid)
    return lambda: launch(kernel, grid, out)


def stepped(name: str, start: DeviceArray, steps: int) -> Kernel:
    """The first step reads `start`, so each run gives the same."""
    step, buffers = cupy.RawKernel(SOURCE, name), [start.copy(), start.copy()]

    def kernel() -> DeviceArray:
        now = start
        for number in range(steps):
            now = launch(step, now, buffers[number % 2])
        return now

    return kernel


def jacobi_2d(rows: int, columns: int, steps: int) -> Kernel:
    return stepped("relax", given(np.float64, 1, rows, columns), steps)


def heat_3d(planes: int, rows: int, columns: int, steps: int) -> Kernel:
    return stepped("diffuse", given(np.float32, 1, planes, rows, columns), steps)


def timed(kernel: Kernel) -> tuple[float, Array]:
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    start.record()
    result = kernel()
    end.record()
    end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end), cupy.asnumpy(result)


if __name__ == "__main__":
    programs: list[Any] = [triad, stencil_step, jacobi_2d, heat_3d]
    serve({own.__name__: own for own in programs}, timed, cupy.cuda.is_available())
