"""Compiles the `export` functions of a program, so that Python can call them as it calls their peers."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from harness.process import execute


def build_library(aptc: Path, source: Path, folder: Path) -> float:
    """The seconds that it took. Bounds checks are on, and a library knows no sizes."""
    lines = source.read_text().splitlines()
    flags = [flag for line in lines if line.startswith("// flags:") for flag in line.split()[2:]]
    return execute([aptc, "build", "--lib", source, "-o", folder, *flags]).seconds


def load_module(path: Path) -> ModuleType:
    specification = importlib.util.spec_from_file_location(path.stem, path)
    assert specification is not None and specification.loader is not None
    module = importlib.util.module_from_spec(specification)
    # Numba's cache and DaCe's parser look a function's module up by name.
    sys.modules[path.stem] = module
    specification.loader.exec_module(module)
    return module
