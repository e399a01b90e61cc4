"""Reads the lines that every implementation prints, and compares their results."""

import re
from dataclasses import dataclass

from harness.process import BenchmarkError, Finished

RUN_LINE = re.compile(r"^nanoseconds (\d+) checksum (\S+) norm (\S+)$", re.MULTILINE)
LIBRARY_LINE = re.compile(r"^library (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    seconds: float
    checksum: float
    norm: float


@dataclass(frozen=True)
class Measurement:
    label: str
    runs: list[Run]
    peak_bytes: int

    @property
    def seconds(self) -> float:
        """The best time after the warm-up."""
        return min(run.seconds for run in self.runs[1:])

    def check_against(self, expected: Run, tolerance: float) -> None:
        allowed = tolerance * expected.norm
        for run in self.runs:
            # Written so that a NaN fails.
            if not (abs(run.checksum - expected.checksum) <= allowed and abs(run.norm - expected.norm) <= allowed):
                raise BenchmarkError(
                    f"{self.label} gives checksum {run.checksum} and norm {run.norm}, but aptc's first run gives "
                    f"{expected.checksum} and {expected.norm}; they may differ by {allowed:.3g}"
                )


def read_measurement(label: str, finished: Finished, repeats: int) -> Measurement:
    try:
        runs = [
            Run(int(nanoseconds) * 1e-9, float(checksum), float(norm))
            for nanoseconds, checksum, norm in RUN_LINE.findall(finished.output)
        ]
    except ValueError as error:
        raise BenchmarkError(f"{label} gives a result that is not finite:\n{finished.output}") from error
    if len(runs) != repeats + 1:
        raise BenchmarkError(f"{label} reports {len(runs)} runs, not {repeats + 1}:\n{finished.output}")
    if library := LIBRARY_LINE.search(finished.output):
        label = library[1]
    return Measurement(label, runs, finished.peak_bytes)
