"""Inputs and expected values from a checkout of NPBench."""

import json
import os
import runpy
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.formula_arrays import QuickNumPy
from harness.process import note

Array = NDArray[Any]

# Sizes that replace those of preset S in the small case. They differ from one another, so that a wrong axis shows.
SMALL: dict[str, dict[str, float]] = {
    "adi": {"TSTEPS": 2, "N": 9},
    "arc_distance": {"N": 300},
    "atax": {"M": 37, "N": 45},
    "azimint_hist": {"N": 500, "npt": 7},
    "azimint_naive": {"N": 500, "npt": 7},
    "bicg": {"M": 37, "N": 45},
    "cavity_flow": {"ny": 9, "nx": 11, "nt": 3, "nit": 2, "rho": 1.3},
    "channel_flow": {"ny": 9, "nx": 11, "nit": 2, "rho": 1.3, "F": 0.1, "nu": 3.0},
    "cholesky": {"N": 9},
    "cholesky2": {"N": 9},
    "compute": {"M": 37, "N": 45},
    "contour_integral": {"NR": 5, "NM": 7, "slab_per_bc": 3, "num_int_pts": 6},
    "conv2d_bias": {"N": 2, "C_out": 5, "H": 7, "W": 9},
    "correlation": {"M": 13, "N": 17},
    "covariance": {"M": 13, "N": 17},
    "covariance2": {"M": 13, "N": 17},
    "crc16": {"N": 50},
    "deriche": {"W": 13, "H": 17},
    "doitgen": {"NR": 3, "NQ": 5, "NP": 11},
    "durbin": {"N": 13},
    "fdtd_2d": {"TMAX": 3, "NX": 13, "NY": 17},
    "floyd_warshall": {"N": 17},
    "gemm": {"NI": 17, "NJ": 19, "NK": 37},
    "gemver": {"N": 37},
    "gesummv": {"N": 37},
    "go_fast": {"N": 37},
    "gramschmidt": {"M": 13, "N": 9},
    "hdiff": {"I": 7, "J": 9, "K": 5},
    "heat_3d": {"TSTEPS": 3, "N": 9},
    "jacobi_1d": {"TSTEPS": 5, "N": 300},
    "jacobi_2d": {"TSTEPS": 4, "N": 37},
    "k2mm": {"NI": 13, "NJ": 17, "NK": 19, "NL": 23},
    "k3mm": {"NI": 13, "NJ": 17, "NK": 19, "NL": 23, "NM": 11},
    "lenet": {"N": 2, "H": 17, "W": 20},
    "lu": {"N": 9},
    "ludcmp": {"N": 9},
    "mandelbrot1": {"XN": 17, "YN": 13, "maxiter": 12},
    "mandelbrot2": {"XN": 17, "YN": 13, "maxiter": 12},
    "mlp": {"N": 4, "S0": 37, "S1": 19, "S2": 11},
    "mvt": {"N": 37},
    "nbody": {"N": 7, "tEnd": 0.2, "G": 1.3},
    "nussinov": {"N": 13},
    "resnet": {"N": 3, "W": 5, "H": 7, "C1": 6, "C2": 4},
    "scattering_self_energies": {"NE": 3, "NA": 4},
    "seidel_2d": {"TSTEPS": 3, "N": 9},
    "softmax": {"N": 2, "H": 3, "SM": 13},
    "spmv": {"M": 37, "N": 45, "nnz": 150},
    "stockham_fft": {"R": 3, "K": 4},
    "symm": {"M": 13, "N": 17},
    "syr2k": {"M": 13, "N": 17},
    "syrk": {"M": 13, "N": 17},
    "trisolv": {"N": 17},
    "trmm": {"M": 13, "N": 17},
    "vadv": {"I": 5, "J": 7, "K": 6},
}

# Arguments of NPBench's functions that our kernels take from the shapes of their arrays.
IMPLIED = {
    "adi": ["N"],
    "cavity_flow": ["nx", "ny"],
    "contour_integral": ["NR", "NM", "slab_per_bc"],
    "correlation": ["M", "float_n"],
    "covariance": ["M", "float_n"],
    "covariance2": ["M", "float_n"],
    "doitgen": ["NR", "NQ", "NP"],
    "fdtd_2d": ["TMAX"],
    "lenet": ["N", "C_before_fc1"],
    "nbody": ["N"],
    "nussinov": ["N"],
    "seidel_2d": ["N"],
    "stockham_fft": ["N"],
}

NOISE = 0.01


@dataclass(frozen=True)
class Case:
    """One call of a NumPy function. The arguments are in the order of our kernel's parameters."""

    before: list[Array]
    after: list[Array]
    results: list[Array]
    seconds: float
    # Whether the kernel amplifies rounding errors at this size.
    is_sensitive: bool


def find_checkout() -> Path:
    """The checkout that APTC_NPBENCH names. Without one the script ends, which is a skip and no failure."""
    if not os.environ.get("APTC_NPBENCH"):
        note("skipped: set APTC_NPBENCH to a checkout of https://github.com/spcl/npbench")
        raise SystemExit(0)
    checkout = Path(os.environ["APTC_NPBENCH"]).resolve()
    if not (checkout / "bench_info").is_dir():
        note(f"APTC_NPBENCH is not a checkout of NPBench: {checkout} has no bench_info")
        raise SystemExit(2)
    return checkout


def as_tuple(returned: object) -> tuple[Any, ...]:
    return () if returned is None else tuple(returned) if isinstance(returned, tuple | list) else (returned,)


class Benchmark:
    def __init__(self, checkout: Path, name: str) -> None:
        self.name = name
        self._info = json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"]
        self._folder: Path = checkout / "npbench/benchmarks" / self._info["relative_path"]
        self._module: str = self._info["module_name"]
        self.numpy_source = self.source("numpy")
        self.function_name: str = self._info["func_name"]
        self.parameters: list[str] = self._info["input_args"]
        self.our_parameters = [it for it in self.parameters if it not in IMPLIED.get(name, [])]
        self.declared_outputs: list[str] = self._info["output_args"]
        # What NPBench grants to a kernel that amplifies rounding errors.
        self.wider_tolerance: float | None = self._info.get("norm_error", self._info.get("rtol"))

    def source(self, version: str) -> Path:
        return self._folder / f"{self._module}_{version}.py"

    def versions(self, framework: str) -> list[str]:
        """Such as `numba_n` and `numba_npr`."""
        return sorted(path.stem.removeprefix(f"{self._module}_") for path in self._folder.glob(f"*_{framework}*.py"))

    def case(self, small: bool, repeats: int) -> Case:
        values = self.small_inputs() if small else self.inputs("S")
        function = runpy.run_path(str(self.numpy_source))[self.function_name]
        times = []
        for _ in range(repeats):
            arguments = {
                n: values[n].copy() if isinstance(values[n], np.ndarray) else values[n] for n in self.parameters
            }
            start = time.perf_counter()
            returned = function(*arguments.values())
            times.append(time.perf_counter() - start)
        return Case(
            before=[np.asarray(values[name]) for name in self.our_parameters],
            after=[np.asarray(arguments[name]) for name in self.our_parameters],
            results=[np.asarray(result) for result in as_tuple(returned)],
            seconds=min(times),
            is_sensitive=not small and self.wider_tolerance is not None,
        )

    def sizes(self, preset: str) -> dict[str, Any]:
        return dict(self._info["parameters"][preset])

    def inputs(self, preset: str) -> dict[str, Any]:
        """The preset's sizes, and all that the initialiser makes of them."""
        return self._initialised(self.sizes(preset))

    def small_inputs(self) -> dict[str, Any]:
        values = self._initialised(self.sizes("S") | SMALL[self.name])
        generator = np.random.default_rng(0)
        return {name: _disturbed(value, generator) for name, value in values.items()}

    def _initialised(self, sizes: dict[str, Any]) -> dict[str, Any]:
        if not (init := self._info.get("init")):
            return dict(sizes)
        # One initialiser draws from NumPy's global generator.
        np.random.seed(0)
        initialise = runpy.run_path(str(self._folder / f"{self._module}.py"))[init["func_name"]]
        initialise.__globals__["np"] = QuickNumPy()
        made = initialise(*(sizes[name] for name in init["input_args"]))
        return sizes | dict(zip(init["output_args"], as_tuple(made), strict=True))


def _disturbed(value: object, generator: np.random.Generator) -> object:
    """Many of NPBench's arrays are symmetric, or a fixed point of their kernel, which would hide mistakes."""
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return value
    if value.dtype == np.float32:
        # These belong to the neural networks, whose rectifiers do nothing without negative numbers.
        return value - np.float32(0.5)
    return value + NOISE * generator.random(value.shape)
