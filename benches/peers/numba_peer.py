"""The benchmark programs in Numba: their inputs, and the calls of their kernels."""

import numpy as np

from peers import numba_kernels as kernels
from peers.inputs import Array, uniform, zeros
from peers.numba_kernels import f32
from peers.protocol import Case, Request, read_request, report_runs
from peers.time_loop import time_loop


def two_vectors(request: Request) -> list[Array]:
    return [uniform(np.float64, seed, -1, 1, request.sizes["N"]) for seed in (1, 2)]


def triad(request: Request) -> Case:
    b, c = two_vectors(request)
    a = zeros(np.float64, len(b))
    return Case(lambda: kernels.triad(a, b, c, 3.0))


def dot(request: Request) -> Case:
    x, y = two_vectors(request)
    return Case(lambda: kernels.dot(x, y))


def chain(request: Request) -> Case:
    x, y = two_vectors(request)
    differences, squares = zeros(np.float64, len(x)), zeros(np.float64, len(x))
    return Case(lambda: kernels.squared_distance(x, y, differences, squares))


def softmax(request: Request) -> Case:
    scores = uniform(np.float32, 1, -5, 5, request.sizes["N"])
    probabilities = zeros(np.float32, len(scores))
    return Case(lambda: kernels.softmax(probabilities, scores))


def black_scholes(request: Request) -> Case:
    n = request.sizes["N"]
    spot, strike = (uniform(np.float32, seed, 50, 150, n) for seed in (1, 2))
    years, call = uniform(np.float32, 3, 0.25, 5, n), zeros(np.float32, n)
    return Case(lambda: kernels.price(call, spot, strike, years, f32(0.02), f32(0.3)))


def nbody(request: Request) -> Case:
    n = request.sizes["N"]
    x, y, z = (uniform(np.float32, seed, -1, 1, n) for seed in (1, 2, 3))
    mass, acceleration = uniform(np.float32, 4, 1, 2, n), zeros(np.float32, n, 3)
    return Case(lambda: kernels.attract(acceleration, x, y, z, mass, f32(0.01)))


def stencil_step(request: Request) -> Case:
    grid = uniform(np.float64, 1, -1, 1, request.sizes["ROWS"], request.sizes["COLUMNS"])
    out = zeros(np.float64, *grid.shape)
    return Case(lambda: kernels.relax(out, grid))


def jacobi_2d(request: Request) -> Case:
    grid = uniform(np.float64, 1, -1, 1, request.sizes["ROWS"], request.sizes["COLUMNS"])
    return time_loop(kernels.relax, grid, request.sizes["STEPS"])


def heat_3d(request: Request) -> Case:
    shape = (request.sizes[name] for name in ("PLANES", "ROWS", "COLUMNS"))
    return time_loop(kernels.diffuse, uniform(np.float32, 1, -1, 1, *shape), request.sizes["STEPS"])


def harris(request: Request) -> Case:
    image = uniform(np.float32, 1, 0, 1, request.sizes["ROWS"], request.sizes["COLUMNS"])
    half_blurred, blurred, dx, dy, xx, yy, xy, sum_xx, sum_yy, sum_xy, response = (
        zeros(np.float32, *image.shape) for _ in range(11)
    )

    def kernel() -> Array:
        kernels.blur_across(half_blurred, image)
        kernels.blur_down(blurred, half_blurred)
        kernels.sobel_across(dx, blurred)
        kernels.sobel_down(dy, blurred)
        kernels.multiply(xx, dx, dx)
        kernels.multiply(yy, dy, dy)
        kernels.multiply(xy, dx, dy)
        kernels.window_sum(sum_xx, xx)
        kernels.window_sum(sum_yy, yy)
        kernels.window_sum(sum_xy, xy)
        kernels.corner_response(response, sum_xx, sum_yy, sum_xy)
        return response[3:-3, 3:-3]

    return Case(kernel)


def pathfinder(request: Request) -> Case:
    rows, columns = request.sizes["ROWS"], request.sizes["COLUMNS"]
    wall = uniform(np.int32, 1, 0, 10, rows, columns)
    buffers = [zeros(np.int32, columns) for _ in range(2)]

    def reset() -> None:
        for buffer in buffers:
            buffer[1:-1] = 0
            buffer[[0, -1]] = 10 * rows

    def kernel() -> Array:
        cost, following = buffers
        for wall_row in wall:
            kernels.descend(following[1:-1], wall_row[1:-1], cost[:-2], cost[1:-1], cost[2:])
            cost, following = following, cost
        return cost

    return Case(kernel, reset)


def kmeans(request: Request) -> Case:
    n, clusters, dimensions = (request.sizes[name] for name in ("N", "CLUSTERS", "DIMENSIONS"))
    points = uniform(np.float64, 1, -1, 1, n, dimensions)
    centres, labels = zeros(np.float64, clusters, dimensions), zeros(np.uint32, n)
    one_round = kernels.kmeans_round(clusters, dimensions, request.threads)

    def reset() -> None:
        centres[:] = points[:clusters]

    def kernel() -> Array:
        for _ in range(request.sizes["ROUNDS"]):
            one_round(centres, labels, points)
        return centres

    return Case(kernel, reset)


def matmul(request: Request) -> Case:
    rows, inner, columns = (request.sizes[name] for name in ("ROWS", "INNER", "COLUMNS"))
    a = uniform(np.float32, 1, -1, 1, rows, inner)
    b = uniform(np.float32, 2, -1, 1, inner, columns)
    c = zeros(np.float32, rows, columns)
    return Case(lambda: kernels.matrix_product(c, a, b))


def histogram(request: Request) -> Case:
    samples = uniform(np.float32, 1, 0, 1, request.sizes["N"])
    return Case(lambda: kernels.tally(samples, request.sizes["BINS"], request.threads))


def prefix_sum(request: Request) -> Case:
    steps = uniform(np.float64, 1, -1, 1, request.sizes["N"])
    positions = zeros(np.float64, len(steps))
    return Case(lambda: kernels.running_total(positions, steps, request.threads))


def main() -> None:
    request = read_request()
    # Each program is the function of its name.
    report_runs(globals()[request.program](request), request.repeats)


if __name__ == "__main__":
    main()
