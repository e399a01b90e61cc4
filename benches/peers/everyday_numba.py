"""The twelve exported kernels of benches/everyday as explicit loops in Numba, with the same arguments and results.

Inner loops run along rows, and over slices, as Numba cannot vectorise a subscript that might be negative.
"""

import math

import numpy as np
from numba import prange

from peers.inputs import Array
from peers.numba_kernels import f32, parallel, serial

# How many tridiagonal systems one thread solves side by side.
LINES = 32


@parallel
def _solve_columns(out: Array, u: Array, along: float, across: float) -> None:
    n = len(u)
    for block in prange((n - 2 + LINES - 1) // LINES):
        first = 1 + block * LINES
        width = min(LINES, n - 1 - first)
        p, q = np.zeros(n), np.ones((n, width))
        for j in range(1, n - 1):
            inverse = 1 / (1 + 2 * along - along * p[j - 1])
            p[j] = along * inverse
            row = u[j, first - 1 :]
            for i in range(width):
                right_side = (1 - 2 * across) * row[i + 1] + across * (row[i] + row[i + 2])
                q[j, i] = (right_side + along * q[j - 1, i]) * inverse
        for j in range(n - 2, 0, -1):
            for i in range(width):
                q[j, i] += p[j] * q[j + 1, i]
        for i in range(width):
            line = out[first + i]
            for j in range(n):
                line[j] = q[j, i]


@serial
def adi(steps: int, start: Array) -> Array:
    r = len(start) * len(start) / steps
    u, transposed = start.copy(), np.zeros_like(start)
    for _ in range(steps):
        _solve_columns(transposed, u, r, r / 2)
        _solve_columns(u, transposed, r / 2, r)
    return u


@serial
def atax(a: Array, x: Array) -> Array:
    y: Array = np.dot(np.dot(a, x), a)
    return y


@parallel
def _pressure_source(b: Array, u: Array, v: Array, dt: float, dx: float, dy: float, rho: float) -> None:
    for i in prange(len(b) - 2):
        for j in range(b.shape[1] - 2):
            ux, uy = (u[i + 1, j + 2] - u[i + 1, j]) / (2 * dx), (u[i + 2, j + 1] - u[i, j + 1]) / (2 * dy)
            vx, vy = (v[i + 1, j + 2] - v[i + 1, j]) / (2 * dx), (v[i + 2, j + 1] - v[i, j + 1]) / (2 * dy)
            b[i + 1, j + 1] = rho * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)


@parallel
def _relax_pressure(out: Array, p: Array, b: Array, dx2: float, dy2: float) -> None:
    scale = 1 / (2 * (dx2 + dy2))
    for i in prange(len(p) - 2):
        row, above, here, below, source = out[i + 1], p[i], p[i + 1], p[i + 2], b[i + 1]
        for j in range(len(row) - 2):
            around = (here[j + 2] + here[j]) * dy2 + (below[j + 1] + above[j + 1]) * dx2
            row[j + 1] = (around - dx2 * dy2 * source[j + 1]) * scale
        row[0], row[-1] = row[1], row[-2]


@parallel
def _momentum(
    out: Array, f: Array, u: Array, v: Array, p: Array, px: float, py: float, dt: float, dx: float, dy: float, nu: float
) -> None:
    for i in prange(len(f) - 2):
        for j in range(f.shape[1] - 2):
            here, left, above = f[i + 1, j + 1], f[i + 1, j], f[i, j + 1]
            advection = u[i + 1, j + 1] * (here - left) / dx + v[i + 1, j + 1] * (here - above) / dy
            push = px * (p[i + 1, j + 2] - p[i + 1, j]) + py * (p[i + 2, j + 1] - p[i, j + 1])
            friction = (f[i + 1, j + 2] - 2 * here + left) / (dx * dx) + (f[i + 2, j + 1] - 2 * here + above) / (
                dy * dy
            )
            out[i + 1, j + 1] = here + dt * (nu * friction - advection - push)


@serial
def _set_walls(f: Array, lid: float) -> None:
    f[:, 0] = f[:, -1] = f[0] = 0
    f[-1] = lid


@serial
def cavity_flow(
    steps: int, iterations: int, u: Array, v: Array, p: Array, dt: float, dx: float, dy: float, rho: float, nu: float
) -> Array:
    u, v, p = u.copy(), v.copy(), p.copy()
    next_u, next_v, next_p, b = np.empty_like(u), np.empty_like(v), np.empty_like(p), np.zeros_like(p)
    for _ in range(steps):
        _pressure_source(b, u, v, dt, dx, dy, rho)
        for _ in range(iterations):
            _relax_pressure(next_p, p, b, dx * dx, dy * dy)
            p, next_p = next_p, p
            for j in range(p.shape[1]):
                p[0, j], p[-1, j] = p[1, j], 0
        _momentum(next_u, u, u, v, p, 1 / (2 * rho * dx), 0.0, dt, dx, dy, nu)
        _momentum(next_v, v, u, v, p, 0.0, 1 / (2 * rho * dy), dt, dx, dy, nu)
        u, next_u, v, next_v = next_u, u, next_v, v
        _set_walls(u, 1.0)
        _set_walls(v, 0.0)
    return _stacked(u, v, p)


@serial
def _stacked(first: Array, second: Array, third: Array) -> Array:
    """Quicker than Numba's `np.stack`."""
    out = np.empty((3, *first.shape))
    for i in range(first.shape[0]):
        for j in range(first.shape[1]):
            out[0, i, j], out[1, i, j], out[2, i, j] = first[i, j], second[i, j], third[i, j]
    return out


@serial
def _leading_dot(u: Array, v: Array, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += u[k] * v[k]
    return total


@parallel
def cholesky(a: Array) -> Array:
    lower = a.copy()
    for j in range(len(lower)):
        lower[j, j] = math.sqrt(lower[j, j] - _leading_dot(lower[j], lower[j], j))
        for i in prange(j + 1, len(lower)):
            lower[i, j] = (lower[i, j] - _leading_dot(lower[i], lower[j], j)) / lower[j, j]
    return lower


@parallel
def _step_electric(ex: Array, ey: Array, hz: Array, source: float) -> None:
    for i in prange(len(hz)):
        x, y, here, above = ex[i], ey[i], hz[i], hz[np.int64(i) - 1]
        for j in range(len(here)):
            y[j] = y[j] - 0.5 * (here[j] - above[j]) if i else source
        for j in range(len(here) - 1):
            x[j + 1] -= 0.5 * (here[j + 1] - here[j])


@parallel
def _step_magnetic(hz: Array, ex: Array, ey: Array) -> None:
    for i in prange(len(hz) - 1):
        row, x, y, below = hz[i], ex[i], ey[i], ey[i + 1]
        for j in range(len(row) - 1):
            row[j] -= 0.7 * (x[j + 1] - x[j] + below[j] - y[j])


@serial
def fdtd_2d(ex: Array, ey: Array, hz: Array, source: Array) -> Array:
    fields = _stacked(ex, ey, hz)
    for value in source:
        _step_electric(fields[0], fields[1], fields[2], value)
        _step_magnetic(fields[2], fields[0], fields[1])
    return fields


@parallel
def floyd_warshall(path: Array) -> Array:
    shortest = path.copy()
    for k in range(len(path)):
        onward = shortest[k].copy()
        for i in prange(len(path)):
            row, to_stop = shortest[i], shortest[i, k]
            for j in range(len(row)):
                row[j] = min(row[j], np.int32(to_stop + onward[j]))
    return shortest


@parallel
def nussinov(bases: Array) -> Array:
    n = len(bases)
    table = np.zeros((n, n), np.int32)
    for span in range(1, n):
        for i in prange(n - span):
            j = np.int64(i) + span
            best = np.int32(table[i + 1, j - 1] + (span > 1 and bases[i] + bases[j] == 3))
            left, below = table[i, i:j], table[i + 1 : j + 1, j]
            for k in range(span):
                best = max(best, np.int32(left[k] + below[k]))
            table[i, j] = best
    return table


@serial
def seidel_2d(sweeps: int, a: Array) -> Array:
    """Each cell waits for the one before it, so only the sum of the other eight is vectorised."""
    u, others = a.copy(), np.empty(a.shape[1] - 2)
    for _ in range(sweeps):
        for i in range(len(u) - 2):
            above, row, below = u[i], u[i + 1], u[i + 2]
            for j in range(len(others)):
                outer = above[j] + above[j + 1] + above[j + 2] + below[j] + below[j + 1] + below[j + 2]
                others[j] = (outer + row[j + 1] + row[j + 2]) / 9
            left = row[0]
            for j in range(len(others)):
                left = row[j + 1] = others[j] + left / 9
    return u


@parallel
def softmax(x: Array) -> Array:
    rows = x.reshape(-1, x.shape[-1])
    out = np.empty_like(rows)
    for i in prange(len(rows)):
        row, powers = rows[i], out[i]
        peak, total = row[0], f32(0)
        for j in range(len(row)):
            peak = max(peak, row[j])
        for j in range(len(row)):
            powers[j] = math.exp(row[j] - peak)
            total += powers[j]
        for j in range(len(row)):
            powers[j] /= total
    return out.reshape(x.shape)


@parallel
def spmv(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.empty(len(starts) - 1)
    for i in prange(len(y)):
        total = 0.0
        for entry in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):
            total += values[entry] * x[np.uint32(columns[entry])]
        y[i] = total
    return y


@parallel
def _butterflies(y: Array, x: Array, roots: Array, stride: int) -> None:
    half, mask = np.uint64(len(roots)), ~np.uint64(stride - 1)
    for i in prange(len(roots)):
        base = np.uint64(i) & mask
        even = base + np.uint64(i)
        turned = roots[base] * x[even + np.uint64(stride)]
        y[i], y[np.uint64(i) + half] = x[even] + turned, x[even] - turned


@parallel
def stockham_fft(pairs: Array) -> Array:
    n = len(pairs)
    x = pairs.reshape(2 * n).view(np.complex128)
    roots = np.empty(n // 2, np.complex128)
    for i in prange(n // 2):
        roots[i] = complex(math.cos(-2 * math.pi * i / n), math.sin(-2 * math.pi * i / n))
    y, spare = np.empty_like(x), np.empty_like(x)
    _butterflies(y, x, roots, n // 2)
    stride = n // 4
    while stride >= 1:
        _butterflies(spare, y, roots, stride)
        y, spare, stride = spare, y, stride // 2
    return y.view(np.float64).reshape(n, 2)


@serial
def syrk(alpha: float, beta: float, c: Array, a: Array) -> Array:
    """The last pass is on one thread, as those of BLAS still spin on the other cores."""
    out: Array = np.dot(a, a.T)
    for i in range(len(c)):
        for j in range(len(c)):
            out[i, j] = beta * c[i, j] + alpha * out[i, j] if j <= i else c[i, j]
    return out
