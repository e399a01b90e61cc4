"""Runs the test programs and the kernel forms on the device, and compares what they print."""

import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
DIRECTIVE = re.compile(r"^// (args|flags|status|stderr|tolerance): (.*)$", re.MULTILINE)
NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")
SECONDS_EACH = 40


@dataclass(frozen=True)
class Case:
    source: Path
    # Without a file, the interpreter says what is right.
    expected: Path | None
    flags: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    status: int = 0
    messages: tuple[str, ...] = ()
    tolerance: float = 0


def cases(is_simulated: bool) -> list[Case]:
    """A program that states a tolerance also runs with --strict-fp, and must then match exactly."""
    found = [Case(form, _existing(form.with_suffix(".out"))) for form in sorted(TESTS.glob("gpu/forms/*.apt"))]
    for expected in sorted(TESTS.glob("programs/*/*.out")):
        if is_simulated and expected.parent.name == "huge":
            continue
        source = _existing(expected.with_suffix(".par")) or expected.with_suffix(".apt")
        stated: dict[str, list[str]] = {key: [] for key in ("args", "flags", "status", "stderr", "tolerance")}
        for key, value in DIRECTIVE.findall(source.read_text()):
            stated[key] += [value] if key == "stderr" else value.split()
        status, tolerance = int("".join(stated["status"]) or 0), float("".join(stated["tolerance"]) or 0)
        case = Case(source, expected, (*stated["flags"],), (*stated["args"],), status, (*stated["stderr"],), tolerance)
        found.append(case)
        if tolerance and "--strict-fp" not in case.flags:
            found.append(replace(case, flags=(*case.flags, "--strict-fp"), tolerance=0))
    return found


def run_cases(aptc: Path, chosen: list[Case]) -> int:
    """Gives the number of failures."""
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for case, problem in zip(chosen, pool.map(lambda case: _problem(aptc, case), chosen), strict=True):
            if problem:
                failures += 1
                print(f"FAILED {case.source.relative_to(TESTS)} {' '.join(case.flags)}: {problem}", flush=True)
    print(f"{len(chosen) - failures} test programs passed, {failures} failed", flush=True)
    return failures


def _existing(path: Path) -> Path | None:
    return path if path.exists() else None


def _problem(aptc: Path, case: Case) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(TESTS / "programs/data", scratch, dirs_exist_ok=True)
        source = case.source
        if source.parent.name == "forms":
            shutil.copytree(TESTS / "programs/lib", scratch, dirs_exist_ok=True)
            source = Path(shutil.copy(source, scratch))

        def run(target: str) -> "subprocess.CompletedProcess[str]":
            command = [str(aptc), "run", str(source), "--target", target, *case.flags, "--", *case.arguments]
            return subprocess.run(
                command, cwd=scratch, capture_output=True, text=True, timeout=SECONDS_EACH, check=False
            )

        try:
            done, expected = run("ptx"), case.expected.read_text() if case.expected else run("interp").stdout
        except subprocess.TimeoutExpired:
            return f"no end after {SECONDS_EACH} s"
    if done.returncode != case.status or not all(message in done.stderr for message in case.messages):
        return f"status {done.returncode}, and {done.stderr[:300]!r}"
    wanted, got = expected.split("\n"), done.stdout.split("\n")
    for number, lines in enumerate(zip(wanted, got, strict=False), start=1):
        if not _same_line(*lines, case.tolerance):
            return f"line {number} is {lines[1][:150]!r}, not {lines[0][:150]!r}"
    return None if len(wanted) == len(got) else f"{len(got)} lines, not {len(wanted)}"


def _same_line(wanted: str, got: str, tolerance: float) -> bool:
    """With a tolerance, a number may be off by that times max(1, |expected|)."""
    if not tolerance or NUMBER.sub("0", wanted) != NUMBER.sub("0", got):
        return wanted == got
    pairs = zip(*([float(it[0]) for it in NUMBER.finditer(line)] for line in (wanted, got)), strict=True)
    return all(abs(a - b) <= tolerance * max(1, abs(a)) for a, b in pairs)
