"""Lets many processes prepare side by side, and gives each the machine to itself while it is timed.

A contestant warms up, reads a first named pipe, makes its timed runs, and reads a second. Such a gate holds it for as
long as this process keeps the pipe's other end open.
"""

import errno
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.005
# For the device to finish what the stopped processes have queued.
DRAIN_SECONDS = 0.02
EXIT_SECONDS = 10
ERROR = re.compile(r"[\w.]*(error|Error|Exception|Failed|Unsupported)\b")


@dataclass(frozen=True)
class Limits:
    preparation: float
    timing: float


@dataclass(frozen=True)
class Finish:
    output: str
    # Why the process did not reach its end.
    problem: str | None = None
    is_late: bool = False


class Race:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self._track = threading.Lock()
        self._groups: set[int] = set()
        self._stopped_seconds = 0.0

    def run(self, command: Callable[[list[str]], list[str]], environment: Mapping[str, str], limits: Limits) -> Finish:
        """`command` is given the paths of the two gates."""
        with tempfile.TemporaryDirectory() as folder:
            gates = [f"{folder}/{name}.txt" for name in ("start", "finish")]
            for gate in gates:
                os.mkfifo(gate)
            output, errors = Path(folder, "output"), Path(folder, "errors")
            with self.started(command(gates), environment, output, errors) as child:
                is_finished = self._pass(child, gates, limits)
                status = child.poll()
            if is_finished and status == 0:
                return Finish(output.read_text())
            if status is None:
                return Finish(output.read_text(), "out of time", is_late=True)
            return Finish(output.read_text(), f"status {status}: {cause(errors.read_text(errors='replace'))}")

    @contextmanager
    def started(
        self, command: list[str], environment: Mapping[str, str], output: Path, errors: Path
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """The process and its children stop while another is timed, and are killed in the end."""
        with self._track, output.open("w") as stdout, errors.open("w") as stderr:
            child = subprocess.Popen(
                command, stdout=stdout, stderr=stderr, env={**os.environ, **environment}, start_new_session=True
            )
            self._groups.add(child.pid)
        try:
            yield child
        finally:
            self._groups.discard(child.pid)
            _signal({child.pid}, signal.SIGKILL)
            child.wait()

    def abandon(self) -> None:
        self.deadline = 0
        _signal(set(self._groups), signal.SIGKILL)

    def _pass(self, child: "subprocess.Popen[bytes]", gates: list[str], limits: Limits) -> bool:
        start = self._arrival(child, gates[0], limits.preparation)
        if start is None:
            return False
        with self._alone(child):
            _open(start)
            finish = self._arrival(child, gates[1], limits.timing)
            if finish is None:
                return False
        _open(finish)
        limit = self._running_seconds() + EXIT_SECONDS
        while child.poll() is None and self._running_seconds() < limit:
            time.sleep(POLL_SECONDS)
        return True

    @contextmanager
    def _alone(self, child: "subprocess.Popen[bytes]") -> Iterator[None]:
        with self._track:
            others, before = self._groups - {child.pid}, time.monotonic()
            _signal(others, signal.SIGSTOP)
            time.sleep(DRAIN_SECONDS)
            try:
                yield
            finally:
                self._stopped_seconds += time.monotonic() - before
                _signal(others, signal.SIGCONT)

    def _running_seconds(self) -> float:
        return time.monotonic() - self._stopped_seconds

    def _arrival(self, child: "subprocess.Popen[bytes]", gate: str, seconds: float) -> int | None:
        """The writing end of the gate, once the child reads it."""
        limit = self._running_seconds() + seconds
        while child.poll() is None and self._running_seconds() < limit and time.monotonic() < self.deadline:
            try:
                return os.open(gate, os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
            time.sleep(POLL_SECONDS)
        return None


def cause(errors: str) -> str:
    """The last line that names an error."""
    lines = errors.strip().splitlines() or [""]
    return next((line for line in reversed(lines) if ERROR.match(line)), lines[-1])[:200]


def _open(gate: int) -> None:
    with suppress(BrokenPipeError):
        os.write(gate, b"1\n")
    os.close(gate)


def _signal(groups: set[int], number: signal.Signals) -> None:
    for group in groups:
        with suppress(ProcessLookupError):
            os.killpg(group, number)
