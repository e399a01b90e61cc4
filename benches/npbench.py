"""Checks the kernels in benches/npbench against NPBench's NumPy versions, and counts the lines of both."""

import argparse
import ast
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from harness.npbench_kernel import KERNELS, Kernel, Run
from harness.npbench_suite import Array, Benchmark, Case, find_checkout
from harness.process import BenchmarkError, note
from harness.programs import BENCHES, DOUBLE_TOLERANCE, FLOAT_TOLERANCE
from harness.table import markdown_table

# The target of each check, and whether it takes the small case instead of preset S.
CHECKS = {"cpu": ("cpu", False), "cpu-small": ("cpu", True), "sim-small": ("sim", True)}
TIMED_REPEATS = 5
LINE_RATIO_LIMIT = 1.25
# NPBench's default, for the kernels to which it grants more.
SENSITIVE_TOLERANCE = 1e-5


def parse_options() -> argparse.Namespace:
    names = sorted(path.stem for path in KERNELS.glob("*.apt"))
    parser = argparse.ArgumentParser(description=__doc__, epilog="APTC_NPBENCH names the checkout of NPBench.")
    add = parser.add_argument
    add("kernels", nargs="*", help="default: all")
    add("--aptc", type=Path, default=BENCHES.parent / "target/release/aptc", help="default: the release build")
    add("--checks", nargs="+", choices=CHECKS, default=list(CHECKS), help="default: all")
    add("--time", action="store_true", help=f"also time the check `cpu`, as the best of {TIMED_REPEATS} calls")
    options = parser.parse_args()
    if unknown := sorted(set(options.kernels) - set(names)):
        parser.error(f"there is no kernel {', '.join(unknown)} in {KERNELS}")
    if options.time and "cpu" not in options.checks:
        parser.error("--time needs the check `cpu`")
    options.is_whole_suite = not options.kernels
    options.kernels = options.kernels or names
    return options


def our_lines(source: Path) -> int:
    """All but blank lines and comments. The module's line and closing braces count."""
    return sum(1 for line in source.read_text().splitlines() if line.strip() and not line.lstrip().startswith("//"))


def numpy_lines(source: Path) -> int:
    """All but blank lines, comments, docstrings and imports."""
    text = source.read_text()
    lines = dict(enumerate(text.splitlines(), start=1))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom) or (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ):
            for number in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                del lines[number]
    return sum(1 for line in lines.values() if line.strip() and not line.lstrip().startswith("#"))


def tolerance(expected: Array, case: Case) -> float:
    if expected.dtype.kind in "iu":
        return 0
    if case.is_sensitive:
        return SENSITIVE_TOLERANCE
    return FLOAT_TOLERANCE if expected.dtype == np.float32 else DOUBLE_TOLERANCE


def difference(actual: Array, expected: Array) -> float:
    """The norm of the difference over that of `expected`, or alone if `expected` is all zeros."""
    wide = expected.astype(np.result_type(expected, np.float64))
    return float(np.linalg.norm(actual - wide) / (np.linalg.norm(wide) or 1))


def compare(label: str, actual: Array, expected: Array, case: Case) -> float:
    if not np.isfinite(expected).all():
        raise BenchmarkError(f"NumPy's {label} is not finite")
    if expected.ndim == 0:
        actual = actual.squeeze()
    elif actual.dtype != expected.dtype:
        raise BenchmarkError(f"{label} is {actual.dtype}, and NumPy's is {expected.dtype}")
    if actual.shape != expected.shape:
        raise BenchmarkError(f"{label} has the shape {actual.shape}, and NumPy's has {expected.shape}")
    error = difference(actual, expected)
    if not error <= tolerance(expected, case):
        raise BenchmarkError(f"{label} differs from NumPy's by {error:.1e}")
    return error


def worst_error(run: Run, case: Case) -> float:
    if len(run.results) != len(case.results):
        raise BenchmarkError(f"there are {len(run.results)} results, and NumPy has {len(case.results)}")
    groups = {"result": (run.results, case.results), "argument": (run.after, case.after)}
    return max(
        compare(f"{kind} {number}", actual, expected, case)
        for kind, group in groups.items()
        for number, (actual, expected) in enumerate(zip(*group, strict=True), start=1)
    )


def require_telling(case: Case) -> None:
    """Refuses a case in which zeros, or an argument left as it was, would pass for an output."""
    outputs = [(np.zeros_like(result), result) for result in case.results]
    outputs += [pair for pair in zip(case.before, case.after, strict=True) if not np.array_equal(*pair)]
    if not outputs or not all(new.any() and difference(old, new) > 1000 * tolerance(new, case) for old, new in outputs):
        raise BenchmarkError("NumPy's outputs are zeros, or too near its inputs to tell anything")


def check(kernel: Kernel, benchmark: Benchmark, name: str, aptc: Path, repeats: int) -> tuple[str, float]:
    """The cell for the table, and aptc's speed-up over NumPy."""
    target, small = CHECKS[name]
    case = benchmark.case(small, repeats)
    if small:
        require_telling(case)
    run = kernel.run(aptc, target, case.before, repeats)
    remark = "host only, " if target == "sim" and not run.launches else ""
    return f"{remark}{worst_error(run, case):.0e}".replace("0e+00", "0"), case.seconds / run.seconds


def main() -> int:
    options = parse_options()
    checkout = find_checkout()
    if not options.aptc.is_file():
        note(f"there is no {options.aptc}; run `cargo build --release`, or give --aptc")
        return 2

    rows, speedups = [], []
    ours = theirs = 0
    passes = dict.fromkeys(options.checks, 0)
    for name in options.kernels:
        kernel, benchmark = Kernel.of_npbench(name), Benchmark(checkout, name)
        lines = our_lines(kernel.source), numpy_lines(benchmark.numpy_source)
        ours, theirs = ours + lines[0], theirs + lines[1]
        row, timing = [name, *map(str, lines)], ""
        for title in passes:
            is_timed = options.time and title == "cpu"
            try:
                cell, speedup = check(
                    kernel, benchmark, title, options.aptc.resolve(), TIMED_REPEATS if is_timed else 1
                )
            except BenchmarkError as error:
                note(f"{name}, {title}: {error}")
                row.append("FAILED")
                continue
            row.append(cell)
            passes[title] += 1
            if is_timed:
                speedups.append(speedup)
                timing = f"{speedup:.2f}x"
        rows.append([*row, timing] if options.time else row)

    heading = ["Kernel", "Lines", "NumPy's lines", *passes]
    totals = ["**All**", str(ours), str(theirs), *(f"{count} of {len(rows)}" for count in passes.values())]
    if options.time:
        heading.append("Speed-up")
        totals.append(f"{geometric_mean(speedups):.2f}x" if speedups else "")
    print(markdown_table(heading, [*rows, totals]))
    print(f"\nEach check shows its largest relative error. The kernels take {ours / theirs:.2f} times NumPy's lines.")
    is_too_long = options.is_whole_suite and ours > LINE_RATIO_LIMIT * theirs
    if is_too_long:
        note(f"the kernels may take at most {LINE_RATIO_LIMIT} times NumPy's lines")
    return int(is_too_long or any(count < len(rows) for count in passes.values()))


if __name__ == "__main__":
    sys.exit(main())
