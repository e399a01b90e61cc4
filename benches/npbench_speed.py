"""Times the kernels in benches/npbench beside NPBench's own NumPy, Numba, JAX and DaCe versions."""

import argparse
import importlib
import os
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from harness import npbench_dace
from harness.library import build_library
from harness.npbench_cache import KernelCache
from harness.npbench_kernel import KERNELS
from harness.npbench_subjects import Subjects
from harness.npbench_suite import Benchmark, find_checkout
from harness.npbench_survey import RIVALS, Survey, best_of, best_seconds, call_limit, contenders
from harness.npbench_tables import Row, describe, speed_table
from harness.process import BenchmarkError, note
from harness.programs import BENCHES
from harness.threads import restart_with
from harness.trial import Limits, Timing, run_trial


def parse_options() -> argparse.Namespace:
    names = sorted(path.stem for path in KERNELS.glob("*.apt"))
    parser = argparse.ArgumentParser(description=__doc__, epilog="APTC_NPBENCH names the checkout of NPBench.")
    add = parser.add_argument
    add("kernels", nargs="*", help="default: all")
    add("--aptc", type=Path, default=BENCHES.parent / "target/release/aptc", help="default: the release build")
    add("--preset", choices=["S", "M", "L", "paper"], default="L", help="NPBench's sizes (default: %(default)s)")
    add("--threads", type=int, default=2, help="for every implementation (default: %(default)s)")
    add("--cache", type=Path, default=os.environ.get("APTC_NPBENCH_CACHE"), help="a folder; APTC_NPBENCH_CACHE")
    add("--dace-python", type=Path, default=os.environ.get("APTC_DACE_PYTHON"), help="APTC_DACE_PYTHON")
    add("--versions", nargs="+", default=["aptc", *RIVALS, "dace"], help="such as `aptc jax numba_np`; default: all")
    add("--most", type=int, default=100, metavar="N", help="time no more than the N fastest contenders")
    add("--compile-limit", type=float, default=120, metavar="S", help="for each version (default: %(default)s)")
    add("--call-limit", type=float, default=300, metavar="S", help="for any one call (default: %(default)s)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--only-aptc", action="store_true", help="time aptc alone, and compare with the cache's times")
    mode("--only-contenders", action="store_true", help="leave out the peers that the cache has no time for")
    mode("--only-new", action="store_true", help="time only the versions that the cache has no time for")
    mode("--only-disturbed", action="store_true", help="time only those that had to wait for a core")
    mode("--again", action="store_true", help="also time the peers that were far behind or failed")
    mode("--report", action="store_true", help="time nothing, and print the cache's times")
    options = parser.parse_args()
    if unknown := sorted(set(options.kernels) - set(names)):
        parser.error(f"there is no kernel {', '.join(unknown)} in {KERNELS}")
    if unknown := [it for it in options.versions if not it.startswith(("aptc", *RIVALS, "dace"))]:
        parser.error(f"there is no version {', '.join(unknown)}")
    if min(options.threads, options.most) < 1:
        parser.error("--threads and --most must be at least 1")
    if (options.only_aptc or options.only_contenders or options.only_disturbed or options.report) and not options.cache:
        parser.error("this needs the --cache of an earlier run")
    options.kernels = options.kernels or names
    options.versions = [] if options.report else ["aptc"] if options.only_aptc else options.versions
    if "aptc" in options.versions and not options.aptc.is_file():
        parser.error(f"there is no {options.aptc}; run `cargo build --release`, or give --aptc")
    if options.dace_python and not options.dace_python.is_file():
        parser.error(f"there is no {options.dace_python}")
    return options


def usable_frameworks(options: argparse.Namespace) -> list[str]:
    usable = ["numpy"]
    for framework in ("numba", "jax", "dace"):
        if not any(it.startswith(framework) for it in options.versions):
            continue
        if framework == "dace" and not options.dace_python:
            note("skipped DaCe: APTC_DACE_PYTHON does not name a Python that has it")
        elif framework != "dace" and find_spec(framework) is None:
            note(f"skipped {framework}: it is not installed")
        else:
            usable.append(framework)
            # Once here, and not in each fork. Neither starts threads before it is used.
            if framework != "dace":
                importlib.import_module(framework)
    return usable


def versions_to_time(cache: KernelCache, frameworks: list[str], options: argparse.Namespace) -> list[str]:
    survey, benchmark = cache.survey(), cache.benchmark
    # Numba's object mode comes last, as it seldom wins and can then be cut short.
    peers = sorted(
        (it for framework in frameworks for it in benchmark.versions(framework) if framework != "dace"),
        key=lambda it: (it != "numpy", it.startswith("numba_o"), it),
    )
    if "dace" in frameworks and benchmark.versions("dace"):
        peers += npbench_dace.VERSIONS
    worthwhile = [*contenders(survey)[: options.most], best_of(survey, "dace")]

    def is_wanted(version: str) -> bool:
        if not any(it in (version, version.split("_")[0]) for it in options.versions):
            return False
        if options.only_disturbed:
            return version in survey and survey[version].is_disturbed
        if version not in survey:
            return version == "aptc" or not options.only_contenders
        return not options.only_new and (options.again or version == "aptc" or version in worthwhile)

    wanted = [it for it in ["aptc", *peers] if is_wanted(it)]
    if wanted and cache.expected() is None:
        return ["numpy", *(it for it in wanted if it != "numpy")]
    return wanted


def time_kernel(checkout: Path, cache: KernelCache, versions: list[str], options: argparse.Namespace) -> Row:
    name, survey, compile_seconds = cache.benchmark.name, cache.survey(), None
    timed: Survey = {}
    subjects = Subjects(cache) if any(not it.startswith("dace") for it in versions) else None
    for version in versions:
        limits = Limits(options.compile_limit, options.call_limit)
        # A peer that has been right before is never cut short, lest a passing disturbance should favour aptc.
        is_known = version in survey and survey[version].verdict == "ok"
        if version != "aptc" and not is_known and cache.expected() is not None:
            best = best_seconds(survey | timed, *(["dace"] if version.startswith("dace") else RIVALS))
            limits = Limits(limits.preparation, min(limits.call, call_limit(best)))
        if version.startswith("dace"):
            timing = npbench_dace.run_dace(options.dace_python.absolute(), checkout, cache, version, limits)
        elif version == "aptc":
            assert subjects is not None
            timing, compile_seconds = time_aptc(options.aptc.resolve(), subjects, limits)
        else:
            assert subjects is not None
            timing = run_trial(partial(subjects.peer, version), limits)
        timed[version] = timing
        if not (options.only_aptc and version == "aptc"):
            cache.record(version, timing)
        disturbance = f"(waited {timing.waited / timing.seconds:.0%})" if timing.is_disturbed else ""
        note(" ".join(filter(None, [f"{name}, {version}:", describe(timing), timing.remark, disturbance])))
    return Row(name, timed, survey | timed, compile_seconds)


def time_aptc(aptc: Path, subjects: Subjects, limits: Limits) -> tuple[Timing, float | None]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            seconds = build_library(aptc, KERNELS / f"{subjects.benchmark.name}.apt", Path(folder))
        except BenchmarkError as error:
            return Timing("fails", remark=str(error)), None
        return run_trial(partial(subjects.aptc, Path(folder)), limits), seconds


def main() -> int:
    options = parse_options()
    checkout = find_checkout()
    restart_with(options.threads)
    frameworks = usable_frameworks(options)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.kernels:
            cache = KernelCache((options.cache or Path(scratch)).resolve(), options.preset, Benchmark(checkout, name))
            rows.append(time_kernel(checkout, cache, versions_to_time(cache, frameworks, options), options))
    print(speed_table(rows))
    return int(any(row.timed["aptc"].verdict != "ok" for row in rows if "aptc" in row.timed))


if __name__ == "__main__":
    sys.exit(main())
