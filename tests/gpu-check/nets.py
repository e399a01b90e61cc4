"""Times the Sleptsov VM on a GPU beside the one on the CPU, on single runs and on batches, and compares their results.

Usage: nets.py APTC. With APTC_DEVICE=sim it runs small cases in the simulator. The status is 1 if any row has failed.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Counts the rounds by which x comes to 1 under Collatz's rule. A state is active while its place is empty.
COLLATZ = """pl x (27)
pl up (1)
pl down (1)
tr pair split?-1 x*2 -> half
tr odd split?-1 x half up -> split half
tr even split?-1 x?-1 half down -> split half
tr triple up?-1 half -> x*6
tr tripled up?-1 half?-1 split -> up x*4 rounds
tr keep down?-1 half -> x
tr kept down?-1 half?-1 split -> down rounds
pr pair > odd even
"""
RING = "pl left (1G)\npl a (1)\ntr down a left -> b\ntr up b -> a sum*3\n"
# With these a marking no longer fits in shared memory.
IDLE_PLACES = "".join(f"pl idle{place}\n" for place in range(20_000))
# Its run overflows, which must end no other run of its batch.
TOO_LARGE = 2**62 + 1


@dataclass(frozen=True)
class Case:
    title: str
    net: str
    starts: tuple[int, ...] = ()
    limit: int | None = None


def collatz_rounds(x: int) -> int:
    rounds = 0
    while x > 1:
        x, rounds = 3 * x + 1 if x % 2 else x // 2, rounds + 1
    return rounds


def cases(is_simulated: bool) -> list[Case]:
    steps, few, many = (1000, 3, 600) if is_simulated else (500_000, 100, 50_000)
    starts = tuple(1 + (run % 8 if is_simulated else run * 7919 % 1_000_003) for run in range(many))
    return [
        Case("starting the VM", COLLATZ, limit=0),
        Case("one run, in shared memory", RING, limit=steps),
        Case("one run, in global memory", RING + IDLE_PLACES, limit=steps // 2),
        Case("a warp a run, in shared memory", COLLATZ, (*starts[:few], TOO_LARGE)),
        Case("a warp a run, in global memory", COLLATZ + IDLE_PLACES, starts[:few]),
        Case("a thread a run", COLLATZ, (*starts, TOO_LARGE)),
        Case("a thread a run, to a limit", COLLATZ, starts, limit=40),
    ]


def run(aptc: Path, case: Case, options: list[str], folder: Path) -> tuple[list[dict[str, Any]], float]:
    """Gives the runs, without what depends on the machine, and the seconds."""
    (folder / "case.net").write_text(case.net)
    (folder / "runs").write_text("".join(f"x={x}\n" for x in case.starts))
    command = [str(aptc), "sn", "run", "case.net", "--json", *options]
    command += ["--batch", "runs"] if case.starts else []
    command += [] if case.limit is None else [f"--max-steps={case.limit}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    if not done.stdout.endswith("}\n"):
        raise RuntimeError(f"status {done.returncode}: {done.stderr.strip()[:300]}")
    report = json.loads(done.stdout)
    seconds: float = report.pop("seconds")
    return report.get("runs", [report]), seconds


def is_right(case: Case, runs: list[dict[str, Any]]) -> bool:
    """Holds the first runs that have halted against the rule itself."""
    halted = [(x, one) for x, one in zip(case.starts[:100], runs, strict=False) if one["halted"]]
    return all(one["marking"].get("rounds", 0) == collatz_rounds(x) for x, one in halted)


def check(aptc: Path, device: str, case: Case, folder: Path) -> bool:
    try:
        wanted, cpu_seconds = run(aptc, case, ["--engine=plain"], folder)
        found, seconds = run(aptc, case, [f"--device={device}"], folder)
    except (RuntimeError, subprocess.TimeoutExpired) as error:
        print(f"{case.title:32} FAILED: {error}", flush=True)
        return False
    agrees, steps = found == wanted and is_right(case, found), sum(one["steps"] for one in wanted)
    print(
        f"{case.title:32} {len(wanted):8,} {steps:12,} {cpu_seconds:8.3f} {seconds:8.3f} {cpu_seconds / seconds:8.3f}x"
        f"  {'same' if agrees else 'FAILED: they differ'}",
        flush=True,
    )
    return agrees


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    aptc, device = Path(sys.argv[1]).resolve(), os.environ.get("APTC_DEVICE", "cuda")
    if device == "sim":
        print("These are the simulator's times on a CPU. They say nothing about a GPU.")
    print("The CPU makes every step too, a batch on all cores. Each time includes that of the first row.")
    print(f"{'Sleptsov VM':32} {'runs':>8} {'steps':>12} {'cpu, s':>8} {device + ', s':>8} {'speed-up':>9}  markings")
    with tempfile.TemporaryDirectory() as folder:
        passed = [check(aptc, device, case, Path(folder)) for case in cases(device == "sim")]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
