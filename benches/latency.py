"""Times how long a user waits: for `aptc check` as programs grow, and for the first line of `aptc run`."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
RUNS = 15
# Twenty lines.
SECTION = """\
    stencil smooth@([[Float]] g, Float weight) : [[Float]] out {
        var Float around = g[INDEX0 - 1][INDEX1] + g[INDEX0 + 1][INDEX1] + g[INDEX0][INDEX1 - 1]
        out[INDEX0][INDEX1] = (1 - weight) * g[INDEX0][INDEX1] + weight * around / 3
    }
    reduction energy@([Float] row) : Double sum {
        sum += row[INDEX] * row[INDEX]
    }
    seq stage@([[Float]] g) : Double {
        var [[Float]] next = init_List([#g, #g[0]], 0)
        var Double total = 0
        next = smooth@<<<>>>(g, 0.25f)
        for var Int row = 0; row < #next; row++ {
            if row % 2 == 0 && total < 1.0e6 {
                total = energy@<<<>>>(next[row])
            } else {
                total -= next[row][0]
            }
        }
        return total
    }
"""


def program_of(lines: int) -> str:
    sections = [str(number) for number in range(lines // 21)]
    calls = "".join(f"        print({{stage{number}(grid)}})\n" for number in sections)
    main = f"    seq main() : Void {{\n        var [[Float]] grid = init_List([64, 64], 1)\n{calls}    }}\n"
    return "long {\n" + "".join(SECTION.replace("@", number) for number in sections) + main + "}\n"


def milliseconds_to_first_line(command: list[str | Path]) -> float:
    """The median. For a command that prints nothing, that is until it ends."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            process.stdout.readline()
            times.append(time.perf_counter() - start)
            process.stdout.read()
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
    return 1e3 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aptc", type=Path, default=EXAMPLES.parent / "target/release/aptc")
    aptc = parser.parse_args().aptc
    with tempfile.TemporaryDirectory() as directory:
        for lines in (21, 2_000, 20_000):
            source = Path(directory) / "long.apt"
            source.write_text(program_of(lines))
            print(f"check, {lines} lines: {milliseconds_to_first_line([aptc, 'check', source]):.0f} ms")
    for name, arguments in (("heat", []), ("nbody", []), ("kmeans", [str(EXAMPLES / "data/points.csv"), "8"])):
        source = EXAMPLES / f"{name}.apt"
        wait = milliseconds_to_first_line([aptc, "run", source, "--", *arguments])
        print(f"run {source.name}, {len(source.read_text().splitlines())} lines: {wait:.0f} ms")


if __name__ == "__main__":
    main()
