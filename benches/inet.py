"""Times the reducer of interaction nets beside HVM2, SINR and the interpreter. See docs/interaction-nets.md."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from harness.process import BenchmarkError, execute, note

REPOSITORY = Path(__file__).resolve().parent.parent
PROGRAMS = ["sum_rec", "sum_tree", "sort_bitonic", "stress"]
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
# The flags, and the size of the cache. The first of the repeats fills it.
TIERS = {"Register code": (["--native=never"], "0"), "First run": ([], "0"), "From the cache": ([], "256")}
REPEATS = 5
# Short runs are noisier, so they are repeated for this long.
LEAST_SECONDS = 8
RENEWING_PAIRS = 100_000
# SINR counts 7 steps for each renewal of a pair, where HVM2 and aptc count 4 interactions.
INTERACTIONS_PER_SINR_STEP = 4 / 7
TAIL_LOOP = """loop { seq main() : Void {
    var Long sum = 0
    for var Int i = 0; i < Cast2Int(arg(0)); i++ { sum += i % 7 }
    print({sum})
} }"""
PRODUCT = """product { seq main() : Void {
    var a = [for i in 0:64, j in 0:64 => Cast2Double((i + 2 * j) % 7)]
    var b = [for i in 0:64, j in 0:64 => Cast2Double((3 * i + j) % 5)]
    print({a @ b})
} }"""
FIB = """fib {
    seq fib(Int k) : Int { if k < 2 { return k }  return fib(k - 1) + fib(k - 2) }
    seq main() : Void { print({fib(30)}) }
}"""

Command = list[str | Path]
# Gives a result and its seconds.
Side = Callable[[], tuple[str, float]]


def found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        raise BenchmarkError(f"no `{pattern}` in:\n{text[-2000:]}")
    return match[1]


def run_hvm(command: Command) -> tuple[str, float]:
    """The result, and the seconds of the reduction alone, from a rate that has more digits than HVM2's time."""
    output = execute(command, HUGE_PAGES).output
    return found(r"Result: (.*)", output), int(found(r"ITRS: (\d+)", output)) / float(
        found(r"MIPS: (\S+)", output)
    ) / 1e6


def reduce(aptc: Path, net: Path, threads: int, tier: str, scratch: Path) -> dict[str, Any]:
    """What `--json` gives. Its seconds include all compiling."""
    flags, cache_mib = TIERS[tier]
    command: Command = [aptc, "inet", "run", net, "--json", f"--threads={threads}", *flags]
    output = execute(command, {"APTC_CACHE": str(scratch / "cache"), "APTC_CACHE_MIB": cache_mib}).output
    answer: dict[str, Any] = json.loads(output)
    return answer


def run_aptc(aptc: Path, net: Path, threads: int, tier: str, scratch: Path) -> tuple[str, float]:
    answer = reduce(aptc, net, threads, tier, scratch)
    return answer["result"], answer["seconds"]


def best_of(name: str, sides: list[Side]) -> list[float]:
    """The sides take turns, and have to agree."""
    rounds: list[list[tuple[str, float]]] = []
    start = time.perf_counter()
    while len(rounds) < REPEATS or time.perf_counter() - start < LEAST_SECONDS:
        rounds.append([side() for side in sides])
    if len({result for runs in rounds for result, _ in runs}) != 1:
        raise BenchmarkError(f"the results of {name} differ: {rounds}")
    return [min(seconds for _, seconds in runs) for runs in zip(*rounds, strict=True)]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def beside_hvm(aptc: Path, checkout: Path, scratch: Path) -> None:
    hvm, ratios = checkout / "target/release/hvm", []
    row("Program", "`hvm run-c`", "`hvm gen-c`", *TIERS)
    for name in PROGRAMS:
        net, source, compiled = checkout / f"examples/{name}/main.hvm", scratch / f"{name}.c", scratch / name
        source.write_text(execute([hvm, "gen-c", net]).output)
        execute(["gcc", "-O3", "-march=native", "-w", source, "-o", compiled, "-lm", "-lpthread"])
        sides: list[Side] = [partial(run_hvm, [hvm, "run-c", net]), partial(run_hvm, [compiled])]
        best = best_of(name, sides + [partial(run_aptc, aptc, net, 2, tier, scratch) for tier in TIERS])
        ratios.append([[peer / own for own in best[2:]] for peer in best[:2]])
        own = [f"{seconds:.3f} s, {ratio:.1f}x" for seconds, ratio in zip(best[2:], ratios[-1][1], strict=True)]
        row(name, *(f"{seconds:.3f} s" for seconds in best[:2]), *own)
    for peer, table in zip(["run-c", "gen-c"], zip(*ratios, strict=True), strict=True):
        means = [f"{statistics.geometric_mean(column):.1f}x" for column in zip(*table, strict=True)]
        row(f"Geometric mean beside `{peer}`", "", "", *means)


def on_threads(aptc: Path, checkout: Path, scratch: Path) -> None:
    """How much faster two threads are than one, and how sixteen share the work."""
    row("Program", *TIERS, "Idle share of 2", "Tasks of 16", "Barriers of 16", "Idle share of 16")
    nets = [checkout / f"examples/{name}/main.hvm" for name in [*PROGRAMS, "sort_radix"]]
    for net in [*nets, checkout / "examples/tuples/tuples.hvm"]:
        sides: list[Side] = [partial(run_aptc, aptc, net, count, tier, scratch) for tier in TIERS for count in (1, 2)]
        best = best_of(net.parent.name, sides)
        gains = [f"{one / two:.2f}x" for one, two in zip(best[::2], best[1::2], strict=True)]
        few, many = (
            min((reduce(aptc, net, count, "Register code", scratch) for _ in range(REPEATS)), key=itemgetter("seconds"))
            for count in (2, 16)
        )
        idle = [f"{run['idle_seconds'] / (count * run['seconds']):.0%}" for run, count in [(few, 2), (many, 16)]]
        row(net.parent.name, *gains, idle[0], many["tasks"], many["barriers"], idle[1])


def beside_interpreter(aptc: Path, scratch: Path) -> None:
    """Whole runs from the source, with no cache."""

    def run(program: Path, *flags: str) -> tuple[str, float]:
        finished = execute([aptc, "run", program, *flags], {"APTC_CACHE_MIB": "0"})
        return finished.output, finished.seconds

    (scratch / "product.apt").write_text(PRODUCT)
    (scratch / "fib.apt").write_text(FIB)
    row("Program", "`interp`", "`inet`, 1 thread", "`inet`, 2 threads")
    for program in [REPOSITORY / "examples/heat.apt", scratch / "product.apt", scratch / "fib.apt"]:
        targets = [["--target=interp"], ["--target=inet", "--threads=1"], ["--target=inet", "--threads=2"]]
        best = best_of(program.name, [partial(run, program, *flags) for flags in targets])
        row(program.name, f"{best[0]:.3f} s", *(f"{own:.3f} s, {best[0] / own:.1f}x" for own in best[1:]))


def renewal_rate(aptc: Path, net: Path, threads: int) -> float:
    """Interactions a second. The net never ends, so this is the difference of two runs to a limit."""

    def seconds(interactions: int) -> float:
        start = time.perf_counter()
        command: Command = [aptc, "inet", "run", net, f"--threads={threads}", f"--max-interactions={interactions}"]
        found("(needs more than .* interactions)", subprocess.run(command, capture_output=True, text=True).stderr)
        return time.perf_counter() - start

    few, many = 1_000_000, 513_000_000
    return (many - few) / (min(seconds(many) for _ in range(3)) - min(seconds(few) for _ in range(3)))


def beside_sinr(aptc: Path, sinr: Path | None, scratch: Path) -> None:
    net = scratch / "renewing.hvm"
    net.write_text("@main = *\n" + "".join(f"& {{* a{it}}} ~ (* a{it})\n" for it in range(RENEWING_PAIRS)))
    one, two = (renewal_rate(aptc, net, threads) / 1e6 for threads in (1, 2))
    print(
        f"SINR's test, in millions of interactions a second: {one:.0f}, and {two:.0f} on 2 threads ({two / one:.2f}x)"
    )
    if sinr is None:
        note("skipped SINR: APTC_SINR does not name its test executable")
        return
    command: Command = [sinr, "speed_test", "--nocapture", "--include-ignored"]
    reports = [subprocess.run(command, capture_output=True, text=True, check=True).stderr for _ in range(3)]
    peer = max(float(found(r"All MIPS: (\S+)", report)) for report in reports) * INTERACTIONS_PER_SINR_STEP
    print(f"SINR on 1 thread: {peer:.0f}; aptc has {one / peer:.2f}x of that")


def footprints(aptc: Path, checkout: Path | None, scratch: Path) -> None:
    (scratch / "trivial.hvm").write_text("@main = a & (b b) ~ (5 a)\n")
    (scratch / "loop.apt").write_text(TAIL_LOOP)
    execute([aptc, "build", scratch / "loop.apt", "--target=inet", "-o", scratch / "loop.inet"])
    steps = 10_000_000
    runs: list[tuple[str, Command, str]] = [
        ("A trivial net", [scratch / "trivial.hvm"], "Result: 5"),
        (
            "A compiled loop of 10 million steps",
            [scratch / "loop.inet", "--", str(steps)],
            str(sum(i % 7 for i in range(steps))),
        ),
    ]
    if checkout:
        runs.append(("sum_rec", [checkout / "examples/sum_rec/main.hvm"], "Result: 16252928"))
    for name, arguments, expected in runs:
        # A child of this process would be charged with the memory of Python.
        report = scratch / "memory"
        command: Command = ["/usr/bin/time", "-f", "%M", "-o", report, aptc, "inet", "run", *arguments]
        best = min((execute(command) for _ in range(3)), key=lambda run: run.seconds)
        if best.output.strip() != expected:
            raise BenchmarkError(f"{name} gave {best.output}")
        print(f"{name}: {1e3 * best.seconds:.0f} ms, {int(report.read_text()) / 1e3:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aptc", type=Path, default=REPOSITORY / "target/release/aptc")
    parser.add_argument("--hvm", type=Path, default=os.environ.get("APTC_HVM"), help="a built checkout; APTC_HVM")
    parser.add_argument("--sinr", type=Path, default=os.environ.get("APTC_SINR"), help="its tests; APTC_SINR")
    arguments = parser.parse_args()
    aptc, hvm = arguments.aptc.resolve(), arguments.hvm and arguments.hvm.resolve()
    with tempfile.TemporaryDirectory() as folder:
        if hvm:
            beside_hvm(aptc, hvm, Path(folder))
            on_threads(aptc, hvm, Path(folder))
        else:
            note("skipped HVM2: APTC_HVM does not name a checkout")
        beside_interpreter(aptc, Path(folder))
        beside_sinr(aptc, arguments.sinr, Path(folder))
        footprints(aptc, hvm, Path(folder))


if __name__ == "__main__":
    main()
