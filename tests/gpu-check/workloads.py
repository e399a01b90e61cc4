"""What the GPU check times: each workload as a program for aptc, and as inputs for its peers.

As a script it stages one workload in a folder: workloads.py SUITE NAME FOLDER [tiny].
"""

import os
import pickle
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.aptc import with_literal_sizes
from harness.npbench_kernel import KERNELS, Kernel, Type
from harness.npbench_suite import Benchmark, find_checkout
from harness.programs import BENCHES, LONG_FLOAT_SUM_TOLERANCE, PROGRAMS, SOURCES
from peers import cuda_kernels
from peers.everyday_inputs import EXPORTS, arguments_of
from peers.gpu_peer import TIMED_RUNS

EVERYDAY = BENCHES / "everyday"
# Each of these stands for a kind of kernel, so they come first.
MOST_TELLING = [
    "triad", "matmul", "dot", "jacobi_2d", "heat_3d", "stencil_step", "columns", "prefix_sum", "window", "seismic",
    "histogram", "cavity_flow", "softmax", "cholesky", "spmv",
]  # fmt: skip
# The arguments of the everyday programs with a `main`: for a GPU, and for the simulator.
MAIN_SIZES = {
    "columns": ([4_000_000, 50], [300, 7]),
    "gemm": ([4000], [19]),
    "window": ([8000], [21]),
    "seismic": ([400, 10], [14, 6]),
}
COPY_CELLS = 1 << 27
TINY_SIZE = 8
LARGEST_ATAX = 10_000
# Their inputs take gigabytes at NPBench's preset L.
AT_PRESET_M = {"atax", "bicg", "compute", "gesummv", "go_fast", "mlp", "mvt"}
# Rounding decides where these end up, so only their times are compared.
CHAOTIC = {"mandelbrot1", "mandelbrot2"}

START = "var Long start = get_time_nano()"
GATES = f"""if run == 1 or run == {TIMED_RUNS + 1} {{
    var Int[_] opened = read(arg(arg_count() - (run == 1 ? 2 : 1)))
}}
"""


@dataclass(frozen=True)
class Workload:
    suite: str
    name: str
    # How far checksums and norms may differ, as a fraction of the norm.
    tolerance: float = LONG_FLOAT_SUM_TOLERANCE

    @property
    def prints_checksums(self) -> bool:
        return self.suite != "everyday" or self.name not in MAIN_SIZES

    def peers(self, frameworks: list[str]) -> list[str]:
        if self.suite != "npbench":
            has_cuda = "cupy" in frameworks and self.suite == "programs" and hasattr(cuda_kernels, self.name)
            return frameworks + ["cuda"] * has_cuda
        benchmark = Benchmark(find_checkout(), self.name)
        versions = [version for framework in frameworks for version in benchmark.versions(framework)]
        # torch.compile traces NPBench's NumPy. It would unroll a loop, for minutes.
        has_loop = re.search(r"^\s*(for|while) ", benchmark.numpy_source.read_text(), re.MULTILINE)
        return versions + ["torch"] * ("torch" in frameworks and not has_loop)


COPY = Workload("copy", "copy")


def all_workloads() -> list[Workload]:
    own = [Workload("programs", program.name, program.tolerance) for program in PROGRAMS]
    own += [Workload("everyday", name) for name in [*MAIN_SIZES, *EXPORTS]]
    own.sort(key=lambda it: MOST_TELLING.index(it.name) if it.name in MOST_TELLING else len(MOST_TELLING))
    if not os.environ.get("APTC_NPBENCH"):
        print("skipped NPBench: set APTC_NPBENCH to a checkout of https://github.com/spcl/npbench")
        return own
    names = sorted(path.stem for path in KERNELS.glob("*.apt"))
    return own + [Workload("npbench", it, np.inf if it in CHAOTIC else LONG_FLOAT_SUM_TOLERANCE) for it in names]


def stage(suite: str, name: str, folder: Path, is_tiny: bool) -> None:
    """Writes main.apt, which takes the two gates as its last arguments, and the peers' inputs.pickle."""
    shutil.copytree(SOURCES / "support", folder / "support")
    report = folder / "support/report.apt"
    report.write_text(with_literal_sizes(report.read_text(), {"REPEATS": TIMED_RUNS + 1}))
    values: dict[str, Any]
    if suite == "copy":
        values = {"N": 1003 if is_tiny else COPY_CELLS}
        source = with_literal_sizes((Path(__file__).parent / "copy.apt").read_text(), values)
    elif suite == "programs":
        program = next(program for program in PROGRAMS if program.name == name)
        values = program.sizes(is_tiny)
        source = with_literal_sizes(program.source(), values)
    elif suite == "npbench":
        benchmark = Benchmark(find_checkout(), name)
        values = benchmark.small_inputs() if is_tiny else benchmark.inputs("M" if name in AT_PRESET_M else "L")
        source = _caller(Kernel.of_npbench(name), [values[it] for it in benchmark.our_parameters], folder)
    elif name in MAIN_SIZES:
        values = {str(number): size for number, size in enumerate(MAIN_SIZES[name][is_tiny])}
        source = _everyday_main(name, list(values.values()), folder)
    else:
        arguments = arguments_of(name, TINY_SIZE if is_tiny else LARGEST_ATAX if name == "atax" else None)
        values = {str(number): argument for number, argument in enumerate(arguments)}
        source = _caller(Kernel(EVERYDAY / f"{name}.apt"), arguments, folder)
    (folder / "main.apt").write_text(source.replace(START, GATES + START))
    (folder / "inputs.pickle").write_bytes(pickle.dumps(values))


def _everyday_main(name: str, sizes: list[int], folder: Path) -> str:
    common = (EVERYDAY / "common.apt").read_text()
    report = 'print("nanoseconds " {took} " checksum 0 norm " {Cast2String(sqrt(s))})'
    # The sum hides the sizes from the compiler.
    common = common.replace("Cast2Int(arg(which))", f"{sizes}[which] + arg_count() - 2")
    (folder / "common.apt").write_text(common.replace('print({s} " " {took / 1e6})', report))
    return (EVERYDAY / f"{name}.apt").read_text().replace("run < 3", f"run <= {TIMED_RUNS + 1}")


def _caller(kernel: Kernel, arguments: list[Any], folder: Path) -> str:
    """Even the scalars come from files, so that the compiler knows no size."""
    shutil.copy(kernel.source, folder)
    reads, fresh, passed, reports = [], [], [], []
    for number, (parameter, argument) in enumerate(zip(kernel.parameters, arguments, strict=True)):
        np.save(folder / f"a{number}.npy", np.atleast_1d(argument))
        extents = ", ".join("_" * max(parameter.rank, 1))
        reads.append(f'var {parameter.element}[{extents}] a{number} = read(arg(0) + "/a{number}.npy")')
        if parameter.inout:
            # A product by one is made on the device, while a copy would stay on the host.
            fresh.append(f"var b{number} = a{number} * (arg_count() - 2)")
            reports.append(_report(f"b{number}", parameter))
        passed.append(f"b{number}" if parameter.inout else f"a{number}" if parameter.rank else f"a{number}[0]")
    results = [f"r{number}" for number in range(len(kernel.results))]
    call = f"{kernel.function_name}({', '.join(passed)})"
    run = [
        *fresh,
        START,
        f"var {', '.join(results)} = {call}" if results else call,
        "var took = get_time_nano() - start",
    ]
    run += [*map(_report, results, kernel.results), *reports]
    opening = ["caller {", 'include "support/report"', f'include "{kernel.name}"', "seq main() : Void {"]
    return "\n".join([*opening, *reads, "for run in 0:REPEATS + 1 {", *run, "}", "}", "}", ""])


def _report(variable: str, ty: Type) -> str:
    if ty.rank == 0:
        return f"report_scalar(took, {variable})"
    cells = f"ravel({variable})" if ty.rank > 1 else variable
    if ty.element == "Complex":
        cells = f"ravel([for z in {cells} => [real(z), imag(z)]])"
    return f"report_double_vector(took, Cast2Double({cells}))"


if __name__ == "__main__":
    stage(sys.argv[1], sys.argv[2], Path(sys.argv[3]), len(sys.argv) > 4)
