"""Times the first call of each NPBench kernel, compiling included, in aptc's Python package and in Numba.

Run it with a Python that has the wheel installed. Each version runs in a fork of this process, which has imported both
but compiled nothing. No cache is used, and the inputs are small, so that compiling is nearly all of the time.
"""

import argparse
import multiprocessing
import time
import warnings
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import numba
import numpy as np

import aptc
from harness.digest import digest
from harness.library import load_module
from harness.npbench_cache import Outputs
from harness.npbench_kernel import KERNELS, Kernel
from harness.npbench_results import aptc_fault, peer_fault
from harness.npbench_suite import Benchmark, as_tuple, find_checkout
from harness.table import markdown_table, milliseconds

# Those with `parallel=True` only take longer to compile.
NUMBA_VERSIONS = ["numba_n", "numba_o"]

Maker = Callable[[], Callable[..., Any]]
Timed = tuple[float, Outputs]


class Contest:
    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark, self.values = benchmark, benchmark.small_inputs()
        types = zip(benchmark.our_parameters, Kernel.of_npbench(benchmark.name).parameters, strict=True)
        self.changed = [name for name, parameter in types if parameter.inout]

    def first_call(self, make: Maker, names: list[str], limit: float) -> Timed | str:
        """Or why there is none."""
        receiver, sender = multiprocessing.Pipe(duplex=False)

        def run() -> None:
            warnings.simplefilter("ignore")
            sender.send("started")
            start = time.perf_counter()
            try:
                returned = make()(*(self.values[name] for name in names))
            except Exception:
                return sender.send("fails")
            seconds = time.perf_counter() - start
            changed = {name: digest(self.values[name]) for name in self.changed}
            sender.send((seconds, Outputs([digest(result) for result in as_tuple(returned)], changed)))

        child = multiprocessing.get_context("fork").Process(target=run)
        child.start()
        receiver.recv()
        outcome: Timed | str = receiver.recv() if receiver.poll(limit) else "late"
        child.kill()
        child.join()
        return outcome

    def peer(self, version: str, limit: float) -> Timed | str:
        def make() -> Any:  # noqa: ANN401
            return getattr(load_module(self.benchmark.source(version)), self.benchmark.function_name)

        return self.first_call(make, self.benchmark.parameters, limit)

    def ours(self) -> Timed | str:
        source = KERNELS / f"{self.benchmark.name}.apt"

        def make() -> aptc.Function:
            return next(iter(aptc.load(source, cache=False, strict_fp="// flags: --strict-fp" in source.read_text())))

        return self.first_call(make, self.benchmark.our_parameters, 600)

    def run(self, patience: float) -> tuple[float, float | None, bool]:
        """aptc's seconds, those of Numba's soonest right version, and whether that was stopped before its end."""
        expected, ours = self.peer("numpy", 600), self.ours()
        if isinstance(expected, str) or isinstance(ours, str):
            raise SystemExit(f"{self.benchmark.name} does not run")
        if fault := aptc_fault(ours[1], expected[1], self.benchmark):
            raise SystemExit(f"{self.benchmark.name}: {fault}")
        limit, times = patience * ours[0], []
        for version in (own for own in NUMBA_VERSIONS if own in self.benchmark.versions("numba")):
            outcome = self.peer(version, limit)
            if outcome == "late":
                times.append((limit, True))
            elif not isinstance(outcome, str) and not peer_fault(outcome[1], expected[1], self.benchmark):
                limit = min(limit, outcome[0])
                times.append((outcome[0], False))
        return (ours[0], *min(times)) if times else (ours[0], None, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="APTC_NPBENCH names the checkout of NPBench.")
    parser.add_argument("kernels", nargs="*", default=sorted(path.stem for path in KERNELS.glob("*.apt")))
    parser.add_argument("--patience", type=float, default=100, help="stop Numba at this many times aptc's time")
    parser.add_argument("--warm", action="store_true", help="let both compile a trivial function beforehand")
    options, checkout = parser.parse_args(), find_checkout()
    if options.warm:
        numba.njit(lambda x: x.sum())(np.ones(1))
        aptc.compile("m { export seq f(Double[n] x) : Double { return sum(x) } }", cache=False).f(np.ones(1))
    rows, ratios = [], {}
    for name in options.kernels:
        ours, theirs, was_stopped = Contest(Benchmark(checkout, name)).run(options.patience)
        rows.append([name, milliseconds(ours), "none", ""])
        if theirs is not None:
            ratios[name], over = theirs / ours, "> " if was_stopped else ""
            rows[-1][2:] = [over + milliseconds(theirs), f"{over}{ratios[name]:.1f}x"]
    print(markdown_table(["Kernel", "aptc (ms)", "Numba (ms)", "Ratio"], rows))
    if ratios:
        least, sooner = min(ratios, key=ratios.__getitem__), sum(ratio > 1 for ratio in ratios.values())
        print(f"\naptc is sooner in {sooner} of {len(ratios)}. The least ratio is {ratios[least]:.1f}, for {least},")
        print(f"and the geometric mean is {geometric_mean(ratios.values()):.1f}.")


if __name__ == "__main__":
    main()
