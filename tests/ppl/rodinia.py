"""Inputs for four of PPL's Rodinia programs, and NumPy's opinion of their results.

`rodinia.py generate NAME` writes the input files into the working directory. After the program has run there,
`rodinia.py check NAME` fails if its result is wrong.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]


def save(name: str, values: Integers) -> None:
    with Path(name).open("w") as file:
        values.tofile(file, sep="\n")


def load(name: str, *shape: int) -> Reals:
    return np.fromfile(name, sep=" ").reshape(shape)


def generate_hotspot(random: np.random.Generator) -> None:
    save("temp_1024", random.integers(1, 100, (1024, 1024)))
    save("power_1024", random.integers(0, 50, (1024, 1024)))


def check_hotspot() -> None:
    heat, power = load("temp_1024", 1024, 1024), load("power_1024", 1024, 1024)
    cell, thickness, conductivity = 0.016 / 1024, 0.0005, 100
    gain = 1e-6 / 3e6 / cell**2
    sideways, upwards = 2 * conductivity * thickness, conductivity * cell**2 / thickness
    for _ in range(2):
        framed = np.pad(heat, 1, mode="edge")
        flow = framed[:-2, 1:-1] + framed[2:, 1:-1] + framed[1:-1, :-2] + framed[1:-1, 2:] - 4 * heat
        # In this one corner the program takes the diagonal neighbour for the one below.
        flow[0, -1] += heat[1, -2] - heat[1, -1]
        heat = heat + gain * (power + sideways * flow + upwards * (80 - heat))
    assert_allclose(load("result.txt", 1024, 1024), heat, rtol=6e-6)


POINTS, FEATURES, CLUSTERS = 494020, 35, 5
# The points repeat with this period, which keeps the model quick.
PERIOD = 1009


def generate_kmeans(random: np.random.Generator) -> None:
    # The program starts from `rand()` values of up to 2^31, so the points have that scale.
    blobs = random.integers(2, 20, (12, FEATURES))
    points = blobs[random.integers(0, len(blobs), PERIOD)] + random.integers(-2, 3, (PERIOD, FEATURES))
    lines = [",".join(f"{value}e8" for value in point) + "\n" for point in points]
    with Path("kdd_cup.txt").open("w") as file:
        file.writelines(lines[i % PERIOD] for i in range(POINTS))


def check_kmeans() -> None:
    points = np.loadtxt("kdd_cup.txt", delimiter=",", max_rows=PERIOD)
    weights = np.bincount(np.arange(POINTS) % PERIOD)
    centres = load("random.txt", CLUSTERS, FEATURES)
    for _ in range(37):
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        for label in np.unique(labels):
            centres[label] = np.average(points[labels == label], axis=0, weights=weights[labels == label])
    # The program adds up 100,000 values one by one in single precision.
    assert_allclose(load("result.txt", CLUSTERS, FEATURES), centres, rtol=2e-3)


def generate_lud(random: np.random.Generator) -> None:
    save("2048.dat", random.integers(-9, 10, (2048, 2048)) + 2000 * np.eye(2048, dtype=np.int64))


def check_lud() -> None:
    # This is no LU decomposition: the program scales each row where it should subtract the pivot row.
    matrix = load("2048.dat", 2048, 2048)
    for row in range(len(matrix)):
        matrix[row, :row] /= matrix.diagonal()[:row]
        matrix[row, row:] *= np.prod(1 - matrix[row, :row])
    assert_allclose(load("result.txt", 2048, 2048), matrix, rtol=1e-4)


NODES, EDGES = 1000000, 5999970


def generate_bfs(random: np.random.Generator) -> None:
    degrees = np.bincount(np.append(random.integers(0, NODES, EDGES - 1), 0), minlength=NODES).astype(np.int64)
    save("numedges.txt", degrees)
    save("edgestart.txt", np.cumsum(degrees) - degrees)
    save("edges.txt", random.integers(0, NODES, EDGES))


def check_bfs() -> None:
    sources = np.repeat(np.arange(NODES), load("numedges.txt", NODES).astype(np.int64))
    targets = load("edges.txt", EDGES).astype(np.int64)
    distance = np.full(NODES, -1)
    frontier, level = np.zeros(1, dtype=np.int64), 0
    while frontier.size:
        distance[frontier] = level
        reached = targets[distance[sources] == level]
        frontier, level = reached[distance[reached] < 0], level + 1
    # The program leaves 0 where it does not get to.
    assert_array_equal(load("stdout.txt", NODES), np.maximum(distance, 0))


PROGRAMS = {
    "hotspot": (generate_hotspot, check_hotspot),
    "Kmeans": (generate_kmeans, check_kmeans),
    "lud": (generate_lud, check_lud),
    "bfs": (generate_bfs, check_bfs),
}

if __name__ == "__main__":
    action, name = sys.argv[1:]
    generate, check = PROGRAMS[name]
    if action == "generate":
        generate(np.random.default_rng(1))
    else:
        check()
