#!/usr/bin/env python3
"""Builds the test programs and the benchmarks into a folder that needs only NVIDIA's driver. See docs/gpu.md."""

import argparse
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
sys.path.insert(0, str(REPOSITORY / "benches"))

from harness.aptc import with_literal_sizes  # noqa: E402
from harness.programs import PROGRAMS, SOURCES, Program, Sizes  # noqa: E402

TESTS = REPOSITORY / "tests" / "programs"
LARGEST_BUNDLE = 60_000_000
DIRECTIVE = re.compile(r"^// (args|flags|status|stderr|tolerance): (.*)$", re.MULTILINE)

# What a benchmark that is bound by memory has to read and write, for each point of its sizes.
BYTES_PER_POINT = {"triad": 24, "dot": 16, "chain": 16, "softmax": 20, "black_scholes": 16, "stencil_step": 16}
COPY_SIZES = {"full": {"N": 1 << 27}, "tiny": {"N": 1003}}


class Builder:
    def __init__(self, aptc: Path, bundle: Path) -> None:
        self.aptc = aptc
        self.bundle = bundle

    def build(self, source: Path, executable: Path, flags: list[str]) -> str:
        """Gives the compiler's warnings."""
        executable.parent.mkdir(parents=True, exist_ok=True)
        environment = os.environ | {"CC": str(HERE / "link.sh"), "BUNDLE": str(self.bundle)}
        command = [str(self.aptc), "build", str(source), "--target", "ptx", "-o", str(executable), *flags]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"cannot build {source}:\n{done.stderr}")
        return done.stderr

    def test(self, source: Path) -> None:
        """A program that states a tolerance is also built with --strict-fp, and must then match exactly."""
        directives: list[tuple[str, str]] = DIRECTIVE.findall(source.read_text())
        flags = [flag for key, value in directives if key == "flags" for flag in value.split()]
        variants = [(source.stem, flags, directives)]
        exact = [(key, value) for key, value in directives if key != "tolerance"]
        if exact != directives and "--strict-fp" not in flags:
            variants.append((f"{source.stem}-strict", [*flags, "--strict-fp"], exact))
        for name, own_flags, own_directives in variants:
            executable = self.bundle / "tests" / source.parent.name / name
            warnings = self.build(source, executable, own_flags)
            left = [(key, value) for key, value in own_directives if key != "stderr" or value not in warnings]
            shutil.copy(source.with_suffix(".out"), executable.with_suffix(".out"))
            executable.with_suffix(".case").write_text("".join(f"{key}: {value}\n" for key, value in left))

    def benchmark(self, name: str, source: str, sizes: Sizes, scale: str, flags: list[str]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(SOURCES / "support", Path(scratch) / "support")
            staged = Path(scratch) / f"{name}.apt"
            staged.write_text(with_literal_sizes(source, sizes))
            self.build(staged, self.bundle / "benchmarks" / scale / name, flags)

    def benchmarks(self, scale: str) -> None:
        # The optimiser would remove the copies.
        self.benchmark("copy", (HERE / "copy.apt").read_text(), COPY_SIZES[scale], scale, ["-O0"])
        rows = [f"copy {16 * COPY_SIZES[scale]['N']} 0 -\n"]
        for program in PROGRAMS:
            sizes = program.sizes(tiny=scale == "tiny")
            self.benchmark(program.name, program.source(), sizes, scale, [])
            rows.append(listing(program, sizes))
        (self.bundle / "benchmarks" / scale / "list").write_text("".join(rows))


def listing(program: Program, sizes: Sizes) -> str:
    """The name, the fewest bytes or 0, the tolerance, and what a peer is told."""
    fewest_bytes = BYTES_PER_POINT.get(program.name, 0) * math.prod(sizes.values())
    request = {"program": program.name, "sizes": sizes, "threads": 1, "repeats": 3}
    return f"{program.name} {fewest_bytes} {program.tolerance} {json.dumps(request)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aptc", type=Path, help="the compiler")
    parser.add_argument("bundle", type=Path, help="a folder that does not exist yet")
    arguments = parser.parse_args()
    bundle: Path = arguments.bundle.resolve()
    if bundle.exists():
        parser.error(f"{bundle} exists")
    shutil.copytree(HERE / "payload", bundle, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(TESTS / "data", bundle / "data")
    shutil.copytree(REPOSITORY / "examples" / "nets", bundle / "nets")
    # For `aptc sn run`, which needs no LLVM. Unpacked, it alone would take most of the bundle's room.
    subprocess.run(["strip", "-o", bundle / "aptc", arguments.aptc], check=True)
    subprocess.run(["gzip", bundle / "aptc"], check=True)
    for folder in ("lib", "peers"):
        (bundle / folder).mkdir()
    for module in ("__init__", "inputs", "protocol", "gpu_protocol", "torch_peer", "cupy_peer"):
        shutil.copy(REPOSITORY / "benches" / "peers" / f"{module}.py", bundle / "peers")

    builder = Builder(arguments.aptc.resolve(), bundle)
    for expected in sorted(TESTS.glob("*/*.out")):
        builder.test(next(path for path in map(expected.with_suffix, (".apt", ".par")) if path.exists()))
    for scale in COPY_SIZES:
        builder.benchmarks(scale)
    size = sum(path.stat().st_size for path in bundle.rglob("*"))
    print(f"{bundle}: {size / 1e6:.1f} MB; run check.sh and time.sh in it")
    if size > LARGEST_BUNDLE:
        sys.exit(f"the bundle is larger than {LARGEST_BUNDLE / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
