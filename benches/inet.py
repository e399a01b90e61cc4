"""Times the reducer of interaction nets beside HVM2 and SINR, and measures its memory. See docs/interaction-nets.md."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from harness.process import BenchmarkError, execute, note

PROGRAMS = ["sum_rec", "sum_tree", "sort_bitonic", "stress"]
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
REPEATS = 5
RENEWING_PAIRS = 100_000
# SINR counts 7 steps for each renewal of a pair, where HVM2 and aptc count 4 interactions.
INTERACTIONS_PER_SINR_STEP = 4 / 7
TAIL_LOOP = """loop { seq main() : Void {
    var Long sum = 0
    for var Int i = 0; i < Cast2Int(arg(0)); i++ { sum += i % 7 }
    print({sum})
} }"""

Command = list[str | Path]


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


def run_aptc(command: Command) -> tuple[str, float]:
    """The seconds include compiling the definitions."""
    answer = json.loads(execute(command).output)
    return answer["result"], answer["seconds"]


def beside_hvm(aptc: Path, checkout: Path, scratch: Path) -> None:
    hvm, ratios = checkout / "target/release/hvm", []
    print(
        "| Program | `hvm run-c` | `hvm gen-c` | aptc, 1 thread | aptc, 2 threads | Beside `run-c` | Beside `gen-c` |"
    )
    for name in PROGRAMS:
        net, source, compiled = checkout / f"examples/{name}/main.hvm", scratch / f"{name}.c", scratch / name
        source.write_text(execute([hvm, "gen-c", net]).output)
        execute(["gcc", "-O3", "-march=native", "-w", source, "-o", compiled, "-lm", "-lpthread"])
        sides: list[tuple[Callable[[Command], tuple[str, float]], Command]] = [
            (run_hvm, [hvm, "run-c", net]),
            (run_hvm, [compiled]),
            (run_aptc, [aptc, "inet", "run", net, "--json", "--threads=1"]),
            (run_aptc, [aptc, "inet", "run", net, "--json", "--threads=2"]),
        ]
        rounds = [[run(command) for run, command in sides] for _ in range(REPEATS)]
        if len({result for runs in rounds for result, _ in runs}) != 1:
            raise BenchmarkError(f"the results of {name} differ: {rounds}")
        best = [min(seconds for _, seconds in runs) for runs in zip(*rounds, strict=True)]
        ratios.append([peer / best[3] for peer in best[:2]])
        cells = [f"{seconds:.3f} s" for seconds in best] + [f"{ratio:.2f}x" for ratio in ratios[-1]]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    means = [f"{statistics.geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True)]
    print(f"| Geometric mean | | | | | {' | '.join(means)} |")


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
    parser.add_argument("--aptc", type=Path, default=Path(__file__).resolve().parent.parent / "target/release/aptc")
    parser.add_argument("--hvm", type=Path, default=os.environ.get("APTC_HVM"), help="a built checkout; APTC_HVM")
    parser.add_argument("--sinr", type=Path, default=os.environ.get("APTC_SINR"), help="its tests; APTC_SINR")
    arguments = parser.parse_args()
    aptc, hvm = arguments.aptc.resolve(), arguments.hvm and arguments.hvm.resolve()
    with tempfile.TemporaryDirectory() as folder:
        if hvm:
            beside_hvm(aptc, hvm, Path(folder))
        else:
            note("skipped HVM2: APTC_HVM does not name a checkout")
        beside_sinr(aptc, arguments.sinr, Path(folder))
        footprints(aptc, hvm, Path(folder))


if __name__ == "__main__":
    main()
