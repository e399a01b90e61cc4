"""The build backend that pip calls. It is maturin's, after adding the `aptc` command and LLVM to the wheel's files."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin

from small_llvm import link_llvm

# pyproject.toml names this folder to maturin.
DATA = Path("target/wheel-data")

Settings = Mapping[str, Any] | None


def clear_data() -> None:
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir(parents=True)


def build_command(profile: str) -> Path:
    """It is built beside the extension module, so that the two share one compilation of the compiler."""
    packages = ["--package", "aptc", "--package", "aptc-python", "--bin", "aptc"]
    cargo = ["cargo", "build", "--locked", "--profile", profile, "--message-format=json-render-diagnostics", *packages]
    messages = map(json.loads, subprocess.run(cargo, check=True, stdout=subprocess.PIPE).stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    """`--config-settings profile=dev` gives a slower compiler, in less time."""
    profile = (config_settings or {}).get("profile", "release")
    if not shutil.which("cargo"):
        raise SystemExit("error: building aptc from source needs Rust 1.88 or later")
    clear_data()
    link_llvm(DATA / "platlib/aptc")
    (DATA / "scripts").mkdir()
    subprocess.run(["strip", build_command(profile), "-o", DATA / "scripts/aptc"], check=True)
    # maturin looks only at the extension module, but LLVM and the command may need all of this machine's C library.
    tag = "manylinux_" + platform.libc_ver()[1].replace(".", "_")
    os.environ["MATURIN_PEP517_ARGS"] = f"--profile {profile} --compatibility {tag} --auditwheel skip"
    name: str = maturin.build_wheel(wheel_directory, None, metadata_directory)
    return name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    clear_data()
    name: str = maturin.build_sdist(sdist_directory, None)
    return name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings = None) -> str:
    clear_data()
    name: str = maturin.prepare_metadata_for_build_wheel(metadata_directory, None)
    return name
