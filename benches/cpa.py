"""Measures `aptc cpa`: how long its proofs take, and how short its programs are beside Cain's at equal time.

APTC_CAIN is the Java class path of Cain 3.1 (github.com/ed741/cain), such as its jar. Both sides get one thread and
six registers, and aptc's simulator checks the programs of both and gives their peak gains.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
from pathlib import Path
from typing import Any

from harness import cain
from harness.cain import Kernels, Rows
from harness.process import execute, note

Answer = dict[str, Any]


def over(divisor: int, rows: Rows) -> Rows:
    return [[weight / divisor for weight in row] for row in rows]


BINOMIAL: Rows = [[1, 2, 1], [2, 4, 2], [1, 2, 1]]
GAUSS5 = over(64, [[0, 1, 2, 1, 0], [1, 4, 6, 4, 1], [2, 6, 10, 6, 2], [1, 4, 6, 4, 1], [0, 1, 2, 1, 0]])
WHOLE: dict[str, Kernels] = {
    "box2": {"A": [[0, 1, 1], [0, 1, 1], [0, 0, 0]]},
    "box3": {"A": [[1] * 3] * 3},
    "box5": {"A": [[1] * 5] * 5},
    "sobel": {"A": [[1, 0, -1], [2, 0, -2], [1, 0, -1]]},
    "asp-sobel": {"A": [[1, 0, 1], [2, 0, 2], [1, 0, 1]]},
    "laplace": {"A": [[0, 1, 0], [1, -4, 1], [0, 1, 0]]},
    "binom3": {"A": BINOMIAL},
}
FILTERS: dict[str, Kernels] = WHOLE | {
    "gauss3": {"A": over(16, BINOMIAL)},
    "gauss5": {"A": GAUSS5},
    "gauss5+3": {"A": GAUSS5, "B": over(16, BINOMIAL)},
    "analognet2": {
        "A": over(4, [[0, 0, 0], [-3, 1, 0], [-3, 0, 2]]),
        "B": over(4, [[-4, -1, 1], [-1, 2, 0], [1, 1, 0]]),
        "C": over(4, [[-1, 2, 0], [-1, 1, -3], [0, -3, 0]]),
    },
}


def random_kernels() -> dict[str, Kernels]:
    """Eighths from 0 to 1."""
    source = random.Random(1)
    return {str(it): {"A": [[source.randint(0, 8) / 8 for _ in range(3)] for _ in range(3)]} for it in range(50)}


def solve(aptc: Path, kernels: Kernels, *options: str | Path) -> Answer:
    command: list[str | Path] = [aptc, "cpa", "--json", "--threads", "1", "--filter", json.dumps(kernels), *options]
    answer: Answer = json.loads(execute(command).output)
    return answer


def proofs(aptc: Path) -> None:
    print("| Filter | 2 registers | 3 registers |\n|---|---|---|")
    for name, kernels in WHOLE.items():
        answers = [solve(aptc, kernels, "--isa", "asp", "--registers", count) for count in "23"]
        cells = [
            f"{it['length']} in {1e3 * it['seconds']:.1f} ms{'' if it['optimal'] else ', unproven'}" for it in answers
        ]
        print(f"| {name} | {' | '.join(cells)} |")


def cain_answers(
    aptc: Path, filters: list[Kernels], isa: str, seconds: float, keep: Path | None
) -> list[Answer] | None:
    with tempfile.TemporaryDirectory() as directory:
        if keep and keep.exists():
            programs = json.loads(keep.read_text())
        elif class_path := os.environ.get("APTC_CAIN"):
            programs = cain.programs(class_path, filters, isa, seconds, Path(directory))
            if keep:
                keep.write_text(json.dumps(programs))
        else:
            note("skipped Cain: APTC_CAIN is not set")
            return None
        answers, file = [], Path(directory) / "program"
        for kernels, program in zip(filters, programs, strict=True):
            file.write_text(program)
            answers.append(solve(aptc, kernels, "--isa", isa, "--program", file))
        return answers


def cell(answer: Answer) -> str:
    """The length, a star for a proof, and the peak gain."""
    return f"{answer['length']}{'*' if answer['optimal'] else ''} ({answer['peak_gain']:.3g})"


def compare(aptc: Path, filters: dict[str, Kernels], isa: str, seconds: float, theirs: list[Answer] | None) -> None:
    print(f"| Filter, {isa}, {seconds:g} s | aptc | aptc --ignore-range | Cain |\n|---|--:|--:|--:|")
    safe, free = [], []
    options = ["--isa", isa, "--time-limit", str(seconds)]
    for number, (name, kernels) in enumerate(filters.items()):
        safe.append(solve(aptc, kernels, *options))
        free.append(solve(aptc, kernels, *options, "--ignore-range"))
        other = cell(theirs[number] | {"optimal": False}) if theirs else ""
        print(f"| {name} | {cell(safe[-1])} | {cell(free[-1])} | {other} |", flush=True)
    print()
    for name, answers in [("aptc", safe), ("aptc --ignore-range", free), ("Cain", theirs)]:
        if answers:
            length = statistics.mean(it["length"] for it in answers)
            overflows = sum(it["overflow"] is not None for it in answers)
            note_on_range = "" if answers is free else f", {overflows} overflow"
            print(f"{name}: mean length {length:.2f}{note_on_range}")
    if theirs:
        savings = [other["length"] - own["length"] for own, other in zip(free, theirs, strict=True)]
        shorter, longer = sum(it > 0 for it in savings), sum(it < 0 for it in savings)
        print(f"under Cain's rules aptc is shorter for {shorter} and longer for {longer}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["proofs", "filters", "random"])
    parser.add_argument("--isa", choices=["scamp5", "scamp5-basic"], default="scamp5")
    parser.add_argument("--seconds", type=float, help="for each filter; by default 10, or 1 for the random ones")
    parser.add_argument("--keep", type=Path, help="a file that keeps Cain's programs, and is used again if it exists")
    parser.add_argument("--only-cain", action="store_true", help="stop once Cain's programs are checked")
    parser.add_argument("--aptc", type=Path, default=Path(__file__).resolve().parent.parent / "target/release/aptc")
    arguments = parser.parse_args()
    aptc = arguments.aptc.resolve()
    if arguments.part == "proofs":
        proofs(aptc)
        return
    filters, usual_seconds = (FILTERS, 10) if arguments.part == "filters" else (random_kernels(), 1)
    seconds = arguments.seconds or usual_seconds
    theirs = cain_answers(aptc, list(filters.values()), arguments.isa, seconds, arguments.keep)
    if arguments.only_cain:
        print([cell(it) for it in theirs or []])
    else:
        compare(aptc, filters, arguments.isa, seconds, theirs)


if __name__ == "__main__":
    main()
