"""The time loop that the Python peers share."""

from collections.abc import Callable

from peers.inputs import Array, zeros
from peers.protocol import Case


def time_loop(step: Callable[[Array, Array], object], initial: Array, steps: int) -> Case:
    """Calls `step(out, current)` on two buffers in turn. Both start as `initial`, and so have its border."""
    buffers = [zeros(initial.dtype, *initial.shape) for _ in range(2)]

    def reset() -> None:
        for buffer in buffers:
            buffer[...] = initial

    def kernel() -> Array:
        current, following = buffers
        for _ in range(steps):
            step(following, current)
            current, following = following, current
        return current

    return Case(kernel, reset)
