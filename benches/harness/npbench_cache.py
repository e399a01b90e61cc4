"""What one run of the NPBench speed benchmark keeps for the next: inputs, NumPy's results, and times."""

import json
import os
import pickle
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.digest import Digest
from harness.npbench_suite import Benchmark
from harness.trial import Timing

# The inputs of preset L are about 40 GB. Those that are made faster than a disk reads are not worth keeping.
KEPT_BELOW_BYTES_PER_SECOND = 300e6
LARGEST_KEPT_BYTES = 1e9


@dataclass(frozen=True)
class Outputs:
    results: list[Digest]
    # The arguments that are changed in place, by NPBench's names.
    changed: dict[str, Digest]


class KernelCache:
    def __init__(self, root: Path, preset: str, benchmark: Benchmark) -> None:
        self.root, self.preset, self.benchmark = root, preset, benchmark
        self.folder: Path = root / preset / benchmark.name
        self.folder.mkdir(parents=True, exist_ok=True)

    def inputs(self) -> dict[str, Any]:
        path = self.folder / "inputs.npz"
        if path.exists():
            with np.load(path) as archive:
                return {name: _restored(archive[name]) for name in archive.files if name != "builtins"} | dict(
                    json.loads(archive["builtins"].item())
                )
        start = time.perf_counter()
        values = self.benchmark.inputs(self.preset)
        seconds = time.perf_counter() - start
        # Python's own numbers stay so, as Numba and JAX treat them otherwise than NumPy's.
        arrays = {name: it for name, it in values.items() if isinstance(it, np.ndarray | np.generic)}
        size = sum(it.nbytes for it in arrays.values())
        if size < min(LARGEST_KEPT_BYTES, seconds * KEPT_BELOW_BYTES_PER_SECOND):
            builtins = json.dumps({name: it for name, it in values.items() if name not in arrays})
            partial = self.folder / f"{os.getpid()}.npz"
            np.savez(partial, allow_pickle=False, builtins=builtins, **arrays)
            partial.replace(path)
        return values

    def expected(self) -> Outputs | None:
        path = self.folder / "expected.pickle"
        return pickle.loads(path.read_bytes()) if path.exists() else None

    def keep_expected(self, outputs: Outputs) -> None:
        self._write("expected.pickle", pickle.dumps(outputs))

    def survey(self) -> dict[str, Timing]:
        """Each version's best time in any run, or why it has none."""
        path = self.folder / "survey.json"
        return {name: Timing(**it) for name, it in json.loads(path.read_text()).items()} if path.exists() else {}

    def record(self, version: str, timing: Timing) -> None:
        survey = self.survey()
        old = survey.get(version)
        is_worse = old is not None and old.verdict == "ok" and (timing.verdict != "ok" or old.seconds < timing.seconds)
        # aptc changes from run to run, and its peers do not.
        if version == "aptc" or not is_worse or timing.verdict == "differs":
            survey[version] = timing
            self._write("survey.json", json.dumps({name: asdict(it) for name, it in survey.items()}, indent=1).encode())

    def _write(self, name: str, content: bytes) -> None:
        """At once, as another run may be reading."""
        partial = self.folder / f"{name}.{os.getpid()}"
        partial.write_bytes(content)
        partial.replace(self.folder / name)


def _restored(array: np.ndarray[Any, Any]) -> object:
    return array if array.ndim else array[()]
