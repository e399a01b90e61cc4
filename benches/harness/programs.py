"""The benchmark programs and their sizes."""

import re
from dataclasses import dataclass
from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent
SOURCES = BENCHES / "programs"

INTEGER_CONSTANT = re.compile(r"\bconst ([A-Z_]+) = (\d+)$", re.MULTILINE)

# How far checksums and norms may differ, as a fraction of the norm of the result.
DOUBLE_TOLERANCE = 1e-9
FLOAT_TOLERANCE = 1e-5
LONG_FLOAT_SUM_TOLERANCE = 1e-4

Sizes = dict[str, int]


@dataclass(frozen=True)
class Program:
    name: str
    tolerance: float
    tiny_sizes: Sizes

    def source(self) -> str:
        return (SOURCES / f"{self.name}.apt").read_text()

    def sizes(self, tiny: bool) -> Sizes:
        """The constants of the source, in order. Peers are given these, so that each size is stated once."""
        stated = {name: int(value) for name, value in INTEGER_CONSTANT.findall(self.source())}
        return stated | self.tiny_sizes if tiny else stated


PROGRAMS = [
    Program("triad", DOUBLE_TOLERANCE, {"N": 1003}),
    Program("dot", DOUBLE_TOLERANCE, {"N": 1003}),
    Program("chain", DOUBLE_TOLERANCE, {"N": 1003}),
    Program("softmax", FLOAT_TOLERANCE, {"N": 1003}),
    Program("black_scholes", FLOAT_TOLERANCE, {"N": 1003}),
    Program("nbody", LONG_FLOAT_SUM_TOLERANCE, {"N": 67}),
    Program("stencil_step", DOUBLE_TOLERANCE, {"ROWS": 37, "COLUMNS": 43}),
    Program("jacobi_2d", DOUBLE_TOLERANCE, {"ROWS": 37, "COLUMNS": 43, "STEPS": 8}),
    Program("heat_3d", FLOAT_TOLERANCE, {"PLANES": 7, "ROWS": 11, "COLUMNS": 37, "STEPS": 4}),
    Program("harris", FLOAT_TOLERANCE, {"ROWS": 37, "COLUMNS": 43}),
    Program("pathfinder", DOUBLE_TOLERANCE, {"ROWS": 9, "COLUMNS": 131}),
    Program("kmeans", DOUBLE_TOLERANCE, {"N": 203, "ROUNDS": 3}),
    Program("matmul", FLOAT_TOLERANCE, {"ROWS": 19, "INNER": 23, "COLUMNS": 37}),
    Program("histogram", DOUBLE_TOLERANCE, {"N": 1003, "BINS": 37}),
    Program("prefix_sum", DOUBLE_TOLERANCE, {"N": 1003}),
]
