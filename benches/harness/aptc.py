"""Measures a program under aptc, with literal sizes and with sizes taken from the command line."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.measurement import Measurement, read_measurement
from harness.process import Finished, execute
from harness.programs import INTEGER_CONSTANT, SOURCES, Program, Sizes
from harness.settings import Settings


@dataclass(frozen=True)
class AptcResult:
    measurement: Measurement
    # Only the cpu target is built before it is run.
    build: Finished | None


def with_literal_sizes(source: str, sizes: Sizes) -> str:
    return INTEGER_CONSTANT.sub(lambda constant: f"const {constant[1]} = {sizes[constant[1]]}", source)


def with_run_time_sizes(source: str, sizes: Sizes) -> str:
    names = list(sizes)
    return INTEGER_CONSTANT.sub(
        lambda constant: f"var Int {constant[1]} = Cast2Int(arg({names.index(constant[1])}))", source
    )


def measure_literal(program: Program, settings: Settings) -> AptcResult:
    source = with_literal_sizes(program.source(), program.sizes(settings.tiny))
    return _measure("aptc", _stage(program, source, settings), [], settings)


def measure_run_time_sized(program: Program, settings: Settings) -> AptcResult:
    sizes = program.sizes(settings.tiny)
    path = _stage(program, with_run_time_sizes(program.source(), sizes), settings)
    return _measure("aptc with run-time sizes", path, [str(size) for size in sizes.values()], settings)


def _stage(program: Program, source: str, settings: Settings) -> Path:
    """Writes the source, and the files it includes, to the scratch directory."""
    support = shutil.copytree(SOURCES / "support", settings.scratch / "support", dirs_exist_ok=True)
    report = Path(support) / "report.apt"
    report.write_text(with_literal_sizes(report.read_text(), {"REPEATS": settings.repeats}))
    path = settings.scratch / f"{program.name}.apt"
    path.write_text(source)
    return path


def _measure(label: str, source: Path, arguments: list[str], settings: Settings) -> AptcResult:
    command: list[str | Path]
    if settings.target == "cpu":
        executable = source.with_suffix("")
        build = execute([settings.aptc, "build", source, "-o", executable])
        command = [executable, *arguments]
    else:
        build = None
        device = ["--device", settings.device] if settings.device else []
        command = [settings.aptc, "run", source, "--target", settings.target, *device, "--", *arguments]
    finished = execute(command, {"APTC_THREADS": str(settings.threads)})
    return AptcResult(read_measurement(label, finished, settings.repeats), build)
