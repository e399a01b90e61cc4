"""Starts the Numba, Halide and BLAS peers."""

import json
import sys

from harness import openmp
from harness.measurement import Measurement, read_measurement
from harness.process import BenchmarkError, execute, note
from harness.programs import Program
from harness.settings import Settings

# The fourth bundled autoscheduler, Anderson2021, is for GPUs only.
AUTOSCHEDULERS = ["Adams2019", "Mullapudi2016", "Li2018"]
# Halide has no time loop. To let it tile over time, several steps are also tried as the stages of one pipeline.
HALIDE_STEPS_PER_CALL = {"stencil_step": [1], "harris": [1], "jacobi_2d": [1, 4, 8], "heat_3d": [1, 2, 4]}
HALIDE_TIME_LIMIT = 60
# Halide allocates its temporaries on each call. With these, glibc keeps their pages mapped, and makes them huge.
HALIDE_MALLOC = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 36}"

# Autoscheduling is slow, so after the first round only the fastest variant of each program is run.
_fastest_variants: dict[str, tuple[str, int]] = {}


def measure_numba(program: Program, settings: Settings) -> list[Measurement]:
    environment = openmp.environment(settings.threads) | {"NUMBA_NUM_THREADS": str(settings.threads)}
    return [read_measurement("Numba", execute(_command("numba", program, settings), environment), settings.repeats)]


def measure_blas(program: Program, settings: Settings) -> list[Measurement]:
    if program.name != "matmul":
        return []
    return [read_measurement("BLAS", execute(_command("blas", program, settings)), settings.repeats)]


def measure_halide(program: Program, settings: Settings) -> list[Measurement]:
    environment = {"HL_NUM_THREADS": str(settings.threads), "GLIBC_TUNABLES": HALIDE_MALLOC}
    variants = [
        (autoscheduler, steps)
        for steps in HALIDE_STEPS_PER_CALL.get(program.name, [])
        for autoscheduler in AUTOSCHEDULERS
        # Li2018 computes every stage in full, so further stages gain it nothing.
        if steps == 1 or autoscheduler != "Li2018"
    ]
    if program.name in _fastest_variants:
        variants = [_fastest_variants[program.name]]
    measurements: dict[tuple[str, int], Measurement] = {}
    for autoscheduler, steps in variants:
        label = autoscheduler if steps == 1 else f"{autoscheduler}, {steps} steps a call"
        command = _command("halide", program, settings, autoscheduler=autoscheduler, steps_per_call=steps)
        try:
            finished = execute(command, environment, HALIDE_TIME_LIMIT)
        except BenchmarkError as error:
            note(f"  skipping {label}: {error}")
        else:
            measurements[autoscheduler, steps] = read_measurement(label, finished, settings.repeats)
    if variants and not measurements:
        raise BenchmarkError("none of Halide's autoschedulers gave a pipeline that runs")
    if measurements:
        _fastest_variants[program.name] = min(measurements, key=lambda variant: measurements[variant].seconds)
    return list(measurements.values())


def _command(peer: str, program: Program, settings: Settings, **options: str | int) -> list[str]:
    request = {
        "program": program.name,
        "sizes": program.sizes(settings.tiny),
        "threads": settings.threads,
        "repeats": settings.repeats,
        **options,
    }
    return [sys.executable, "-m", f"peers.{peer}_peer", json.dumps(request)]
