"""Builds and measures the C programs, with gcc and with clang."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.measurement import Measurement, read_measurement
from harness.process import BenchmarkError, execute, note
from harness.programs import BENCHES, Program, Sizes
from harness.settings import Settings

FLAGS = ["-O3", "-march=native", "-ffast-math", "-fopenmp"]
BANDWIDTH_DOUBLES = 40_000_003


@dataclass(frozen=True)
class Compiler:
    command: str
    flags: list[str]


def environment(threads: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "spread", "OMP_PLACES": "cores"}


def find_compilers(settings: Settings) -> list[Compiler]:
    """The compilers that are installed and can build an OpenMP program."""
    # gcc finds glibc's vector maths through <math.h>; clang has to be told.
    families = [(["gcc"], FLAGS), (["clang-22", "clang"], [*FLAGS, "-fveclib=libmvec"])]
    found = []
    for commands, flags in families:
        command = next(filter(shutil.which, commands), None)
        if command is None:
            note(f"skipping {commands[-1]}: it is not installed")
            continue
        compiler = Compiler(command, flags)
        try:
            _build(compiler, "dot", {"N": 1}, settings)
        except BenchmarkError as error:
            note(f"skipping {command}: {error}")
        else:
            found.append(compiler)
    return found


def measure(compilers: list[Compiler], program: Program, settings: Settings) -> list[Measurement]:
    measurements = []
    for compiler in compilers:
        executable = _build(compiler, program.name, program.sizes(settings.tiny), settings)
        scalar = _scalar_only_maths(executable)
        label = f"{compiler.command}, scalar {' '.join(scalar)}" if scalar else compiler.command
        finished = execute([executable], environment(settings.threads))
        measurements.append(read_measurement(label, finished, settings.repeats))
    return measurements


def measure_bandwidth(compilers: list[Compiler], settings: Settings) -> dict[str, float]:
    """The best GB/s of each kernel of bandwidth.c."""
    best: dict[str, float] = {}
    for compiler in compilers:
        executable = _build(compiler, "bandwidth", {"N": 1003 if settings.tiny else BANDWIDTH_DOUBLES}, settings)
        for line in execute([executable], environment(settings.threads)).output.splitlines():
            kernel, rate = line.split()
            best[kernel] = max(best.get(kernel, 0), float(rate))
    return best


def _build(compiler: Compiler, name: str, sizes: Sizes, settings: Settings) -> Path:
    executable = settings.scratch / f"{name}-{compiler.command}"
    definitions = [f"-D{constant}={value}L" for constant, value in (sizes | {"REPEATS": settings.repeats}).items()]
    source = BENCHES / "peers" / "c" / f"{name}.c"
    execute([compiler.command, *compiler.flags, *definitions, source, "-o", executable, "-lm"])
    return executable


def _scalar_only_maths(executable: Path) -> list[str]:
    """The maths functions that are imported with no vector form. The table shows them, as a handicap."""
    symbols = execute(["nm", "--dynamic", "--undefined-only", executable]).output
    return [
        function
        for function in ["expf", "logf", "erff"]
        if re.search(rf" {function}\b", symbols) and not re.search(rf"_ZGV\w+_{function}\b", symbols)
    ]
