"""Runs random array programs, and compares their results with NumPy's. docs/testing.md names the variables."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from cases import Case, generate, program
from scope import ALL, WHOLE
from terms import difference

TARGETS = {
    "interp": "interp",
    "interp-O2": "interp -O2 --check-schedule",
    "cpu": "cpu --threads 3",
    "cpu-O0": "cpu -O0",
    "ptx": "ptx --device sim",
    "cuda": "ptx --device cuda",
    "inet": "inet",
}
QUICK_SEEDS = "0..12"
QUICK_TARGETS = "interp,interp-O2,cpu,ptx"
# The seconds after which a run counts as endless.
DEADLINE = 120


def problem(cases: list[Case], target: str) -> str | None:
    command = [os.path.abspath(os.environ["APTC_BINARY"]), "run", "arrays.apt", "--target", *TARGETS[target].split()]
    environment = os.environ | {"APTC_SIM_RACES": "1"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "arrays.apt").write_text(program(cases))
        try:
            run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=DEADLINE)
        except subprocess.TimeoutExpired:
            return "it does not end"
        status = 0 if cases[-1].result else 3
        message = run.stderr[max(run.stderr.find("error"), 0) :][:1500]
        if run.returncode != status or (status and "at arrays.apt:" not in message):
            return f"exit status {run.returncode}, expected {status}\n{message}"
        for case in cases:
            file = Path(folder, f"{case.name}.npy")
            if case.result and (found := difference(case.result, np.load(file)) if file.exists() else message):
                return found
    return None


def failures(cases: list[Case], target: str) -> list[tuple[list[Case], str]]:
    """The smallest programs that fail."""
    found = problem(cases, target)
    if found is None:
        return []
    if len(cases) > 1:
        half = len(cases) // 2
        if within_halves := failures(cases[:half], target) + failures(cases[half:], target):
            return within_halves
        # It takes several cases together.
        for case in list(cases):
            rest = [other for other in cases if other is not case]
            if rest and (own := problem(rest, target)):
                cases, found = rest, own
        return [(cases, found)]
    smaller = (([case], own) for case in cases[0].smaller() if (own := problem([case], target)))
    return [next(smaller, (cases, found))]


def main() -> None:
    start, end = map(int, os.environ.get("APTC_SEEDS", QUICK_SEEDS).split(".."))
    targets = os.environ.get("APTC_TARGETS", QUICK_TARGETS).split(",")
    if not set(targets) <= set(TARGETS):
        sys.exit(f"APTC_TARGETS takes some of {','.join(TARGETS)}")
    # NaN, overflow and empty means are all meant.
    warnings.simplefilter("ignore", RuntimeWarning)
    np.set_printoptions(threshold=60, linewidth=120)
    total = failed = 0
    for seed in range(start, end):
        cases = generate(seed, WHOLE if seed % 4 == 3 else ALL)
        total += len(cases)
        for target in targets:
            for failing, found in failures(cases, target) if cases else []:
                print(f"// Seed {seed}, --target {TARGETS[target]}\n{program(failing)}{found}\n", file=sys.stderr)
                failed += 1
                names = {case.name for case in failing}
                cases = [case for case in cases if case.name not in names]
    print(f"{total} cases on {', '.join(targets)}: {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
