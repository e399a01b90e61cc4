"""Compares what a version of an NPBench kernel gave with what NumPy's gave."""

import math

from harness.digest import Digest
from harness.npbench_cache import Outputs
from harness.npbench_suite import Benchmark
from harness.programs import DOUBLE_TOLERANCE, FLOAT_TOLERANCE

NPBENCH_TOLERANCE = 1e-5
SPREADS_ALLOWED = 3


def aptc_fault(actual: Outputs, expected: Outputs, benchmark: Benchmark) -> str | None:
    """aptc must get every output right, and more closely than NPBench asks."""
    if len(actual.results) != len(expected.results):
        return f"{len(actual.results)} results, not {len(expected.results)}"
    for label, got, wanted in _pairs(actual, expected, list(expected.changed)):
        usual = {"float64": DOUBLE_TOLERANCE, "complex128": DOUBLE_TOLERANCE, "float32": FLOAT_TOLERANCE}
        if fault := _fault(label, got, wanted, benchmark.wider_tolerance or usual.get(wanted.element, 0)):
            return fault
    return None


def peer_fault(actual: Outputs, expected: Outputs, benchmark: Benchmark) -> str | None:
    """Beside results, an argument that NPBench does not call an output is scratch space.

    A version may leave out a result that only repeats an argument.
    """
    names = [name for name in expected.changed if name in benchmark.declared_outputs or not expected.results]
    if len(actual.results) < len(expected.results) and (actual.results or not names):
        return f"{len(actual.results)} results, not {len(expected.results)}"
    faults = (_fault(*pair, _peer_tolerance(benchmark)) for pair in _pairs(actual, expected, names))
    return next(filter(None, faults), None)


def functional_fault(actual: Outputs, expected: Outputs, benchmark: Benchmark) -> str | None:
    """JAX changes nothing in place. It returns some or all of the outputs, in an order of its own."""
    if not actual.results:
        return "no result"
    outputs = [*expected.results, *expected.changed.values()]
    distances = sorted(min(_distance(got, wanted) for got in actual.results) for wanted in outputs)
    worst = distances[: len(actual.results)][-1]
    return None if worst <= _peer_tolerance(benchmark) else f"a result differs by {worst:.1e}"


def _peer_tolerance(benchmark: Benchmark) -> float:
    return benchmark.wider_tolerance or NPBENCH_TOLERANCE


def _pairs(actual: Outputs, expected: Outputs, names: list[str]) -> list[tuple[str, Digest, Digest]]:
    results = enumerate(zip(actual.results, expected.results, strict=False), start=1)
    pairs = [(f"result {number}", got, wanted) for number, (got, wanted) in results]
    return pairs + [(name, actual.changed[name], expected.changed[name]) for name in names]


def _distance(got: Digest, wanted: Digest) -> float:
    """Beyond what rounding errors explain."""
    distance = wanted.distance(got) - SPREADS_ALLOWED * wanted.spread
    return math.inf if math.isnan(distance) else distance


def _fault(label: str, got: Digest, wanted: Digest, tolerance: float) -> str | None:
    if got.shape != wanted.shape:
        return f"{label} has the shape {got.shape}, not {wanted.shape}"
    distance = _distance(got, wanted)
    return None if distance <= tolerance else f"{label} differs by {distance:.1e}"
