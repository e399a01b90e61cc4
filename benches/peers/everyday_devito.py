"""seismic of benches/everyday in Devito, with OpenMP."""

from collections.abc import Callable

import devito
import numpy as np

from peers.everyday_inputs import noise
from peers.inputs import Array

REACH = 4


def seismic(n: int, steps: int, block: int) -> tuple[Callable[[], None], Callable[[], Array]]:
    """What puts the wave back to rest, and the time loop, which gives the receiver's trace."""
    devito.configuration["log-level"] = "ERROR"
    devito.configuration["language"] = "openmp"
    # The grid is the cells that the stencil updates. Devito's halo of zeros is the border around them.
    inner, centre = n - 2 * REACH, n // 2 - REACH
    grid = devito.Grid(shape=(inner,) * 3, extent=(inner - 1.0,) * 3, dtype=np.float32)
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=2 * REACH)
    speed = devito.Function(name="speed", grid=grid, space_order=0)
    speed.data[:] = (0.05 + 0.05 * noise(n)[REACH:-REACH])[:, None, None]
    source, receiver = (
        devito.SparseTimeFunction(name=name, grid=grid, npoint=1, nt=steps, coordinates=[[centre, centre, last]])
        for name, last in (("source", centre), ("receiver", centre + 2))
    )
    source.data[:, 0] = np.sin(0.3 * np.arange(steps))
    equations = [
        devito.Eq(u.forward, 2 * u - u.backward + speed * u.laplace),
        source.inject(field=u.forward, expr=source),
        receiver.interpolate(expr=u.forward),
    ]
    operator = devito.Operator(equations, subs=grid.spacing_map)
    # `apply` would spend milliseconds on its arguments in each call.
    values = operator.arguments(time_m=0, time_M=steps - 1, x0_blk0_size=block, y0_blk0_size=block)

    def reset() -> None:
        u.data_with_halo[:] = 0

    def run() -> Array:
        if operator.cfunction(*(values[parameter.name] for parameter in operator.parameters)):
            raise RuntimeError("Devito's operator failed")
        return np.asarray(receiver.data)

    # The first call compiles.
    run()
    return reset, run
