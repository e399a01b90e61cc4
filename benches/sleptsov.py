"""Times the Sleptsov VM: beside vmzk3, accelerated, engine by engine, on batches, and as files grow.

See docs/sleptsov.md.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
NETS = {
    "d4": "SN-VM-GPU/d4.mcc",
    "pol25": "NDRtoSN/tina-sleptsov-tests/pol25.net",
    "matrix_5": "NDRtoSN/tina-sleptsov-tests/matrix_5.net",
}
LONG_NET = "SNCtools/mcc/d5.lsn.mcc"
TIMES = REPOSITORY / "examples/nets/times.net"
REPEATS = 5
# Loops that never repeat with a constant change, so that the accelerator finds nothing.
IRREGULAR = """irregular {
    seq collatz(Int n) : Int {
        var Int rounds = 0
        for var Int start = 1; start < n; start++ {
            var Long x = start
            while x != 1 { x = x % 2 == 0 ? x / 2 : 3 * x + 1  rounds++ }
        }
        return rounds
    }
    seq squares(Int n) : Int {
        var Int x = 1
        for var Int i = 0; i < n; i++ { x = x * x + i }
        return x
    }
}"""


@dataclass(frozen=True)
class Run:
    steps: int
    marking: dict[str, int]
    # As the VM itself gives them, and of the whole command.
    seconds: float
    command_seconds: float


def timed(command: list[str | Path], stdin: Path = Path(os.devnull)) -> tuple[str, float]:
    with stdin.open() as source:
        start = time.perf_counter()
        done = subprocess.run(command, stdin=source, stdout=subprocess.PIPE, text=True, check=True)
        return done.stdout, time.perf_counter() - start


def best(measure: Callable[..., Run], *arguments: str | Path) -> Run:
    runs = [measure(*arguments) for _ in range(REPEATS)]
    seconds, command_seconds = min(run.seconds for run in runs), min(run.command_seconds for run in runs)
    return Run(runs[0].steps, runs[0].marking, seconds, command_seconds)


def run_aptc(aptc: Path, *arguments: str | Path) -> Run:
    output, seconds = timed([aptc, "sn", "run", "--json", *arguments])
    result = json.loads(output)
    return Run(result["steps"], result.get("marking", {}), result["seconds"], seconds)


def run_vmzk3(vmzk3: Path, net: Path) -> Run:
    """At level 1 it prints the first and the last marking, and nothing while its clock runs."""
    output, seconds = timed([vmzk3, "1"], net)
    found = re.search(r"final mu:\n(.*)\n--- it took (\d+) steps, time (\S+) s", output)
    assert found is not None, output
    marking = {str(place): int(tokens) for place, tokens in enumerate(found[1].split()) if tokens != "0"}
    return Run(int(found[2]), marking, float(found[3]), seconds)


def insist_on_agreement(name: str, runs: list[Run]) -> None:
    if any((run.steps, run.marking) != (runs[0].steps, runs[0].marking) for run in runs):
        sys.exit(f"the results for {name} differ")


def beside_vmzk3(aptc: Path, vmzk3: Path, nets: Path, scratch: Path) -> None:
    print("| Net | Steps | vmzk3, steps/s | aptc, steps/s | Ratio | vmzk3, whole command | aptc, whole command |")
    for name, file in NETS.items():
        net = scratch / f"{name}.mcc"
        timed([aptc, "sn", "convert", nets / file, net])
        peer, own = best(run_vmzk3, vmzk3, net), best(run_aptc, aptc, net, "--engine=plain")
        insist_on_agreement(name, [peer, own])
        print(
            f"| {name} | {own.steps:,} | {peer.steps / peer.seconds:,.0f} | {own.steps / own.seconds:,.0f} "
            f"| {peer.seconds / own.seconds:,.0f}x | {1e3 * peer.command_seconds:,.0f} ms "
            f"| {1e3 * own.command_seconds:,.1f} ms |"
        )


def double_exponents(aptc: Path, nets: Path) -> None:
    print("| Net | Result | Steps | Whole command |")
    for level in range(5, 9):
        run = best(run_aptc, aptc, nets / f"SNCtools/mcc/d{level}.lsn.mcc")
        if max(run.marking.values()) != 2**2**level:
            sys.exit(f"the result of d{level} is wrong")
        print(f"| d{level} | 2^{2**level} | {run.steps:.4g} | {run.command_seconds:.2f} s |")


def fruitless_acceleration(aptc: Path, scratch: Path) -> None:
    source, net = scratch / "irregular.apt", scratch / "irregular.mcc"
    source.write_text(IRREGULAR)
    print("| Net | Steps | Plain | With the accelerator | Ratio |")
    for entry in ("collatz", "squares"):
        timed([aptc, "emit-mcc", source, "--entry", entry, "--set=n=2000000000", "-o", net])
        for steps in (300_000, 3_000_000, 300_000_000):
            # They take turns, so that a change in the machine's load hits both.
            options = [f"--engine={engine}" for engine in ("plain", "auto") * REPEATS]
            runs = [run_aptc(aptc, net, f"--max-steps={steps}", option) for option in options]
            insist_on_agreement(entry, runs)
            plain, auto = (min(run.seconds for run in runs[first::2]) for first in (0, 1))
            print(f"| {entry} | {steps:,} | {1e3 * plain:.1f} ms | {1e3 * auto:.1f} ms | {auto / plain:.2f} |")


def engines(aptc: Path, nets: Path) -> None:
    runs = {
        engine: run_aptc(aptc, nets / LONG_NET, "--max-steps=200000000", f"--engine={engine}")
        for engine in ("interpreter", "graph", "plain")
    }
    insist_on_agreement(LONG_NET, list(runs.values()))
    for engine, run in runs.items():
        print(f"d5, {run.steps:,} steps, {engine}: {run.steps / run.seconds / 1e6:.0f} M steps/s")


def batches(aptc: Path, scratch: Path) -> None:
    file, count = scratch / "runs.csv", 200_000
    file.write_text("x,y\n" + "".join(f"{1_000_003 * run % 2**31},{run}\n" for run in range(count)))
    for threads in sorted({1, os.cpu_count() or 1}):
        run = run_aptc(aptc, TIMES, "--batch", file, f"--threads={threads}")
        print(
            f"{count:,} products, {threads} threads: {run.seconds:.2f} s, {run.steps / run.seconds / 1e6:.0f} M steps/s"
        )


def loading(aptc: Path, scratch: Path) -> None:
    def chain(length: int, extension: str) -> Path:
        lines = [f"tr t{at} p{at}*2 p{at + 2}?-1 -> p{at + 1}*3\npr t{at} > t{at + 1}\n" for at in range(length)]
        source, net = scratch / "chain.net", scratch / f"chain{length}.{extension}"
        source.write_text("".join(lines) + f"tr t{length} p0 ->\npl p0 (2)\n")
        timed([aptc, "sn", "convert", source, net])
        return net

    print("| Format | Small | Large | Ratio of bytes | Ratio of times |")
    # The matrices of MSN grow with the square of the length.
    for extension, short, long in [*((name, 30_000, 300_000) for name in ("mcc", "lsn", "net")), ("msn", 600, 1900)]:
        files = chain(short, extension), chain(long, extension)
        small, large = (best(run_aptc, aptc, file, "--max-steps=0").command_seconds for file in files)
        growth = files[1].stat().st_size / files[0].stat().st_size
        print(f"| {extension} | {1e3 * small:.0f} ms | {1e3 * large:.0f} ms | {growth:.1f} | {large / small:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aptc", type=Path, default=REPOSITORY / "target/release/aptc")
    parser.add_argument("--nets", type=Path, default=os.environ.get("APTC_NETS"), help="default: APTC_NETS")
    parser.add_argument("--vmzk3", type=Path, default=os.environ.get("APTC_VMZK3"), help="default: APTC_VMZK3")
    arguments = parser.parse_args()
    aptc, nets, vmzk3 = arguments.aptc.resolve(), arguments.nets, arguments.vmzk3
    with tempfile.TemporaryDirectory() as folder:
        if nets and vmzk3:
            beside_vmzk3(aptc, vmzk3.resolve(), nets, Path(folder))
        else:
            print("skipped vmzk3: that takes its executable and the folder of nets", file=sys.stderr)
        if nets:
            double_exponents(aptc, nets)
            engines(aptc, nets)
        else:
            print("skipped the double exponents and the engines: that takes the folder of nets", file=sys.stderr)
        fruitless_acceleration(aptc, Path(folder))
        batches(aptc, Path(folder))
        loading(aptc, Path(folder))


if __name__ == "__main__":
    main()
