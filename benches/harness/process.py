"""Runs a command, and measures its time and memory."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.programs import BENCHES


class BenchmarkError(Exception):
    """An implementation did not build, did not run, or gave another result."""


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_bytes: int


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def execute(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None, time_limit: float = 300
) -> Finished:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            words, stdout=output, stderr=errors, cwd=BENCHES, env={**os.environ, **(environment or {})}
        )
        watchdog = threading.Timer(time_limit, child.kill)
        watchdog.start()
        try:
            # Unlike Popen.wait, this gives the resources of that one child.
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            watchdog.cancel()
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            cause = f"ran past {time_limit} s" if seconds >= time_limit else f"ended with status {child.returncode}"
            raise BenchmarkError(f"`{shlex.join(words)}` {cause}\n{errors.read()}".rstrip())
        output.seek(0)
        return Finished(output.read(), seconds, usage.ru_maxrss * 1024)
