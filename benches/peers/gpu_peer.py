"""Runs one workload of the GPU check under one peer, and prints what programs/support/report.apt does.

It takes a Request as JSON. Before the first timed run and after the last, it waits at a gate: it reads a named pipe.
"""

import json
import pickle
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.library import load_module
from harness.npbench_kernel import Kernel
from harness.npbench_suite import Benchmark, as_tuple, find_checkout
from peers import cuda_kernels, gpu_benchmarks, gpu_everyday
from peers.gpu_frameworks import Call, CuPy, Framework, Jax, NumPy, Torch
from peers.inputs import Array, uniform
from peers.protocol import checksum_and_norm

TIMED_RUNS = 3


@dataclass(frozen=True)
class Request:
    suite: str
    name: str
    # A framework, or one of NPBench's versions for it, such as `jax_lib`.
    peer: str
    # `cuda`, or `cpu` to try the formulas without a GPU.
    device: str
    # A pickle of the arguments by their names.
    inputs: str
    gates: list[str]


def framework(request: Request) -> Framework:
    if request.peer.startswith("jax"):
        return Jax(request.device)
    return Torch(request.device) if request.peer == "torch" else NumPy() if request.peer == "numpy" else CuPy()


def npbench_call(request: Request, on: Framework, values: dict[str, Any]) -> Call:
    """Its function gives the results and then the arguments that have changed."""
    benchmark = Benchmark(find_checkout(), request.name)
    version = "numpy" if request.peer == "torch" else request.peer
    function = getattr(load_module(benchmark.source(version)), benchmark.function_name)
    if request.peer == "torch":
        # The tracer of NumPy fails where there is a default device.
        on.xp.set_default_device(None)
        function = on.compile(on.xp.compiler.wrap_numpy(function))
    types = zip(benchmark.our_parameters, Kernel.of_npbench(request.name).parameters, strict=True)
    names, changed = benchmark.parameters, [name for name, parameter in types if parameter.inout]
    sent = {name: on.send(it) if isinstance(it, np.ndarray) else it for name, it in values.items() if name in names}
    input_bytes = sum(np.asarray(values[name]).nbytes for name in names)

    if isinstance(on, Jax) and not hasattr(function, "lower"):
        # It would compile its loops again in every call.
        function = on.compile_for(function, [at for at, name in enumerate(names) if not np.ndim(values[name])])

    def run(*arguments: object) -> tuple[Any, ...]:
        results = as_tuple(function(*arguments))
        # Beside results, an argument that NPBench does not call an output is scratch space.
        kept = [name for name in changed if name in benchmark.declared_outputs or not results]
        return results if isinstance(on, Jax) else (*results, *(arguments[names.index(name)] for name in kept))

    return Call(lambda: [on.copy(sent[name]) if name in changed else sent[name] for name in names], run, input_bytes)


def summary(result: Array) -> tuple[float, float]:
    """A complex number counts as its two parts."""
    if result.ndim == 0:
        return float(result), abs(float(result))
    values = np.ravel(result)
    values = values.view(values.real.dtype)
    return checksum_and_norm(values, uniform(np.float32, 0, -0.5, 0.5, values.size))


def main() -> None:
    warnings.simplefilter("ignore")
    request = Request(**json.loads(sys.argv[1]))
    on, values = framework(request), pickle.loads(Path(request.inputs).read_bytes())
    if request.suite == "npbench":
        call = npbench_call(request, on, values)
    else:
        formulas = gpu_everyday if request.suite == "everyday" else gpu_benchmarks
        call = getattr(cuda_kernels if request.peer == "cuda" else formulas, request.name)(on, *values.values())
    summaries: list[tuple[float, float]] = []
    for run in range(1 + TIMED_RUNS):
        arguments = call.arguments()
        on.wait(arguments)
        start = time.perf_counter_ns()
        results = call.function(*arguments)
        on.wait(results)
        elapsed = time.perf_counter_ns() - start
        # Every run computes the same, and a checksum takes far longer than a kernel.
        if run == 0:
            outputs = [on.fetch(result) for result in as_tuple(results)]
            summaries = list(map(summary, outputs))
            print(f"bytes {call.input_bytes + sum(output.nbytes for output in outputs)}")
        for checksum, norm in summaries:
            print(f"run {run} nanoseconds {elapsed} checksum {checksum} norm {norm}", flush=True)
        if run in (0, TIMED_RUNS):
            Path(request.gates[run > 0]).read_text()


if __name__ == "__main__":
    main()
