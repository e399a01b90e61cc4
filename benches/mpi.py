"""Times the programs in benches/ranks on ranks of one thread, beside threads and beside C with MPI."""

import argparse
import json
import re
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.measurement import Measurement, read_measurement
from harness.process import BenchmarkError, execute, note
from harness.programs import BENCHES, DOUBLE_TOLERANCE, LONG_FLOAT_SUM_TOLERANCE
from harness.table import markdown_table, milliseconds

REPEATS = 3
FLAGS = ["-O3", "-march=native", "-ffast-math"]
# The fastest of these builds is the peer.
COMPILERS = ["gcc", "clang-22", "clang"]
VECTOR_WIDTHS = [256, 512]
FINALISTS = 3
LAUNCHER_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


@dataclass(frozen=True)
class Problem:
    size: int
    steps: int
    tolerance: float
    axes: int
    cell_bytes: int
    # How far the stencil reaches, and the sums over all ranks in a step.
    halo: int
    sums: int = 0
    # How many steps back it reads.
    past_steps: int = 1
    # Further definitions for the C program, of which the fastest counts.
    variants: tuple[str, ...] = ("",)

    def least_traffic(self, ranks: int, depth: int) -> tuple[float, float]:
        """Messages and bytes in a step, for slabs that go `depth` steps on one exchange."""
        layer = (self.size - 2 * self.halo) ** (self.axes - 1) * self.cell_bytes
        # An older step is needed one reach less far.
        layers = sum(self.halo * max(depth - age, 0) for age in range(self.past_steps))
        faces, terms = 2 * (ranks - 1), self.sums * ranks * (ranks - 1).bit_length()
        return faces / depth + terms, faces * layers * layer / depth + terms * 8


PROBLEMS = {
    "jacobi": Problem(4000, 100, DOUBLE_TOLERANCE, axes=2, cell_bytes=8, halo=1),
    "seismic": Problem(
        320,
        20,
        LONG_FLOAT_SUM_TOLERANCE,
        axes=3,
        cell_bytes=4,
        halo=4,
        past_steps=2,
        variants=("ROWS=8", "ROWS=32", "ROWS=N"),
    ),
    "conjugate_gradients": Problem(3000, 40, 1e-9, axes=2, cell_bytes=8, halo=1, sums=2),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", help=f"default: {' '.join(PROBLEMS)}")
    add("--aptc", type=Path, default=BENCHES.parent / "target/release/aptc", help="default: the release build")
    add("--ranks", type=int, default=2, help="and as many threads (default: %(default)s)")
    add("--rounds", type=int, default=11, help="in each, every implementation runs once (default: %(default)s)")
    add("--mpi", default="", help="what follows `mpirun` and `mpicc` in their names, such as .mpich")
    options = parser.parse_args()
    if unknown := sorted(set(options.programs) - set(PROBLEMS)):
        parser.error(f"there is no program {', '.join(unknown)}")
    if options.ranks < 2 or options.rounds < 3:
        parser.error("--ranks must be at least 2, and --rounds at least 3")
    if not options.aptc.is_file():
        parser.error(f"there is no {options.aptc}; run `cargo build --release`, or give --aptc")
    options.programs = options.programs or list(PROBLEMS)
    return options


def median_time(rounds: tuple[Measurement, ...]) -> str:
    return milliseconds(statistics.median(own.seconds for own in rounds))


def speed_up(own: tuple[Measurement, ...], other: tuple[Measurement, ...]) -> str:
    """The median and the quartiles of the ratios within rounds, which a machine's drift disturbs least."""
    low, median, high = statistics.quantiles(b.seconds / a.seconds for a, b in zip(own, other, strict=True))
    return f"{median:.2f}x ({low:.2f} to {high:.2f})"


class Contest:
    def __init__(self, name: str, options: argparse.Namespace, scratch: Path) -> None:
        self.name, self.problem, self.options, self.scratch = name, PROBLEMS[name], options, scratch
        self.launcher: list[str | Path] = [f"mpirun{options.mpi}", "-n", str(options.ranks), "--bind-to", "core"]
        self.source = BENCHES / "ranks" / f"{name}.apt"
        for output, flags in [("threads", []), ("ranks", ["--mpi"])]:
            execute([options.aptc.resolve(), "build", self.source, "-o", scratch / output, *flags])

    def arguments(self, steps: int, runs: int) -> list[str]:
        return [str(self.problem.size), str(steps), str(runs)]

    def measure(self, label: str, command: list[str | Path], threads: int) -> Measurement:
        return read_measurement(label, execute(command, LAUNCHER_SETTINGS | {"APTC_THREADS": str(threads)}), REPEATS)

    def fastest_peer(self) -> tuple[str, list[str | Path]]:
        sizes = [f"-DN={self.problem.size}L", f"-DSTEPS={self.problem.steps}", f"-DREPEATS={REPEATS}"]
        source, built = BENCHES / "peers" / "mpi" / f"{self.name}.c", list[tuple[str, list[str | Path]]]()
        for compiler in filter(shutil.which, COMPILERS):
            for width in VECTOR_WIDTHS:
                for variant in self.problem.variants:
                    executable = self.scratch / f"peer{len(built)}"
                    flags = [*FLAGS, f"-mprefer-vector-width={width}", *sizes, *([f"-D{variant}"] if variant else [])]
                    command: list[str | Path] = [f"mpicc{self.options.mpi}", *flags, source, "-o", executable, "-lm"]
                    execute(command, {"OMPI_CC": compiler, "MPICH_CC": compiler})
                    built.append((f"{compiler}, {width} bits {variant}".strip(), [*self.launcher, executable]))

        def seconds(peer: tuple[str, list[str | Path]]) -> float:
            return self.measure(*peer, 1).seconds

        # One run each is too noisy to choose by.
        return min(sorted(built, key=seconds)[:FINALISTS], key=lambda peer: seconds(peer) + seconds(peer))

    def rounds(self) -> list[list[Measurement]]:
        """Each has those of threads, ranks and the peer."""
        arguments = self.arguments(self.problem.steps, REPEATS + 1)
        entrants: list[tuple[str, list[str | Path], int]] = [
            ("threads", [self.scratch / "threads", *arguments], self.options.ranks),
            ("ranks", [*self.launcher, self.scratch / "ranks", *arguments], 1),
            (*self.fastest_peer(), 1),
        ]
        rounds = [[self.measure(*entrant) for entrant in entrants] for _ in range(self.options.rounds)]
        for on_threads, on_ranks, peer in rounds:
            on_ranks.check_against(on_threads.runs[0], 0)
            peer.check_against(on_threads.runs[0], self.problem.tolerance)
        return rounds

    def depth(self) -> int:
        """The steps for each exchange, as aptc says that it will take them in a long run."""
        command: list[str | Path] = [
            self.options.aptc.resolve(),
            "explain",
            self.source,
            "--ranks",
            str(self.options.ranks),
        ]
        found = re.search(r"(\d+) steps at a time", execute([*command, "--", *self.arguments(10_000, 1)]).output)
        return int(found[1]) if found else 1

    def traffic(self, depth: int) -> list[float]:
        """Messages and bytes in a step, from two runs of different lengths."""
        totals, counts = [], self.scratch / "counts.json"
        for steps in [4 * depth, 10 * depth]:
            command = [*self.launcher, self.scratch / "ranks", *self.arguments(steps, 1)]
            execute(command, LAUNCHER_SETTINGS | {"APTC_THREADS": "1", "APTC_RANK_COUNTS": str(counts)})
            totals.append([sum(rank[key] for rank in json.loads(counts.read_text())) for key in ["messages", "bytes"]])
        return [(long - short) / (6 * depth) for short, long in zip(*totals, strict=True)]

    def row(self) -> list[str]:
        on_threads, on_ranks, peer = zip(*self.rounds(), strict=True)
        depth = self.depth()
        counted = zip(self.traffic(depth), self.problem.least_traffic(self.options.ranks, depth), strict=True)
        return [
            f"{self.name} {self.problem.size} {self.problem.steps}",
            median_time(on_ranks),
            median_time(on_threads),
            speed_up(on_ranks, on_threads),
            f"{median_time(peer)} ({peer[0].label})",
            speed_up(on_ranks, peer),
            str(depth),
            *(f"{own / least:.2f}x" for own, least in counted),
        ]


def main() -> int:
    options = parse_options()
    if missing := [tool + options.mpi for tool in ["mpirun", "mpicc"] if not shutil.which(tool + options.mpi)]:
        note(f"skipped: {' and '.join(missing)} not found")
        return 0
    rows, has_failed = [], False
    for name in options.programs:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                rows.append(Contest(name, options, Path(scratch)).row())
            except BenchmarkError as error:
                note(f"{name} FAILED: {error}")
                has_failed = True
    heading = [
        "Program",
        "Ranks (ms)",
        "Threads (ms)",
        "Speed-up",
        "C with MPI (ms)",
        "Speed-up",
        "Depth",
        "Messages",
        "Bytes",
    ]
    print(markdown_table(heading, rows))
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
