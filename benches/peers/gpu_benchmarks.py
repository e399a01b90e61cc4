"""The programs of benches/programs for any framework. Each takes the program's constants."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from peers.gpu_frameworks import Call, Framework, State, Tensor
from peers.inputs import Array, uniform

INNER = slice(1, -1)


def _two_vectors(n: int) -> list[Array]:
    return [uniform(np.float64, seed, -1, 1, n) for seed in (1, 2)]


def triad(on: Framework, n: int) -> Call:
    return on.formula(lambda b, c: b + 3.0 * c, *_two_vectors(n))


def dot(on: Framework, n: int) -> Call:
    return on.formula(lambda x, y: x @ y, *_two_vectors(n))


def chain(on: Framework, n: int) -> Call:
    return on.formula(lambda x, y: on.xp.square(x - y).sum(), *_two_vectors(n))


def softmax(on: Framework, n: int) -> Call:
    # The libraries' own softmax gives a whole row to one block, which is far slower for a single long row.
    def scaled(x: Tensor) -> Tensor:
        powers = on.xp.exp(x - x.max())
        return powers * (1 / powers.sum())

    return on.formula(scaled, uniform(np.float32, 1, -5, 5, n))


def black_scholes(on: Framework, n: int) -> Call:
    def price(spot: Tensor, strike: Tensor, years: Tensor) -> Tensor:
        spread = 0.3 * on.xp.sqrt(years)
        d1 = (on.xp.log(spot / strike) + (0.02 + 0.5 * 0.3 * 0.3) * years) / spread
        first, second = (0.5 * (1 + on.erf(d * 0.70710678)) for d in (d1, d1 - spread))
        return spot * first - strike * on.xp.exp(-0.02 * years) * second

    ranges = [(1, 50, 150), (2, 50, 150), (3, 0.25, 5)]
    return on.formula(price, *(uniform(np.float32, seed, low, high, n) for seed, low, high in ranges))


def nbody(on: Framework, n: int) -> Call:
    def attract(x: Tensor, y: Tensor, z: Tensor, mass: Tensor) -> Tensor:
        dx, dy, dz = (axis[None, :] - axis[:, None] for axis in (x, y, z))
        inverse = 1 / on.xp.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
        pull = mass * inverse * inverse * inverse
        return on.xp.stack([(pull * distance).sum(1) for distance in (dx, dy, dz)], 1)

    places = [uniform(np.float32, seed, -1, 1, n) for seed in (1, 2, 3)]
    return on.formula(attract, *places, uniform(np.float32, 4, 1, 2, n))


def _relaxed(u: Tensor) -> Tensor:
    return 0.2 * (u[INNER, INNER] + u[INNER, :-2] + u[INNER, 2:] + u[:-2, INNER] + u[2:, INNER])


def _diffused(u: Tensor) -> Tensor:
    c = INNER
    around = u[c, c, :-2] + u[c, c, 2:] + u[c, :-2, c] + u[c, 2:, c] + u[:-2, c, c] + u[2:, c, c]
    return 0.4 * u[c, c, c] + 0.1 * around


def stencil_step(on: Framework, rows: int, columns: int) -> Call:
    def step(_: int, state: State, grid: Tensor) -> State:
        return (on.put(state[0], (INNER, INNER), _relaxed(grid)),)

    grid = uniform(np.float64, 1, -1, 1, rows, columns)
    return on.steps(step, 1, (np.zeros_like(grid),), grid, result=itemgetter(0))


def _there_and_back(on: Framework, interior: Callable[[Tensor], Tensor], start: Array, steps: int) -> Call:
    """Two buffers take turns, so that no step copies."""

    def two_steps(_: int, state: State) -> State:
        other = on.put(state[1], (INNER,) * start.ndim, interior(state[0]))
        return on.put(state[0], (INNER,) * start.ndim, interior(other)), other

    return on.steps(two_steps, steps // 2, (start, start), result=itemgetter(0))


def jacobi_2d(on: Framework, rows: int, columns: int, steps: int) -> Call:
    return _there_and_back(on, _relaxed, uniform(np.float64, 1, -1, 1, rows, columns), steps)


def heat_3d(on: Framework, planes: int, rows: int, columns: int, steps: int) -> Call:
    return _there_and_back(on, _diffused, uniform(np.float32, 1, -1, 1, planes, rows, columns), steps)


def harris(on: Framework, rows: int, columns: int) -> Call:
    def across(p: Tensor, weights: tuple[float, float, float]) -> Tensor:
        return weights[0] * p[:, :-2] + weights[1] * p[:, 1:-1] + weights[2] * p[:, 2:]

    def down(p: Tensor, weights: tuple[float, float, float]) -> Tensor:
        return weights[0] * p[:-2] + weights[1] * p[1:-1] + weights[2] * p[2:]

    def response(image: Tensor) -> Tensor:
        blurred = down(across(image, (0.25, 0.5, 0.25)), (0.25, 0.5, 0.25))
        dx, dy = down(across(blurred, (-1, 0, 1)), (1, 2, 1)), down(across(blurred, (1, 2, 1)), (-1, 0, 1))
        xx, yy, xy = (down(across(p, (1, 1, 1)), (1, 1, 1)) for p in (dx * dx, dy * dy, dx * dy))
        return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)

    return on.formula(response, uniform(np.float32, 1, 0, 1, rows, columns))


def pathfinder(on: Framework, rows: int, columns: int) -> Call:
    def descend(row: int, state: State, wall: Tensor) -> State:
        (above,) = state
        cheapest = on.xp.minimum(above[INNER], on.xp.minimum(above[:-2], above[2:]))
        return (on.xp.concatenate([above[:1], wall[row][INNER] + cheapest, above[-1:]]),)

    top = np.zeros(columns, np.int32)
    top[[0, -1]] = 10 * rows
    return on.steps(descend, rows, (top,), uniform(np.int32, 1, 0, 10, rows, columns), result=itemgetter(0))


def kmeans(on: Framework, n: int, dimensions: int, clusters: int, rounds: int) -> Call:
    def improve(_: int, state: State, points: Tensor) -> State:
        labels = on.xp.square(points[:, None] - state[0][None]).sum(2).argmin(1)
        # A product with the memberships is far quicker than atomics on so few bins.
        members = on.xp.asarray(labels[:, None] == on.xp.arange(clusters), dtype=points.dtype)
        return (members.T @ points / on.xp.clip(members.sum(0), 1, None)[:, None],)

    points = uniform(np.float64, 1, -1, 1, n, dimensions)
    return on.steps(improve, rounds, (points[:clusters],), points, result=itemgetter(0))


def matmul(on: Framework, rows: int, inner: int, columns: int) -> Call:
    factors = uniform(np.float32, 1, -1, 1, rows, inner), uniform(np.float32, 2, -1, 1, inner, columns)
    return on.formula(lambda a, b: a @ b, *factors)


def histogram(on: Framework, n: int, bins: int) -> Call:
    def tally(samples: Tensor) -> Tensor:
        return on.bins(on.xp.asarray(samples * bins, dtype=on.xp.int32), bins)

    return on.formula(tally, uniform(np.float32, 1, 0, 1, n))


def prefix_sum(on: Framework, n: int) -> Call:
    return on.formula(lambda x: x.cumsum(0), uniform(np.float64, 1, -1, 1, n))
