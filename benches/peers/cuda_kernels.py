"""Benchmarks in plain CUDA C++, compiled through CuPy: a thread for each cell, and a launch for each step."""

import math

import numpy as np

from peers.gpu_frameworks import Call, Framework, Tensor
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
BLOCKS = {1: (256,), 2: (32, 8), 3: (32, 8, 1)}


def _launches(on: Framework, name: str, inputs: list[Array], buffers: list[Array], count: int) -> Call:
    """The first launch reads the inputs and each later one the last result, so every run gives the same."""
    kernel, shape = on.xp.RawKernel(SOURCE, name), inputs[0].shape
    block, extents = BLOCKS[len(shape)], [np.int32(extent) for extent in shape]
    grid = tuple(math.ceil(extent / threads) for extent, threads in zip(reversed(shape), block, strict=True))
    targets = [on.send(buffer) for buffer in buffers]

    def run(*sources: Tensor) -> Tensor:
        for number in range(count):
            target = targets[number % 2]
            kernel(grid, block, (*sources, target, *extents))
            sources = (target,)
        return sources[0]

    return on.formula(run, *inputs)


def triad(on: Framework, n: int) -> Call:
    return _launches(on, "triad", [uniform(np.float64, seed, -1, 1, n) for seed in (1, 2)], [np.zeros(n)], 1)


def stencil_step(on: Framework, rows: int, columns: int) -> Call:
    grid = uniform(np.float64, 1, -1, 1, rows, columns)
    return _launches(on, "relax", [grid], [np.zeros_like(grid)], 1)


def jacobi_2d(on: Framework, rows: int, columns: int, steps: int) -> Call:
    grid = uniform(np.float64, 1, -1, 1, rows, columns)
    return _launches(on, "relax", [grid], [grid, grid], steps)


def heat_3d(on: Framework, planes: int, rows: int, columns: int, steps: int) -> Call:
    grid = uniform(np.float32, 1, -1, 1, planes, rows, columns)
    return _launches(on, "diffuse", [grid], [grid, grid], steps)
