"""Times four spellings of each of the fifteen programs of patterns beside one another, and compares their results."""

import argparse
import math
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "spellings"
TOLERANCE = 1e-4


def measure(aptc: Path, program: str, threads: int) -> dict[str, float]:
    """The best milliseconds of each spelling."""
    command = [str(aptc), "run", str(SOURCES / f"{program}.apt"), "--threads", str(threads)]
    runs = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    best: dict[str, float] = {}
    for spelling, nanoseconds, checksum in runs:
        if not math.isclose(float(checksum), float(runs[0][2]), rel_tol=TOLERANCE):
            sys.exit(f"{program}: {spelling} gives {checksum}, and {runs[0][0]} gives {runs[0][2]}")
        best[spelling] = min(best.get(spelling, math.inf), int(nanoseconds) / 1e6)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="default: all")
    parser.add_argument("--aptc", type=Path, default=HERE.parent / "target/release/aptc")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    print("| Program | Best (ms) | Time of each spelling, over the best |\n|---|--:|---|")
    for program in options.programs or sorted(path.stem for path in SOURCES.glob("*.apt")):
        times = measure(options.aptc, program, options.threads)
        best = min(times.values())
        ratios = ", ".join(f"{name.removeprefix('as_')} {time / best:.2f}" for name, time in times.items())
        print(f"| {program} | {best:.1f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
