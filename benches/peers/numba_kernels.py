"""The patterns of the benchmark programs as Numba kernels, one prange loop for each.

Constants are wrapped in `f32` where Python's 64-bit floats would otherwise widen the arithmetic.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import prange

from peers.inputs import Array

Function = TypeVar("Function", bound=Callable[..., Any])

f32: Any = np.float32


def parallel(function: Function) -> Function:
    # Python's error model would test every divisor, and so keep loops from vectorising.
    return cast(Function, numba.njit(parallel=True, fastmath=True, error_model="numpy")(function))


def serial(function: Function) -> Function:
    return cast(Function, numba.njit(fastmath=True, error_model="numpy")(function))


@parallel
def triad(a: Array, b: Array, c: Array, factor: float) -> Array:
    for i in prange(len(a)):
        a[i] = b[i] + factor * c[i]
    return a


@parallel
def dot(x: Array, y: Array) -> float:
    total = 0.0
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total


@parallel
def squared_distance(x: Array, y: Array, differences: Array, squares: Array) -> float:
    n = len(x)
    for i in prange(n):
        differences[i] = x[i] - y[i]
    for i in prange(n):
        squares[i] = differences[i] * differences[i]
    total = 0.0
    for i in prange(n):
        total += squares[i]
    return total


@parallel
def softmax(out: Array, x: Array) -> Array:
    n = len(x)
    peak = x[0]
    for i in prange(n):
        peak = max(peak, x[i])
    for i in prange(n):
        out[i] = math.exp(x[i] - peak)
    total = 0.0
    for i in prange(n):
        total += out[i]
    factor = f32(1 / total)
    for i in prange(n):
        out[i] *= factor
    return out


@serial
def normal_cdf(x: float) -> float:
    probability: float = f32(0.5) * (f32(1) + math.erf(x * f32(0.70710678)))
    return probability


@parallel
def price(call: Array, spot: Array, strike: Array, years: Array, rate: float, volatility: float) -> Array:
    for i in prange(len(call)):
        spread = volatility * math.sqrt(years[i])
        drift = (rate + f32(0.5) * volatility * volatility) * years[i]
        d1 = (math.log(spot[i] / strike[i]) + drift) / spread
        d2 = d1 - spread
        call[i] = spot[i] * normal_cdf(d1) - strike[i] * math.exp(-rate * years[i]) * normal_cdf(d2)
    return call


@parallel
def attract(acceleration: Array, x: Array, y: Array, z: Array, mass: Array, softening: float) -> Array:
    for i in prange(len(x)):
        ax, ay, az = f32(0), f32(0), f32(0)
        for other in range(len(x)):
            dx, dy, dz = x[other] - x[i], y[other] - y[i], z[other] - z[i]
            inverse = f32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + softening)
            pull = mass[other] * inverse * inverse * inverse
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acceleration[i, 0] = ax
        acceleration[i, 1] = ay
        acceleration[i, 2] = az
    return acceleration


@parallel
def relax(out: Array, u: Array) -> Array:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            out[i, j] = 0.2 * (u[i, j] + u[i, j - 1] + u[i, j + 1] + u[i - 1, j] + u[i + 1, j])
    return out


@parallel
def diffuse(out: Array, u: Array) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            for k in range(1, u.shape[2] - 1):
                in_plane = u[i, j, k - 1] + u[i, j, k + 1] + u[i, j - 1, k] + u[i, j + 1, k]
                out[i, j, k] = f32(0.4) * u[i, j, k] + f32(0.1) * (in_plane + u[i - 1, j, k] + u[i + 1, j, k])


@parallel
def blur_across(out: Array, p: Array) -> None:
    for i in prange(p.shape[0]):
        for j in range(1, p.shape[1] - 1):
            out[i, j] = f32(0.25) * (p[i, j - 1] + f32(2) * p[i, j] + p[i, j + 1])


@parallel
def blur_down(out: Array, p: Array) -> None:
    for i in prange(1, p.shape[0] - 1):
        for j in range(p.shape[1]):
            out[i, j] = f32(0.25) * (p[i - 1, j] + f32(2) * p[i, j] + p[i + 1, j])


@parallel
def sobel_across(out: Array, p: Array) -> None:
    for i in prange(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            corners = p[i - 1, j + 1] - p[i - 1, j - 1] + p[i + 1, j + 1] - p[i + 1, j - 1]
            out[i, j] = corners + f32(2) * (p[i, j + 1] - p[i, j - 1])


@parallel
def sobel_down(out: Array, p: Array) -> None:
    for i in prange(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            corners = p[i + 1, j - 1] - p[i - 1, j - 1] + p[i + 1, j + 1] - p[i - 1, j + 1]
            out[i, j] = corners + f32(2) * (p[i + 1, j] - p[i - 1, j])


@parallel
def multiply(out: Array, a: Array, b: Array) -> None:
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = a[i, j] * b[i, j]


@parallel
def window_sum(out: Array, p: Array) -> None:
    for i in prange(1, p.shape[0] - 1):
        for j in range(1, p.shape[1] - 1):
            above = p[i - 1, j - 1] + p[i - 1, j] + p[i - 1, j + 1]
            below = p[i + 1, j - 1] + p[i + 1, j] + p[i + 1, j + 1]
            out[i, j] = above + p[i, j - 1] + p[i, j] + p[i, j + 1] + below


@parallel
def corner_response(out: Array, xx: Array, yy: Array, xy: Array) -> None:
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            trace = xx[i, j] + yy[i, j]
            out[i, j] = xx[i, j] * yy[i, j] - xy[i, j] * xy[i, j] - f32(0.04) * trace * trace


@parallel
def descend(cost: Array, wall_row: Array, left: Array, middle: Array, right: Array) -> None:
    # Shifted views, because Numba tests a subscript such as j - 1 for wrapping round.
    for j in prange(len(cost)):
        cost[j] = wall_row[j] + min(middle[j], min(left[j], right[j]))


def kmeans_round(clusters: int, dimensions: int, threads: int) -> Callable[[Array, Array, Array], None]:
    """A closure, so that the short loops have constant bounds, as they do in C."""

    @parallel
    def kernel(centres: Array, labels: Array, points: Array) -> None:
        n = len(points)
        for i in prange(n):
            shortest, label = 1e300, 0
            for cluster in range(clusters):
                distance = 0.0
                for axis in range(dimensions):
                    difference = points[i, axis] - centres[cluster, axis]
                    distance += difference * difference
                label = cluster if distance < shortest else label
                shortest = min(shortest, distance)
            labels[i] = label
        counts = np.empty((threads, clusters), np.int32)
        for thread in prange(threads):
            counts[thread] = count_members(labels[n * thread // threads : n * (thread + 1) // threads])
        sums = np.empty((threads, clusters, dimensions))
        for thread in prange(threads):
            first, end = n * thread // threads, n * (thread + 1) // threads
            sums[thread] = sum_members(points[first:end], labels[first:end])
        average(centres, sums, counts)

    @serial
    def count_members(labels: Array) -> Array:
        counts = np.zeros(clusters, np.int32)
        for i in range(len(labels)):
            counts[labels[i]] += 1
        return counts

    @serial
    def sum_members(points: Array, labels: Array) -> Array:
        sums = np.zeros((clusters, dimensions))
        for i in range(len(labels)):
            label = labels[i]
            for axis in range(dimensions):
                sums[label, axis] += points[i, axis]
        return sums

    @serial
    def average(centres: Array, sums: Array, counts: Array) -> None:
        for cluster in range(clusters):
            for axis in range(dimensions):
                centres[cluster, axis] = sums[:, cluster, axis].sum() / max(counts[:, cluster].sum(), 1)

    return kernel


@parallel
def matrix_product(c: Array, a: Array, b: Array) -> Array:
    for i in prange(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = 0
        for k in range(b.shape[0]):
            factor = a[i, k]
            for j in range(c.shape[1]):
                c[i, j] += factor * b[k, j]
    return c


@serial
def tally_share(samples: Array, bins: int) -> Array:
    counts = np.zeros(bins, np.int32)
    for i in range(len(samples)):
        # An unsigned index needs no wrapping, but converting a float straight to one is 30 times slower on Zen 4.
        counts[np.uint32(np.int32(samples[i] * f32(bins)))] += 1
    return counts


@parallel
def tally(samples: Array, bins: int, threads: int) -> Array:
    n = len(samples)
    counts = np.zeros(bins, np.int32)
    for thread in prange(threads):
        counts += tally_share(samples[n * thread // threads : n * (thread + 1) // threads], bins)
    return counts


@parallel
def running_total(out: Array, x: Array, threads: int) -> Array:
    n = len(x)
    totals = np.empty(threads)
    for thread in prange(threads):
        share = x[n * thread // threads : n * (thread + 1) // threads]
        total = 0.0
        for i in range(len(share)):
            total += share[i]
        totals[thread] = total
    for thread in prange(threads):
        first, end = n * thread // threads, n * (thread + 1) // threads
        scan_share(out[first:end], x[first:end], totals[:thread])
    return out


@serial
def scan_share(out: Array, x: Array, earlier_totals: Array) -> None:
    total = earlier_totals.sum()
    for i in range(len(x)):
        total += x[i]
        out[i] = total
