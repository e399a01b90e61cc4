"""How a Python peer is told what to run, and the report of programs/support/report.apt."""

import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from peers.inputs import PIECE, Array, uniform


@dataclass(frozen=True)
class Request:
    program: str
    sizes: dict[str, int]
    threads: int
    repeats: int
    autoscheduler: str = ""
    steps_per_call: int = 1


@dataclass(frozen=True)
class Case:
    # The timed part, which returns the result.
    kernel: Callable[[], Array | float]
    # Restores what the kernel overwrites.
    reset: Callable[[], None] = lambda: None


def read_request() -> Request:
    return Request(**json.loads(sys.argv[1]))


def report_runs(case: Case, repeats: int) -> None:
    weights = None
    for _ in range(repeats + 1):
        case.reset()
        start = time.perf_counter_ns()
        result = case.kernel()
        elapsed = time.perf_counter_ns() - start
        if isinstance(result, np.ndarray):
            if weights is None:
                weights = uniform(np.float32, 0, -0.5, 0.5, result.size)
            checksum, norm = checksum_and_norm(result.ravel(), weights)
        else:
            checksum, norm = result, abs(result)
        print(f"nanoseconds {elapsed} checksum {checksum} norm {norm}")


def checksum_and_norm(values: Array, weights: Array) -> tuple[float, float]:
    checksum = squares = 0.0
    for first in range(0, len(values), PIECE):
        piece = values[first : first + PIECE].astype(np.float64)
        # Not np.dot, which would leave BLAS threads spinning into the next timed run.
        checksum += np.einsum("i,i", piece, weights[first : first + PIECE].astype(np.float64))
        squares += np.einsum("i,i", piece, piece)
    return checksum, math.sqrt(squares)
