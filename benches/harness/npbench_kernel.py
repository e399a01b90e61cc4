"""Runs a kernel of benches/npbench under a generated `main`, which passes arrays through files."""

import json
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.npbench_suite import Array
from harness.process import BenchmarkError, execute
from harness.programs import BENCHES

KERNELS = BENCHES / "npbench"

SIGNATURE = re.compile(r"export seq (\w+)\((.*?)\)\s*:(.*?)\{", re.DOTALL)
# An array is `Double[n, m]` or `[[Double]]`.
DECLARATION = re.compile(r"(inout\s+)?(\[*)(\w+)\]*(?:\[(.*?)\])?(?:\s+\w+)?", re.DOTALL)


@dataclass(frozen=True)
class Type:
    element: str
    rank: int
    inout: bool


@dataclass(frozen=True)
class Run:
    after: list[Array]
    results: list[Array]
    seconds: float
    launches: int


class Kernel:
    def __init__(self, source: Path) -> None:
        self.name, self.source = source.stem, source
        signature = SIGNATURE.search(self.source.read_text())
        if not signature:
            raise BenchmarkError(f"{self.source} has no `export seq`")
        self.function_name = signature[1]
        self.parameters = _types(signature[2])
        self.results = [result for result in _types(signature[3]) if result.element != "Void"]

    @classmethod
    def of_npbench(cls, name: str) -> "Kernel":
        return cls(KERNELS / f"{name}.apt")

    def run(self, aptc: Path, target: str, arguments: list[Array], repeats: int) -> Run:
        with tempfile.TemporaryDirectory() as directory:
            scratch = Path(directory)
            for number, argument in enumerate(arguments):
                np.save(scratch / f"a{number}.npy", np.atleast_1d(argument))
            shutil.copy(self.source, scratch)
            main = scratch / "main.apt"
            main.write_text(self._main())
            counts = scratch / "counts.json"
            device = ["--target", "ptx", "--device", "sim"] if target == "sim" else []
            command: list[str | Path] = [aptc, "run", main, *device, "--", scratch, str(repeats)]
            times = execute(command, {"APTC_DEVICE_COUNTS": str(counts)}).output.split()
            with np.load(scratch / "out.npz") as archive:
                return Run(
                    after=[archive.get(f"a{number}", argument) for number, argument in enumerate(arguments)],
                    results=[archive[f"r{number}"] for number in range(len(self.results))],
                    seconds=min(map(int, times)) / 1e9,
                    launches=_launches(counts),
                )

    def _main(self) -> str:
        """Even the scalars come from files, so that the compiler knows no size."""
        reads, arguments, outputs = [], [], []
        for number, parameter in enumerate(self.parameters):
            extents = ", ".join("_" * max(parameter.rank, 1))
            reads.append(f'var {parameter.element}[{extents}] a{number} = read(arg(0) + "/a{number}.npy")')
            arguments.append(f"a{number}" if parameter.rank else f"a{number}[0]")
            if parameter.inout:
                outputs.append(f"a{number}")
        results = [f"r{number}" for number in range(len(self.results))]
        call = f"{self.function_name}({', '.join(arguments)})"
        items = " ".join(f'"{name}" {{{name}}}' for name in outputs + results)
        body = [
            *reads,
            "var start = get_time_nano()",
            f"var {', '.join(results)} = {call}" if results else call,
            "print({get_time_nano() - start})",
            f'write(arg(0) + "/out.npz", {items})',
        ]
        opening = ["driver {", f'include "{self.name}"', "seq main() : Void {", "for repeat in 0:Cast2Int(arg(1)) {"]
        return "\n".join([*opening, *body, "}", "}", "}", ""])


def _types(declarations: str) -> list[Type]:
    return [
        Type(element, len(extents.split(",")) if extents else len(brackets), bool(inout))
        for inout, brackets, element, extents in DECLARATION.findall(declarations)
    ]


def _launches(counts: Path) -> int:
    if not counts.exists():
        return 0
    return sum(kernel["launches"] for kernel in json.loads(counts.read_text())["kernels"].values())
