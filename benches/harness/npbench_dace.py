"""Compiles and times NPBench's DaCe versions. DaCe needs old packages, so it runs in a Python of its own."""

import os
import sys
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from harness.npbench_cache import KernelCache
from harness.npbench_results import peer_fault
from harness.npbench_subjects import Subjects
from harness.npbench_suite import Benchmark
from harness.programs import BENCHES
from harness.trial import Limits, Subject, Timing, supervise, time_calls

# The three ways in which NPBench has DaCe optimise a kernel.
VERSIONS = ["dace_auto", "dace_fusion", "dace_parallel"]


def run_dace(python: Path, checkout: Path, cache: KernelCache, version: str, limits: Limits) -> Timing:
    def become_dace(pipe: Connection) -> None:
        os.set_inheritable(pipe.fileno(), True)
        words = [pipe.fileno(), checkout, cache.root, cache.preset, cache.benchmark.name, version]
        # DaCe leaves files where it runs, and prints what would spoil the table.
        os.chdir(cache.folder)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.execve(python, [str(python), "-m", __name__, *map(str, words)], {**os.environ, "PYTHONPATH": str(BENCHES)})

    return supervise(become_dace, limits)


def _subject(cache: KernelCache, version: str) -> Subject:
    from dace.sdfg.utils import load_precompiled_sdfg

    subjects, names = Subjects(cache), cache.benchmark.parameters
    folder = cache.folder / version
    finished = folder / "finished"
    if finished.exists():
        compiled = load_precompiled_sdfg(str(folder))
    else:
        graph = _optimised(subjects.function("dace"), version)
        graph.build_folder = str(folder)
        compiled = graph.compile()
        finished.touch()
    sizes = {name: subjects.values[name] for name in cache.benchmark.sizes(cache.preset) if name not in names}
    return subjects.in_place(
        lambda *given: compiled(**dict(zip(names, given, strict=True)), **sizes), names, peer_fault
    )


def _optimised(program: Any, version: str) -> Any:  # noqa: ANN401
    from dace import DeviceType
    from dace.transformation.auto.auto_optimize import auto_optimize, set_fast_implementations
    from dace.transformation.dataflow import MapCollapse, MapFusion
    from dace.transformation.interstate import LoopToMap

    graph = program.to_sdfg(simplify=True)
    if version == "dace_auto":
        return auto_optimize(graph, DeviceType.CPU)
    graph.apply_transformations_repeated(MapFusion)
    graph.simplify()
    if version == "dace_parallel":
        while graph.apply_transformations_repeated([LoopToMap, MapCollapse]):
            graph.simplify()
        graph.apply_transformations_repeated(MapFusion)
    set_fast_implementations(graph, DeviceType.CPU)
    return graph


def _main() -> None:
    warnings.simplefilter("ignore")
    descriptor, checkout, root, preset, name, version = sys.argv[1:]
    cache = KernelCache(Path(root), preset, Benchmark(Path(checkout), name))
    time_calls(lambda: _subject(cache, version), Connection(int(descriptor)))


if __name__ == "__main__":
    _main()
