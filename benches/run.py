"""Times aptc beside C with OpenMP, Numba, Halide and BLAS, and checks that their results agree."""

import argparse
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from harness import openmp
from harness.chart import write_chart
from harness.comparison import PEER_TITLES, available_peers, compare
from harness.process import BenchmarkError, note
from harness.programs import BENCHES, PROGRAMS
from harness.settings import Settings
from harness.table import markdown


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    names = [program.name for program in PROGRAMS]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--programs", nargs="+", choices=names, default=names, metavar="NAME", help=f"default: {' '.join(names)}")
    add("--peers", nargs="*", choices=list(PEER_TITLES), default=list(PEER_TITLES), help="default: all")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: one for each core")
    add("--repeats", type=positive, default=5, help="timed runs after the warm-up (default: %(default)s)")
    add("--rounds", type=positive, default=3, help="turns that each implementation gets (default: %(default)s)")
    add("--aptc", type=Path, default=BENCHES.parent / "target/release/aptc", help="default: the release build")
    add("--tiny", action="store_true", help="only check the results, at tiny sizes")
    add("--target", default="cpu", help="aptc's target; any but cpu implies --tiny")
    add("--device", help="aptc's device, for --target ptx")
    add("--markdown", type=Path, metavar="FILE", help="also write the tables here")
    add("--svg", type=Path, metavar="FILE", help="write a chart of the speed-ups here")
    options = parser.parse_args()
    # These would otherwise come to light only after minutes of measuring.
    if not options.aptc.is_file():
        parser.error(f"there is no {options.aptc}; run `cargo build --release`, or give --aptc")
    if options.svg and find_spec("matplotlib") is None:
        parser.error("--svg needs matplotlib; see benches/requirements.txt")
    for path in (options.markdown, options.svg):
        if path and not path.parent.is_dir():
            parser.error(f"there is no directory {path.parent}")
    return options


def benchmark(options: argparse.Namespace, scratch: Path) -> int:
    settings = Settings(
        aptc=options.aptc.resolve(),
        target=options.target,
        device=options.device,
        threads=options.threads,
        repeats=options.repeats,
        rounds=options.rounds,
        tiny=options.tiny or options.target != "cpu",
        scratch=scratch,
    )
    compilers = openmp.find_compilers(settings)
    peers = available_peers(options.peers, compilers)
    bandwidth = openmp.measure_bandwidth(compilers, settings)
    comparisons, failed = [], []
    for program in PROGRAMS:
        if program.name not in options.programs:
            continue
        note(program.name)
        try:
            comparisons.append(compare(program, peers, settings))
        except BenchmarkError as error:
            note(f"error: {error}")
            failed.append(program.name)
    tables = markdown(comparisons, bandwidth, settings) if comparisons else ""
    print(tables, end="", flush=True)
    if failed:
        note(f"error: {', '.join(failed)} failed, so no file was written")
        return 1
    if options.markdown:
        options.markdown.write_text(tables)
    if options.svg:
        write_chart(comparisons, options.svg)
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="aptc-bench-") as directory:
        sys.exit(benchmark(parse_options(), Path(directory)))
