"""The stencils and the image pipeline in Halide, scheduled by one of its autoschedulers."""

from collections.abc import Callable
from pathlib import Path

import halide as hl
import numpy as np

from peers.inputs import Array, uniform, zeros
from peers.protocol import Case, Request, read_request, report_runs
from peers.time_loop import time_loop

# Halide lists the innermost dimension first.
x, y, z = hl.Var("x"), hl.Var("y"), hl.Var("z")


def stage(value: hl.Expr, rank: int = 2) -> hl.Func:
    function = hl.Func()
    function[(x, y, z)[:rank]] = value
    return function


def autoschedule(
    define: Callable[[hl.ImageParam], hl.Func], example: Array, margin: int, request: Request
) -> hl.Callable:
    source = hl.ImageParam(hl.Float(8 * example.itemsize), example.ndim)
    output = define(source)
    # Halide is told the exact shapes, as aptc and C are.
    for axis, (extent, stride) in enumerate(zip(example.shape[::-1], example.strides[::-1], strict=True)):
        for image, first in [(source, 0), (output.output_buffer(), margin)]:
            image.dim(axis).set_bounds(first, extent - 2 * first).set_stride(stride // example.itemsize)
    source.set_estimates([(0, extent) for extent in example.shape[::-1]])
    output.set_estimates([(margin, extent - 2 * margin) for extent in example.shape[::-1]])

    (plugin,) = Path(hl.__file__).parent.glob(f"lib*/libautoschedule_{request.autoscheduler.lower()}.*")
    hl.load_plugin(str(plugin))
    target = hl.get_host_target()
    pipeline = hl.Pipeline(output)
    parameters = hl.AutoschedulerParams(request.autoscheduler, {"parallelism": str(request.threads)})
    pipeline.apply_autoscheduler(target, parameters)
    return pipeline.compile_to_callable([source], target)


def compile_pipeline(
    define: Callable[[hl.ImageParam], hl.Func], example: Array, margin: int, request: Request
) -> Callable[[Array, Array], None]:
    """Gives `run(out, source)` for arrays shaped like `example`, which writes all of `out` but its margin."""
    compiled = autoschedule(define, example, margin, request)

    def run(out: Array, values: Array) -> None:
        interior = hl.Buffer(out[(slice(margin, -margin),) * out.ndim])
        interior.set_min([margin] * out.ndim)
        compiled(hl.Buffer(values), interior)

    try:
        run(np.empty_like(example), example)
    except hl.HalideError:
        # A schedule may round its tiles up past the edge of the input. Only then does it pay for clamping.
        compiled = autoschedule(
            lambda source: define(hl.BoundaryConditions.repeat_edge(source)), example, margin, request
        )
    return run


def compile_steps(
    stencil: Callable[[hl.Func], hl.Expr], example: Array, request: Request
) -> Callable[[Array, Array], None]:
    """One pipeline whose stages are successive steps of a stencil with a fixed border."""

    def define(source: hl.ImageParam) -> hl.Func:
        # The last step is only asked for the interior, so a single one needs no boundary condition.
        if request.steps_per_call == 1:
            return stage(stencil(source), example.ndim)
        axes = (x, y, z)[: example.ndim]
        initial = current = hl.BoundaryConditions.repeat_edge(source, [(0, extent) for extent in example.shape[::-1]])
        for _ in range(request.steps_per_call - 1):
            value = stencil(current)
            for axis, extent in zip(axes, example.shape[::-1], strict=True):
                value = hl.select((axis > 0) & (axis < extent - 1), hl.likely(value), initial[axes])
            current = stage(value, example.ndim)
        return stage(stencil(current), example.ndim)

    return compile_pipeline(define, example, 1, request)


def relax(u: hl.Func) -> hl.Expr:
    # Halide rounds a bare Python float to 32 bits.
    return hl.f64(0.2) * (u[x, y] + u[x - 1, y] + u[x + 1, y] + u[x, y - 1] + u[x, y + 1])


def diffuse(u: hl.Func) -> hl.Expr:
    neighbours = u[x - 1, y, z] + u[x + 1, y, z] + u[x, y - 1, z] + u[x, y + 1, z] + u[x, y, z - 1] + u[x, y, z + 1]
    return hl.f32(0.4) * u[x, y, z] + hl.f32(0.1) * neighbours


def window_sum(p: hl.Func) -> hl.Func:
    first, *others = (p[x + across, y + down] for down in (-1, 0, 1) for across in (-1, 0, 1))
    return stage(sum(others, first))


def corner_response(image: hl.ImageParam) -> hl.Func:
    half_blurred = stage(0.25 * (image[x - 1, y] + 2 * image[x, y] + image[x + 1, y]))
    p = stage(0.25 * (half_blurred[x, y - 1] + 2 * half_blurred[x, y] + half_blurred[x, y + 1]))
    dx = stage(p[x + 1, y - 1] - p[x - 1, y - 1] + 2 * (p[x + 1, y] - p[x - 1, y]) + p[x + 1, y + 1] - p[x - 1, y + 1])
    dy = stage(p[x - 1, y + 1] - p[x - 1, y - 1] + 2 * (p[x, y + 1] - p[x, y - 1]) + p[x + 1, y + 1] - p[x + 1, y - 1])
    xx, yy, xy = (window_sum(stage(a[x, y] * b[x, y]))[x, y] for a, b in [(dx, dx), (dy, dy), (dx, dy)])
    return stage(xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))


def stencil_step(request: Request) -> Case:
    grid = uniform(np.float64, 1, -1, 1, request.sizes["ROWS"], request.sizes["COLUMNS"])
    out = zeros(grid.dtype, *grid.shape)
    step = compile_steps(relax, grid, request)

    def kernel() -> Array:
        step(out, grid)
        return out

    return Case(kernel)


def stepped(stencil: Callable[[hl.Func], hl.Expr], initial: Array, request: Request) -> Case:
    calls, left_over = divmod(request.sizes["STEPS"], request.steps_per_call)
    if left_over:
        raise SystemExit(f"STEPS is not a multiple of {request.steps_per_call}")
    return time_loop(compile_steps(stencil, initial, request), initial, calls)


def jacobi_2d(request: Request) -> Case:
    return stepped(relax, uniform(np.float64, 1, -1, 1, request.sizes["ROWS"], request.sizes["COLUMNS"]), request)


def heat_3d(request: Request) -> Case:
    shape = (request.sizes[name] for name in ("PLANES", "ROWS", "COLUMNS"))
    return stepped(diffuse, uniform(np.float32, 1, -1, 1, *shape), request)


def harris(request: Request) -> Case:
    image = uniform(np.float32, 1, 0, 1, request.sizes["ROWS"], request.sizes["COLUMNS"])
    response = zeros(image.dtype, *image.shape)
    run = compile_pipeline(corner_response, image, 3, request)

    def kernel() -> Array:
        run(response, image)
        return response[3:-3, 3:-3]

    return Case(kernel)


def main() -> None:
    request = read_request()
    cases = {case.__name__: case for case in (stencil_step, jacobi_2d, heat_3d, harris)}
    report_runs(cases[request.program](request), request.repeats)


if __name__ == "__main__":
    main()
