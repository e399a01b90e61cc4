"""Checks on an NVIDIA GPU that aptc's wheel works on the arrays of PyTorch, CuPy and JAX where they are.

It prints a line for each result, and ends with status 1 if one is a failure. A library that is missing or sees no GPU
is skipped, but if all three are, that is a failure too. The wheel is unpacked into a temporary folder, so nothing is
installed; this Python needs NumPy.
"""

import argparse
import importlib
import json
import os
import sys
import tempfile
import timeit
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

SOURCE = """arrays {
    export seq scaled<T>(T[n, m] a, T k) : T[n, m] { return k * a }
    export seq shift(inout Float[n, m] a, Float[m] row) : Void { a += row }
    export seq summary(Float[n, m] a) : (Float, Float[m], Float[n, m]) { return max(a), sum(a, 0), a + 1 }
    export seq gather(Float[n] x, Int[m] at) : Float[m] { return x[at] }
}"""
# Whole numbers, so that sums are exact in any order.
GRID = np.random.default_rng(1).integers(0, 100, (300, 400)).astype(np.float32)


@dataclass(frozen=True)
class Library:
    to_device: Callable[[Any], Any]
    to_host: Callable[[Any], Any]
    from_dlpack: Callable[[Any], Any]
    address: Callable[[Any], int]
    # While it lasts, work goes to a stream that does not wait for the default one.
    own_stream: Callable[[], AbstractContextManager[Any]] = nullcontext
    is_mutable: bool = True


def torch_library() -> Library:
    import torch

    torch.zeros(1, device="cuda")
    return Library(
        to_device=lambda array: torch.tensor(array, device="cuda"),
        to_host=lambda tensor: tensor.cpu().numpy(),
        from_dlpack=torch.from_dlpack,
        address=lambda tensor: tensor.data_ptr(),
        own_stream=lambda: torch.cuda.stream(torch.cuda.Stream()),
    )


def cupy_library() -> Library:
    import cupy

    cupy.zeros(1)
    return Library(
        to_device=cupy.array,
        to_host=cupy.asnumpy,
        from_dlpack=cupy.from_dlpack,
        address=lambda array: array.data.ptr,
        own_stream=lambda: cupy.cuda.Stream(non_blocking=True),
    )


def jax_library() -> Library:
    # It would take most of the GPU's memory at once.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax.dlpack

    gpu = jax.devices("gpu")[0]
    return Library(
        to_device=lambda array: jax.device_put(array, gpu),
        to_host=np.asarray,
        from_dlpack=jax.dlpack.from_dlpack,
        address=lambda array: array.unsafe_buffer_pointer(),
        is_mutable=False,
    )


class Checks:
    def __init__(self, aptc: Any, library: Library, folder: Path) -> None:
        self.aptc, self.library, self.counts = aptc, library, folder / "counts.json"
        self.module = aptc.compile(SOURCE, target="ptx", device="cuda")

    def fetched(self, result: object) -> Any:
        return self.library.to_host(self.library.from_dlpack(result))

    def check_no_array_travels(self) -> None:
        module = self.aptc.compile(SOURCE, target="ptx", device="cuda")
        os.environ["APTC_DEVICE_COUNTS"] = str(self.counts)
        try:
            greatest, sums, raised = module.summary(self.library.to_device(GRID))
        finally:
            del os.environ["APTC_DEVICE_COUNTS"]
        assert greatest == GRID.max()
        assert_array_equal(self.fetched(sums), GRID.sum(0))
        assert_array_equal(self.fetched(raised), GRID + 1)
        counts = json.loads(self.counts.read_text())
        assert counts["to_device"]["bytes"] + counts["to_host"]["bytes"] < GRID.nbytes / 20, counts

    def check_a_result_is_taken_without_a_copy(self) -> None:
        result = self.module.scaled(self.library.to_device(GRID), 2)
        taken = self.library.from_dlpack(result)
        assert self.library.address(taken) == result.__cuda_array_interface__["data"][0]
        del result
        self.module.scaled(self.library.to_device(GRID), 3)
        assert_array_equal(self.library.to_host(taken), 2 * GRID)

    def check_other_dtypes(self) -> None:
        for dtype in (np.int32, np.uint8, np.complex64):
            host = GRID.astype(dtype)
            assert_array_equal(self.fetched(self.module.scaled(self.library.to_device(host), 2)), 2 * host, strict=True)

    def check_views(self) -> None:
        views: list[Callable[[Any], Any]] = [lambda a: a.T, lambda a: a[1:-1, 3:], lambda a: a[::2, ::3]]
        for view in views:
            assert_array_equal(self.fetched(self.module.scaled(view(self.library.to_device(GRID)), 2)), 2 * view(GRID))

    def check_inout(self) -> None:
        whole, expected = self.library.to_device(GRID), GRID.copy()
        if not self.library.is_mutable:
            return np.testing.assert_raises_regex(ValueError, "read-only", self.module.shift, whole, GRID[0])
        for start in (0, 1):
            self.module.shift(whole[:, start:], GRID[0, start:])
            expected[:, start:] += GRID[0, start:]
        assert_array_equal(self.library.to_host(whole), expected)

    def check_the_callers_stream_comes_first(self) -> None:
        """Each call is made while the products that give its argument are still queued."""
        size = 4096
        with self.library.own_stream():
            ones = self.library.to_device(np.ones((size, size), np.float32))
            for factor in (1, 2, 3):
                a = ones * factor
                for _ in range(8):
                    a = a @ ones / size
                assert_allclose(self.fetched(self.module.scaled(a, 2)), 2 * factor)

    def check_a_fault_leaves_the_library_working(self) -> None:
        x, at = self.library.to_device(GRID[0]), self.library.to_device(np.arange(100_000, dtype=np.int32))
        np.testing.assert_raises_regex(self.aptc.Fault, "index", self.module.gather, x, at)
        assert_array_equal(self.fetched(self.module.gather(x, at % 400)), np.tile(GRID[0], 250))

    def check_the_time_of_a_small_call(self) -> str:
        a = self.library.to_device(GRID[:4, :4])
        seconds = min(timeit.repeat(lambda: self.module.scaled(a, 2), number=100, repeat=5)) / 100
        assert_array_equal(self.fetched(self.module.scaled(a, 2)), 2 * GRID[:4, :4])
        return f"{seconds * 1e6:.0f} us"


def results(folder: Path) -> Iterator[tuple[str, str]]:
    aptc = importlib.import_module("aptc")
    for name, open_library in (("PyTorch", torch_library), ("CuPy", cupy_library), ("JAX", jax_library)):
        try:
            library = open_library()
        except Exception as error:
            yield "skipped", f"{name}: {error!r:.200}"
            continue
        checks = Checks(aptc, library, folder)
        for method in (own for own in vars(Checks) if own.startswith("check_")):
            label = f"{name}: {method.removeprefix('check_').replace('_', ' ')}"
            try:
                yield "ok", f"{label} {getattr(checks, method)() or ''}".rstrip()
            except Exception as error:
                yield "FAILED", f"{label}: {error!r:.400}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel
    if not zipfile.is_zipfile(wheel):
        parser.error(f"{wheel} is not a wheel")
    verdicts = set()
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(wheel) as archive:
        folder = Path(name)
        archive.extractall(folder)
        for library in folder.glob("*.data/platlib/aptc/*"):
            library.rename(folder / "aptc" / library.name)
        sys.path.insert(0, name)
        os.environ["APTC_CACHE"] = str(folder / "cache")
        for verdict, text in results(folder):
            print(f"{verdict:8}{text}", flush=True)
            verdicts.add(verdict)
    if verdicts == {"skipped"}:
        print("FAILED  none of the three libraries has a GPU")
    sys.exit(int("FAILED" in verdicts or "ok" not in verdicts))


if __name__ == "__main__":
    main()
