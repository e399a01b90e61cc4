"""Makes each version of an NPBench kernel ready to be timed. This runs in that version's own process."""

import functools
import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.digest import Digest, digest
from harness.library import load_module
from harness.npbench_cache import KernelCache, Outputs
from harness.npbench_kernel import Kernel
from harness.npbench_results import aptc_fault, functional_fault, peer_fault
from harness.npbench_suite import Benchmark, as_tuple
from harness.trial import Subject

Judge = Callable[[Outputs, Outputs, Benchmark], str | None]


class Subjects:
    def __init__(self, cache: KernelCache) -> None:
        self.cache, self.benchmark, self.values = cache, cache.benchmark, cache.inputs()
        # npbench.py checks that NumPy changes no other argument.
        types = zip(self.benchmark.our_parameters, Kernel.of_npbench(self.benchmark.name).parameters, strict=True)
        self._changed = [name for name, parameter in types if parameter.inout]

    def aptc(self, folder: Path) -> Subject:
        function = getattr(load_module(folder / f"{self.benchmark.name}.py"), self.benchmark.name)
        return self.in_place(function, self.benchmark.our_parameters, aptc_fault)

    def peer(self, version: str) -> Subject:
        warnings.simplefilter("ignore")
        if version.startswith("numba"):
            return self._numba(version)
        if version.startswith("jax"):
            return self._jax(version)
        return self._numpy()

    def function(self, version: str) -> Any:  # noqa: ANN401
        return getattr(load_module(self.benchmark.source(version)), self.benchmark.function_name)

    def in_place(self, function: Callable[..., Any], names: list[str], judge: Judge) -> Subject:
        def arguments() -> list[Any]:
            return [self.values[name].copy() if name in self._changed else self.values[name] for name in names]

        def fault(after: list[Any], returned: object) -> str | None:
            return judge(self._outputs(names, after, returned), self._expected(), self.benchmark)

        return Subject(arguments, function, fault)

    def _outputs(self, names: list[str], after: list[Any], returned: object) -> Outputs:
        changed = {name: digest(after[names.index(name)]) for name in self._changed}
        return Outputs([digest(result) for result in as_tuple(returned)], changed)

    def _numpy(self) -> Subject:
        """Its first run gives the expected outputs."""
        function, names = self.function("numpy"), self.benchmark.parameters
        subject = self.in_place(function, names, peer_fault)

        def keep(after: list[Any], returned: object) -> None:
            outputs = self._outputs(names, after, returned)
            if self.benchmark.wider_tolerance:
                # Orbits are chaotic, so see what the last bit of the inputs does to them.
                nudged = [np.nextafter(it, 0) if np.asarray(it).dtype.kind == "f" else it for it in subject.arguments()]
                outputs = _with_spreads(outputs, self._outputs(names, nudged, function(*nudged)))
            self.cache.keep_expected(outputs)

        return subject if self.cache.expected() else replace(subject, fault=keep)

    def _expected(self) -> Outputs:
        expected = self.cache.expected()
        if expected is None:
            raise LookupError("NumPy has given no result to compare with")
        return expected

    def _numba(self, version: str) -> Subject:
        import numba

        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(self.cache.root / "numba")
        numba.jit = functools.partial(numba.jit, cache=True)
        function = self.function(version)
        # Numba compiles for types and not for sizes, so a small call spares a long one.
        small = self.benchmark.small_inputs()
        function(*(small[name] for name in self.benchmark.parameters))
        return self.in_place(function, self.benchmark.parameters, peer_fault)

    def _jax(self, version: str) -> Subject:
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_compilation_cache_dir", str(self.cache.root / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        function = self.function(version)
        values = [self.values[name] for name in self.benchmark.parameters]
        arguments = jax.block_until_ready([jax.device_put(it) if isinstance(it, np.ndarray) else it for it in values])
        if hasattr(function, "lower"):
            function.lower(*arguments).compile()
        else:
            jax.block_until_ready(function(*arguments))

        def fault(_: list[Any], returned: object) -> str | None:
            outputs = Outputs([digest(result) for result in as_tuple(returned)], {})
            return functional_fault(outputs, self._expected(), self.benchmark)

        return Subject(lambda: arguments, lambda *given: jax.block_until_ready(function(*given)), fault)


def _with_spreads(outputs: Outputs, nudged: Outputs) -> Outputs:
    def spread(output: Digest, other: Digest) -> Digest:
        return replace(output, spread=output.distance(other))

    changed = {name: spread(it, nudged.changed[name]) for name, it in outputs.changed.items()}
    return Outputs(list(map(spread, outputs.results, nudged.results)), changed)
