"""The times of the NPBench kernels as Markdown."""

from dataclasses import dataclass
from statistics import geometric_mean

from harness.npbench_survey import RIVALS, Survey, best_of, best_seconds
from harness.table import markdown_table, milliseconds
from harness.trial import Timing

TITLES = {"numpy": "NumPy", "numba": "Numba", "jax": "JAX", "dace": "DaCe"}
LEAST_WANTED = 0.8


@dataclass(frozen=True)
class Row:
    kernel: str
    # Of this run, and of all runs.
    timed: Survey
    survey: Survey
    compile_seconds: float | None

    @property
    def fastest(self) -> str | None:
        return best_of(self.timed, *RIVALS) or best_of(self.survey, *RIVALS)

    @property
    def is_side_by_side(self) -> bool:
        return "aptc" in self.timed and self.fastest in self.timed

    def speedup(self, *frameworks: str) -> float | None:
        ours = self.survey.get("aptc")
        theirs = self.timed if best_of(self.timed, *frameworks) else self.survey
        if ours is None or ours.verdict != "ok" or not best_of(theirs, *frameworks):
            return None
        return best_seconds(theirs, *frameworks) / ours.seconds


def speed_table(rows: list[Row]) -> str:
    heading = ["Kernel", "Compile (s)", "aptc", *TITLES.values(), "Fastest", "Speed-up"]
    table = markdown_table(heading, [_cells(row) for row in rows])
    legend = "Times are in ms. Those in brackets are from earlier runs, and so not side by side."
    return "\n\n".join([table, legend, _summary(rows), *filter(None, [_faults(rows)])])


def _cells(row: Row) -> list[str]:
    speedup = row.speedup(*RIVALS)
    return [
        row.kernel,
        "" if row.compile_seconds is None else f"{row.compile_seconds:.2f}",
        *(_time(row, framework) for framework in ["aptc", *TITLES]),
        row.fastest or "",
        "" if speedup is None else f"{speedup:.2f}x" if row.is_side_by_side else f"({speedup:.2f}x)",
    ]


def _time(row: Row, framework: str) -> str:
    name = best_of(row.timed, framework) or best_of(row.survey, framework)
    if name is None:
        names = [it for it in row.survey if it.startswith(framework)]
        name = min(names, key=lambda it: row.survey[it].verdict != "too slow", default=None)
    if name is None:
        return ""
    return describe(row.timed[name]) if name in row.timed else f"({describe(row.survey[name])})"


def describe(timing: Timing) -> str:
    if timing.verdict == "too slow":
        return f"over {milliseconds(timing.seconds)}"
    return milliseconds(timing.seconds) if timing.verdict == "ok" else timing.verdict


def _summary(rows: list[Row]) -> str:
    speedups = {row.kernel: it for row in rows if (it := row.speedup(*RIVALS))}
    if not speedups:
        return "No kernel has both a time of aptc and one of a peer."
    worst = min(speedups, key=lambda name: speedups[name])
    text = (
        f"Over the fastest of NumPy, Numba and JAX, the geometric mean of {len(speedups)} kernels is "
        f"**{geometric_mean(speedups.values()):.2f}x**. The worst is {worst} at {speedups[worst]:.2f}x, and "
        f"{sum(it < LEAST_WANTED for it in speedups.values())} are under {LEAST_WANTED}x."
    )
    if missing := [row.kernel for row in rows if row.kernel not in speedups]:
        text += f" **Left out, for want of a time: {', '.join(missing)}.**"
    if not all(row.is_side_by_side for row in rows):
        text += " **This is not side by side.**"
    if over_dace := [it for row in rows if (it := row.speedup("dace"))]:
        text += f" Over DaCe, the mean of {len(over_dace)} kernels is {geometric_mean(over_dace):.2f}x."
    if compiled := [(row.compile_seconds, row.kernel) for row in rows if row.compile_seconds]:
        text += f" The longest compilation is that of {max(compiled)[1]}, at {max(compiled)[0]:.2f} s."
    return text


def _faults(rows: list[Row]) -> str:
    return "\n".join(
        f"- {row.kernel}, {name}: {it.verdict}: {it.remark}"
        for row in rows
        for name, it in row.timed.items()
        if it.verdict in ("differs", "fails")
    )
