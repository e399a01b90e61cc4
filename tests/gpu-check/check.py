#!/usr/bin/env python3
"""Checks and times aptc on an NVIDIA GPU, within a few minutes. See docs/gpu.md.

With APTC_DEVICE=sim it runs tiny sizes in the simulator and the peers on the CPU, which only shows that all runs.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCHES = HERE.parents[1] / "benches"
sys.path.insert(0, str(BENCHES))

from correctness import cases, run_cases  # noqa: E402
from timings import Timings  # noqa: E402
from workloads import all_workloads  # noqa: E402

PARTS = ["programs", "nets", "arrays", "timings"]
SECONDS_FOR_A_SCRIPT = 60


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("aptc", type=Path, help="aptc's wheel, or the compiler itself if this machine has LLVM")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the programs and workloads with these names")
    parser.add_argument("--seconds", type=float, default=450, help="when the timings are cut off (default: 450)")
    return parser.parse_args()


def unpacked(wheel: Path, folder: Path) -> Path:
    """Gives the compiler."""
    options = ["--quiet", "--no-index", "--no-deps", "--disable-pip-version-check", "--target", str(folder)]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, str(wheel)], check=True)
    return folder / "bin/aptc"


def run_script(name: str, argument: Path) -> bool:
    try:
        return subprocess.call([sys.executable, HERE / name, argument], timeout=SECONDS_FOR_A_SCRIPT) == 0
    except subprocess.TimeoutExpired:
        print(f"FAILED {name}: no end after {SECONDS_FOR_A_SCRIPT} s")
        return False


def frameworks(is_simulated: bool) -> list[str]:
    wanted = ["numpy", "jax", "torch"] if is_simulated else ["jax", "torch", "cupy"]
    found = [name for name in wanted if importlib.util.find_spec(name)]
    if missing := [name for name in wanted if name not in found]:
        print(f"skipped {', '.join(missing)}: not installed")
    return found


def main() -> int:
    options, is_simulated = parse_arguments(), os.environ.get("APTC_DEVICE") == "sim"
    deadline, given = time.monotonic() + options.seconds, options.aptc.resolve()
    if is_simulated:
        print("These are the simulator's times on a CPU. They say nothing about a GPU.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch, is_wheel = Path(folder), given.suffix == ".whl"
        paths = [str(BENCHES), str(scratch / "wheel"), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ |= {"PYTHONPATH": os.pathsep.join(paths), "PYTHONUNBUFFERED": "1"}
        aptc = unpacked(given, scratch / "wheel") if is_wheel else given
        failures = 0
        if "programs" in options.parts:
            chosen = [it for it in cases(is_simulated) if not options.only or it.source.stem in options.only]
            failures += run_cases(aptc, chosen)
        if "nets" in options.parts:
            failures += not run_script("nets.py", aptc)
        if "arrays" in options.parts and is_wheel and not is_simulated:
            failures += not run_script("arrays.py", given)
        elif "arrays" in options.parts:
            print("skipped the arrays of other libraries: they need the wheel and a GPU")
        if "timings" in options.parts:
            workloads = [it for it in all_workloads() if not options.only or it.name in options.only]
            failures += Timings(aptc, scratch, frameworks(is_simulated), is_simulated, deadline).run(workloads)
    print(f"{failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
