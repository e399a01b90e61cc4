"""What the GPU peers share. Without a request, a peer only says by its exit status whether it can run."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from peers.inputs import Array, uniform
from peers.protocol import checksum_and_norm, read_request

# A kernel takes no arguments and gives its result, which is on the device.
Kernel = Callable[[], Any]


def serve(
    programs: Mapping[str, Callable[..., Kernel]], timed: Callable[[Kernel], tuple[float, Array]], available: bool
) -> None:
    """`timed` gives the milliseconds of a kernel, and its result on the host."""
    if len(sys.argv) < 2:
        sys.exit(0 if available else 1)
    request = read_request()
    if request.program not in programs:
        return
    kernel = programs[request.program](**{name.lower(): size for name, size in request.sizes.items()})
    summary = None
    for _ in range(request.repeats + 1):
        milliseconds, result = timed(kernel)
        # Every run computes the same, and a checksum takes far longer than a kernel.
        if summary is None and result.ndim == 0:
            summary = float(result), abs(float(result))
        elif summary is None:
            summary = checksum_and_norm(result.ravel(), uniform(np.float32, 0, -0.5, 0.5, result.size))
        print(f"nanoseconds {round(milliseconds * 1e6)} checksum {summary[0]} norm {summary[1]}")
