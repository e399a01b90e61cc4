"""The programs of benches/everyday for any framework. Each takes the program's arguments.

Where a program works cell by cell, its formula is what suits a GPU library: a routine of its own, or a wavefront.
"""

from operator import itemgetter

import numpy as np

from peers.everyday_inputs import noise
from peers.gpu_frameworks import Call, Framework, State, Tensor
from peers.inputs import Array

INNER = slice(1, -1)
INTERIOR = (INNER, INNER)
WINDOW = 7
LAPLACIAN = (-8.541667, 1.6, -0.2, 0.025396825, -0.0017857143)


def _near(grid: Tensor, *offsets: int, margin: int = 1) -> Tensor:
    """The interior, shifted."""
    return grid[tuple(slice(margin + by, extent - margin + by) for by, extent in zip(offsets, grid.shape, strict=True))]


def columns(on: Framework, rows: int, width: int) -> Call:
    return on.formula(lambda table: table.mean(0), noise(rows, width))


def gemm(on: Framework, n: int) -> Call:
    return on.formula(lambda a, b: a @ b, noise(n, n), noise(n, n))


def window(on: Framework, n: int) -> Call:
    def filtered(image: Tensor, weights: Tensor) -> Tensor:
        clamped = on.xp.clip(on.xp.arange(n + WINDOW - 1) - WINDOW // 2, 0, n - 1)
        padded = image[clamped[:, None], clamped]
        return sum(weights[a, b] * padded[a : a + n, b : b + n] for a in range(WINDOW) for b in range(WINDOW))

    return on.formula(filtered, noise(n, n), noise(WINDOW, WINDOW))


def seismic(on: Framework, n: int, steps: int) -> Call:
    def advance(step: int, state: State, speeds: Tensor, source: Tensor) -> State:
        u, old, trace = state
        here = _near(u, 0, 0, 0, margin=4)
        curvature = LAPLACIAN[0] * here
        for by in (1, 2, 3, 4):
            around = [(side, 0, 0) for side in (-by, by)] + [(0, -by, 0), (0, by, 0), (0, 0, -by), (0, 0, by)]
            curvature = curvature + LAPLACIAN[by] * sum(_near(u, *offsets, margin=4) for offsets in around)
        inner = 2 * here - _near(old, 0, 0, 0, margin=4) + _near(speeds, 0, 0, 0, margin=4) * curvature
        new, middle = on.put(old, (slice(4, -4),) * 3, inner), (n // 2,) * 3
        new = on.put(new, middle, new[middle] + source[step])
        return new, u, on.put(trace, step, new[n // 2, n // 2, n // 2 + 2])

    still = np.zeros((n, n, n), np.float32)
    speeds, source = still + (0.05 + 0.05 * noise(n, 1, 1)), np.sin(0.3 * np.arange(steps, dtype=np.float32))
    return on.steps(advance, steps, (still, still, 0 * source), speeds, source, result=itemgetter(2))


def adi(on: Framework, steps: int, start: Array) -> Call:
    n = len(start)
    r = n * n / steps

    def inverse(along: float) -> Array:
        """Every line has the same system, so solving all is one product."""
        system = (1 + 2 * along) * np.eye(n) - along * (np.eye(n, k=1) + np.eye(n, k=-1))
        system[[0, -1]] = np.eye(n)[[0, -1]]
        return np.linalg.inv(system)

    def solved(out: Tensor, u: Tensor, solver: Tensor, across: float) -> Tensor:
        right = (1 - 2 * across) * u[INTERIOR] + across * (u[INNER, :-2] + u[INNER, 2:])
        ends = on.xp.ones_like(right[:1])
        return on.put(out, INNER, (solver @ on.xp.concatenate([ends, right, ends])).T)

    def step(_: int, state: State, first: Tensor, second: Tensor) -> State:
        turned = solved(state[1], state[0], first, r / 2)
        return solved(state[0], turned, second, r), turned

    return on.steps(step, steps, (start, 0 * start), inverse(r), inverse(r / 2), result=itemgetter(0))


def atax(on: Framework, a: Array, x: Array) -> Call:
    return on.formula(lambda a, x: (a @ x) @ a, a, x)


def cavity_flow(
    on: Framework, steps: int, iterations: int, u: Array, v: Array, p: Array, dt: float, dx: float, dy: float,
    rho: float, nu: float,
) -> Call:  # fmt: skip
    def across(f: Tensor) -> Tensor:
        return (_near(f, 0, 1) - _near(f, 0, -1)) / (2 * dx)

    def down(f: Tensor) -> Tensor:
        return (_near(f, 1, 0) - _near(f, -1, 0)) / (2 * dy)

    def moved(f: Tensor, u: Tensor, v: Tensor, push: Tensor) -> Tensor:
        here, left, above = f[INTERIOR], _near(f, 0, -1), _near(f, -1, 0)
        advection = u[INTERIOR] * (here - left) / dx + v[INTERIOR] * (here - above) / dy
        friction = (_near(f, 0, 1) - 2 * here + left) / dx**2 + (_near(f, 1, 0) - 2 * here + above) / dy**2
        return on.put(on.xp.zeros_like(f), INTERIOR, here + dt * (nu * friction - advection - push / rho))

    def step(_: int, state: State) -> State:
        u, v, p = state
        b = rho * ((across(u) + down(v)) / dt - across(u) ** 2 - 2 * down(u) * across(v) - down(v) ** 2)
        for _ in range(iterations):
            around = (_near(p, 0, 1) + _near(p, 0, -1)) * dy**2 + (_near(p, 1, 0) + _near(p, -1, 0)) * dx**2
            p = (around - (dx * dy) ** 2 * b) / (2 * (dx**2 + dy**2))
            p = on.xp.concatenate([p[:, :1], p, p[:, -1:]], 1)
            p = on.xp.concatenate([p[:1], p, on.xp.zeros_like(p[:1])])
        return on.put(moved(u, u, v, across(p)), -1, 1.0), moved(v, u, v, down(p)), p

    return on.steps(step, steps, (u, v, p), result=on.xp.stack)


def cholesky(on: Framework, a: Array) -> Call:
    return on.formula(lambda a: on.xp.linalg.cholesky(a) + on.xp.triu(a, 1), a)


def fdtd_2d(on: Framework, ex: Array, ey: Array, hz: Array, source: Array) -> Call:
    def step(time: int, state: State, source: Tensor) -> State:
        ex, ey, hz = state
        ey = on.put(on.put(ey, 0, source[time]), slice(1, None), ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = on.put(ex, (slice(None), slice(1, None)), ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, on.put(hz, (slice(-1), slice(-1)), hz[:-1, :-1] - 0.7 * curl)

    return on.steps(step, len(source), (ex, ey, hz), source, result=on.xp.stack)


def floyd_warshall(on: Framework, path: Array) -> Call:
    def relax(k: int, state: State) -> State:
        (shortest,) = state
        return (on.xp.minimum(shortest, shortest[:, k][:, None] + shortest[k]),)

    return on.steps(relax, len(path), (path,), result=itemgetter(0))


def nussinov(on: Framework, bases: Array) -> Call:
    n = len(bases)

    def diagonal(number: int, state: State, bases: Tensor) -> State:
        (table,), span, at = state, number + 1, on.xp.arange(n)
        end, below = on.xp.clip(at + span, 0, n - 1), on.xp.clip(at + 1, 0, n - 1)
        splits = on.xp.where((at >= at[:, None]) & (at < end[:, None]), table + table[below, end[:, None]], 0)
        paired = on.xp.where((bases + bases[end] == 3) & (end - at > 1), 1, 0)
        best = on.xp.maximum(on.xp.amax(splits, 1), table[below, end - 1] + paired)
        return (on.xp.where(at == at[:, None] + span, on.xp.asarray(best, dtype=table.dtype)[:, None], table),)

    return on.steps(diagonal, n - 1, (np.zeros((n, n), np.int32),), bases, result=itemgetter(0))


def seidel_2d(on: Framework, sweeps: int, a: Array) -> Call:
    """The cells of all sweeps with one value of 4 sweep + 2 row + column are independent."""

    def wave(number: int, state: State, delays: Tensor) -> State:
        (u,), late = state, number - delays
        mean = sum(_near(u, down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)) / 9
        return (
            on.put(u, INTERIOR, on.xp.where((late >= 0) & (late < 4 * sweeps) & (late % 4 == 0), mean, u[INTERIOR])),
        )

    delays = np.add.outer(2 * np.arange(len(a) - 2), np.arange(a.shape[1] - 2))
    return on.steps(wave, int(delays.max()) + 4 * sweeps, (a,), delays, result=itemgetter(0))


def softmax(on: Framework, x: Array) -> Call:
    def rows(x: Tensor) -> Tensor:
        powers = on.xp.exp(x - on.xp.amax(x, -1)[..., None])
        return powers / powers.sum(-1)[..., None]

    return on.formula(rows, x)


def spmv(on: Framework, starts: Array, places: Array, values: Array, x: Array) -> Call:
    n = len(starts) - 1
    rows = np.repeat(np.arange(n, dtype=np.int32), np.diff(starts))
    return on.formula(lambda rows, places, values, x: on.bins(rows, n, values * x[places]), rows, places, values, x)


def stockham_fft(on: Framework, x: Array) -> Call:
    return on.formula(on.xp.fft.fft, x.view(np.complex128).ravel())


def syrk(on: Framework, alpha: float, beta: float, c: Array, a: Array) -> Call:
    return on.formula(lambda c, a: on.xp.tril(beta * c + alpha * (a @ a.T)) + on.xp.triu(c, 1), c, a)
