"""Times the programs in benches/everyday, which are written as a new user would, beside Numba, JAX and Devito."""

import argparse
import pickle
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from harness.digest import digest
from harness.everyday_peers import Measured, Ready, package_of, time_call, time_peers
from harness.library import build_library, load_module
from harness.process import BenchmarkError, execute, note
from harness.programs import BENCHES, DOUBLE_TOLERANCE, FLOAT_TOLERANCE, LONG_FLOAT_SUM_TOLERANCE
from harness.table import markdown_table, milliseconds
from harness.threads import restart_with
from harness.trial import Timing
from peers.everyday_inputs import EXPORTS, SIZES, arguments_of

SOURCES = BENCHES / "everyday"
# A program with a `main` times three calls in each run.
RUNS = 3


@dataclass(frozen=True)
class Row:
    name: str
    compile_seconds: float
    seconds: float
    peer: Measured

    @property
    def speedup(self) -> float:
        return self.peer.timing.seconds / self.seconds


def parse_options() -> argparse.Namespace:
    names = [*EXPORTS, *SIZES]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", help=f"default: {' '.join(names)}")
    add("--aptc", type=Path, default=BENCHES.parent / "target/release/aptc", help="default: the release build")
    add("--threads", type=int, default=2, help="for every implementation (default: %(default)s)")
    add("--cache", type=Path, help="a folder that keeps the peers' code, times and results")
    add("--only-aptc", action="store_true", help="time aptc alone, and compare with the cache's times")
    options = parser.parse_args()
    if unknown := sorted(set(options.programs) - set(names)):
        parser.error(f"there is no program {', '.join(unknown)}")
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    if options.only_aptc and not options.cache:
        parser.error("--only-aptc needs the --cache of an earlier run")
    if not options.aptc.is_file():
        parser.error(f"there is no {options.aptc}; run `cargo build --release`, or give --aptc")
    options.programs = options.programs or names
    return options


def time_export(aptc: Path, name: str, arguments: list[Any], scratch: Path) -> tuple[float, Measured]:
    def prepare() -> Ready:
        return lambda: None, partial(load_module(scratch / f"{name}.py").kernel, *arguments)

    return build_library(aptc, SOURCES / f"{name}.apt", scratch), time_call("aptc", prepare)


def time_main(aptc: Path, name: str, scratch: Path) -> tuple[float, Measured]:
    build = execute([aptc, "build", SOURCES / f"{name}.apt", "-o", scratch / name])
    outputs = [execute([scratch / name, *map(str, SIZES[name])]).output for _ in range(RUNS)]
    reports = [[float(word) for word in line.split()] for output in outputs for line in output.splitlines()]
    squares, best = min(reports, key=lambda report: report[1])
    return build.seconds, Measured("aptc", Timing("ok", best / 1e3), digest(squares))


def require_agreement(name: str, ours: Measured, theirs: Measured) -> None:
    for side in (ours, theirs):
        if side.result is None:
            raise BenchmarkError(f"{side.label}: {side.timing.verdict} {side.timing.remark}")
    assert ours.result is not None and theirs.result is not None
    by_element = {"float64": DOUBLE_TOLERANCE, "float32": FLOAT_TOLERANCE}
    tolerance = LONG_FLOAT_SUM_TOLERANCE if name in SIZES else by_element.get(theirs.result.element, 0)
    if not (distance := theirs.result.distance(ours.result)) <= tolerance:
        raise BenchmarkError(f"the results of aptc and {theirs.label} differ by {distance:.1e}")


def compare(name: str, options: argparse.Namespace, scratch: Path) -> Row:
    cache: Path = (options.cache or scratch).resolve()
    cache.mkdir(parents=True, exist_ok=True)
    kept = cache / f"{name}.pickle"
    if options.only_aptc and not kept.exists():
        raise BenchmarkError(f"{cache} has no time of its peer")
    aptc, arguments = options.aptc.resolve(), arguments_of(name) if name in EXPORTS else []
    peers = pickle.loads(kept.read_bytes()) if options.only_aptc else time_peers(name, arguments, cache)
    compile_seconds, ours = (
        time_main(aptc, name, scratch) if name in SIZES else time_export(aptc, name, arguments, scratch)
    )
    for peer in peers:
        require_agreement(name, ours, peer)
    if not options.only_aptc:
        kept.write_bytes(pickle.dumps(peers))
    return Row(name, compile_seconds, ours.timing.seconds, min(peers, key=lambda peer: peer.timing.seconds))


def markdown(rows: list[Row], is_side_by_side: bool) -> str:
    heading = ["Program", "Compile (s)", "aptc (ms)", "Peer", "Peer (ms)", "Speed-up"]
    cells = [
        [
            " ".join([row.name, *map(str, SIZES.get(row.name, []))]),
            f"{row.compile_seconds:.2f}",
            milliseconds(row.seconds),
            row.peer.label,
            milliseconds(row.peer.timing.seconds),
            f"{row.speedup:.2f}x",
        ]
        for row in rows
    ]
    paragraphs = [markdown_table(heading, cells)]
    if kernels := [row for row in rows if row.name in EXPORTS]:
        worst = min(kernels, key=lambda row: row.speedup)
        mean = geometric_mean(row.speedup for row in kernels)
        paragraphs.append(
            f"Over Numba, the geometric mean of {len(kernels)} kernels is **{mean:.2f}x**. "
            f"The worst is {worst.name} at {worst.speedup:.2f}x."
        )
    if not is_side_by_side:
        paragraphs.append("**This is not side by side:** the peers' times are from an earlier run.")
    return "\n\n".join(paragraphs)


def main() -> int:
    options = parse_options()
    restart_with(options.threads)
    rows, has_failed = [], False
    for name in options.programs:
        if not options.only_aptc and find_spec(package_of(name)) is None:
            note(f"skipped {name}: {package_of(name)} is not installed")
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                rows.append(compare(name, options, Path(scratch)))
            except BenchmarkError as error:
                note(f"{name} FAILED: {error}")
                has_failed = True
    print(markdown(rows, not options.only_aptc))
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
