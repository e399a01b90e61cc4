"""Times how long a user waits: for `aptc check`, for the editor, for `aptc run`, and for a call from Python."""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import IO, Any

import numpy as np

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


def microseconds_of_a_call(aptc: Path, directory: Path) -> float:
    """Of a function that takes and returns a small array, so nearly all is overhead."""
    source = directory / "echo.apt"
    source.write_text("echo { export seq same([[Double]] grid, Double unused) : [[Double]] { return grid } }")
    subprocess.run([aptc, "build", "--lib", source, "-o", directory], check=True, stderr=subprocess.DEVNULL)
    sys.path.insert(0, str(directory))
    same, grid, calls = importlib.import_module("echo").same, np.eye(4), 10_000
    assert np.array_equal(same(grid, 0.1), grid)
    return 1e6 * statistics.median(timeit.repeat(lambda: same(grid, 0.1), number=calls, repeat=RUNS)) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aptc", type=Path, default=EXAMPLES.parent / "target/release/aptc")
    aptc = parser.parse_args().aptc
    with tempfile.TemporaryDirectory() as directory:
        for lines in (21, 2_000, 20_000):
            source = Path(directory) / "long.apt"
            source.write_text(program_of(lines))
            print(f"check, {lines} lines: {milliseconds_to_first_line([aptc, 'check', source]):.0f} ms")
        source.write_text(program_of(2_000))
        print(f"lsp, an edit in 2000 lines: {milliseconds_to_diagnostics(aptc, source):.0f} ms")
        print(f"a call from Python: {microseconds_of_a_call(aptc, Path(directory)):.1f} us")
    for name, arguments in (("heat", []), ("nbody", []), ("kmeans", [str(EXAMPLES / "data/points.csv"), "8"])):
        source = EXAMPLES / f"{name}.apt"
        wait = milliseconds_to_first_line([aptc, "run", source, "--", *arguments])
        print(f"run {source.name}, {len(source.read_text().splitlines())} lines: {wait:.0f} ms")


if __name__ == "__main__":
    main()
