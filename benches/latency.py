"""Times how long a user waits: for `aptc check`, for the editor, for `aptc run`, and in Python.

Run it with a Python that has the wheel installed.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

import aptc as package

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


# These do next to nothing on small arrays, so nearly all of a call is overhead. The last two watch for Ctrl-C.
CALLED = """called {
    export seq same(Double[n, m] grid, Double unused) : Double[n, m] { return grid }
    export seq axpy(Double k, Double[n] x, inout Double[n] y) : Void { y += k * x }
    export seq halve(inout Double[n] x, Int steps) : Void { for step in 0:steps { x[1:] = 0.5 * x[:-1] } }
    export seq product(Double[n, n] a, Double[n] x) : Double[n] { return a @ x }
}
"""
GENERIC = "generic { export seq total<T>(T[n] x) : T { return sum(x) } }"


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


def send(stream: IO[bytes], message: dict[str, Any]) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()


def diagnostics(stream: IO[bytes]) -> list[Any]:
    """Those of the next message that has any."""
    while True:
        length = int(stream.readline().split(b":")[1])
        stream.readline()
        message = json.loads(stream.read(length))
        if message.get("method") == "textDocument/publishDiagnostics":
            return list(message["params"]["diagnostics"])


def milliseconds_to_diagnostics(aptc: Path, source: Path) -> float:
    """The median over edits that misspell a name in the middle of the file and mend it again."""
    text, document = source.read_text(), {"uri": source.as_uri()}
    lines = text.splitlines()
    line = next(number for number in range(len(lines) // 2, len(lines)) if "return total" in lines[number])
    place = {"line": line, "character": len(lines[line]) - 1}
    last_letter = {"start": place, "end": {**place, "character": len(lines[line])}}
    times = []
    with subprocess.Popen([aptc, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin is not None and server.stdout is not None
        send(server.stdin, {"id": 1, "method": "initialize", "params": {"capabilities": {}}})
        send(server.stdin, {"method": "initialized", "params": {}})
        opened = {**document, "languageId": "aptc", "version": 0, "text": text}
        send(server.stdin, {"method": "textDocument/didOpen", "params": {"textDocument": opened}})
        diagnostics(server.stdout)
        for version, letter in enumerate("xl" * RUNS, 1):
            changes = [{"range": last_letter, "text": letter}]
            edit = {"textDocument": {**document, "version": version}, "contentChanges": changes}
            start = time.perf_counter()
            send(server.stdin, {"method": "textDocument/didChange", "params": edit})
            found = diagnostics(server.stdout)
            times.append(time.perf_counter() - start)
            assert bool(found) == (letter == "x"), found
    return 1e3 * statistics.median(times)


def microseconds_of(call: Callable[[], object]) -> float:
    calls = 10_000
    return 1e6 * statistics.median(timeit.repeat(call, number=calls, repeat=RUNS)) / calls


def report_calls(aptc: Path, directory: Path) -> None:
    source = directory / "called.apt"
    source.write_text(CALLED)
    subprocess.run([aptc, "build", "--lib", source, "-o", directory], check=True)
    sys.path.insert(0, str(directory))
    built, m, generic = importlib.import_module("called"), package.load(source), package.compile(GENERIC)
    grid, x, y = np.arange(16.0).reshape(4, 4), np.arange(4.0), np.zeros(4)
    transposed = grid.T
    calls: list[tuple[str, Callable[[], Any], object]] = [
        ("an array in and out", lambda: m.same(grid, 0.1), grid),
        ("the same with keywords", lambda: m.same(grid=grid, unused=0.1), grid),
        ("the same on a strided view", lambda: m.same(transposed, 0.1), transposed),
        ("`inout`", lambda: m.axpy(0.0, x, y), None),
        ("a generic sum", lambda: generic.total(x), x.sum()),
        ("a time loop", lambda: m.halve(y, 3), None),
        ("a matrix times a vector", lambda: m.product(grid, x), grid @ x),
        ("an array in and out, through the module of `build --lib`", lambda: built.same(grid, 0.1), grid),
    ]
    for label, call, expected in calls:
        np.testing.assert_equal(call(), expected)
        print(f"a call, {label}: {microseconds_of(call):.2f} us")


def milliseconds_in_new_python(setup: str, statement: str) -> float:
    script = f"import time; {setup}; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    return 1e3 * statistics.median(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(RUNS))


def report_start(directory: Path) -> None:
    print(f"import aptc, after NumPy: {milliseconds_in_new_python('import numpy', 'import aptc'):.1f} ms")
    for source in (directory / "called.apt", EXAMPLES.parent / "benches/npbench/cavity_flow.apt"):
        wait = milliseconds_in_new_python("import aptc", f"aptc.load({str(source)!r})")
        print(f"aptc.load of {source.name}, from the cache: {wait:.1f} ms")


def report_runs(aptc: Path, directory: Path) -> None:
    kmeans = [str(EXAMPLES / "data/points.csv"), "8"]
    programs = [(EXAMPLES / "heat.apt", []), (EXAMPLES / "nbody.apt", []), (EXAMPLES / "kmeans.apt", kmeans)]
    for source, arguments in programs:
        command: list[str | Path] = [aptc, "run", source, "--", *arguments]
        waits = [milliseconds_to_first_line(["env", f"APTC_CACHE_MIB={mib}", *command]) for mib in (0, 256)]
        lines = len(source.read_text().splitlines())
        print(f"run {source.name}, {lines} lines: {waits[0]:.0f} ms, and from the cache {waits[1]:.1f} ms")
    wait = milliseconds_to_first_line([aptc, "run", directory / "long.apt"])
    print(f"run, 2000 lines, from the cache: {wait:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--aptc", type=Path, default=Path(sys.executable).with_name("aptc"), help="default: the wheel's"
    )
    aptc = parser.parse_args().aptc
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.environ["APTC_CACHE"], source = str(directory / "cache"), directory / "long.apt"
        for lines in (21, 2_000, 20_000):
            source.write_text(program_of(lines))
            print(f"check, {lines} lines: {milliseconds_to_first_line([aptc, 'check', source]):.0f} ms")
        source.write_text(program_of(2_000))
        print(f"lsp, an edit in 2000 lines: {milliseconds_to_diagnostics(aptc, source):.0f} ms")
        report_calls(aptc, directory)
        report_start(directory)
        report_runs(aptc, directory)


if __name__ == "__main__":
    main()
