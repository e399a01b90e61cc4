"""Makes each version of an NPBench kernel ready to be timed. This runs in that version's own process."""

import functools
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness.digest import digest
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
        types = zip(self.benchmark.our_parameters, Kernel(self.benchmark.name).parameters, strict=True)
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
        return self.in_place(self.function(version), self.benchmark.parameters, None)

    def function(self, version: str) -> Any:  # noqa: ANN401
        return getattr(load_module(self.benchmark.source(version)), self.benchmark.function_name)

    def in_place(self, function: Callable[..., Any], names: list[str], judge: Judge | None) -> Subject:
        """Without a judge this is NumPy, whose outputs are kept as the expected ones."""

        def arguments() -> list[Any]:
            return [self.values[name].copy() if name in self._changed else self.values[name] for name in names]

        def fault(after: list[Any], returned: object) -> str | None:
            changed = {name: digest(after[names.index(name)]) for name in self._changed}
            outputs = Outputs([digest(result) for result in as_tuple(returned)], changed)
            if judge:
                return judge(outputs, self._expected(), self.benchmark)
            self.cache.keep_expected(outputs)
            return None

        return Subject(arguments, function, fault)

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
