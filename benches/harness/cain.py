"""Runs Cain, the compiler for SCAMP-5, with the settings that it recommends for analogue code."""

import json
import re
from pathlib import Path

from harness.process import BenchmarkError, execute

Rows = list[list[float]]
Kernels = dict[str, Rows]

# Enough for the JVM to compile the search before anything is measured.
WARM_UP_SECONDS = 5
PROGRAM = re.compile(r"scamp5_kernel_begin\(\);.*?scamp5_kernel_end\(\);", re.DOTALL)


def configuration(kernels: Kernels, isa: str, seconds: float) -> dict[str, object]:
    """aptc reads the same file."""
    return {
        "name": "benchmark",
        "target": "scamp5",
        "mode": "analogue",
        "goalSystem": "array",
        "maxApproximationDepth": 6,
        "maxApproximationError": 0,
        "filter": kernels,
        "registerAllocator": {"name": "linearScan", "availableRegisters": list("ABCDEF"), "initialRegisters": ["A"]},
        "runConfig": {
            "searchTime": round(1000 * seconds),
            "timeOut": True,
            "workers": 1,
            "traversalAlgorithm": "CGDS",
            "costFunction": "PlanLength",
            "liveCounter": False,
            "livePrintPlans": 0,
            "quiet": True,
            "initialMaxDepth": 200,
            "forcedDepthReduction": 1,
            "initialMaxCost": 2**31 - 1,
            "forcedCostReduction": 0,
            "allowableAtomsCoefficient": 2,
            "goalReductionsPerStep": 1,
            "goalReductionsTolerance": 1,
        },
        "pairGen": {
            "strategy": {
                "name": "Threshold",
                "threshold": 10,
                "heuristic": {"name": "Pattern"},
                "ops": "all" if isa == "scamp5" else "basic",
            },
            "outputFormat": {"name": "defaultFormat"},
        },
        "verifier": "Scamp5Emulator",
    }


def programs(class_path: str, filters: list[Kernels], isa: str, seconds: float, scratch: Path) -> list[str]:
    """All filters share one JVM, so that neither its start nor its warm-up counts."""
    runs = [(filters[-1], WARM_UP_SECONDS), *((kernels, seconds) for kernels in filters)]
    files = [scratch / f"cain{number}.json" for number in range(len(runs))]
    for file, (kernels, limit) in zip(files, runs, strict=True):
        file.write_text(json.dumps(configuration(kernels, isa, limit)))
    command: list[str | Path] = ["java", "-cp", class_path, "uk.co.edstow.cain.Main", *files]
    output = execute(command, time_limit=60 + len(runs) * (seconds + 10)).output
    found = [PROGRAM.search(report) for report in output.split("Name                    :")[2:]]
    if len(found) != len(filters) or None in found:
        raise BenchmarkError(f"Cain did not give a program for each filter:\n{output[-2000:]}")
    return [program[0] for program in found if program]
