"""Times one implementation in a process of its own, under time limits.

The process is a fork, so that inputs of gigabytes are made once and shared.
"""

import math
import multiprocessing
import os
import signal
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

# Calls are repeated until they have taken this long together, and at least twice unless the first is slow.
ENOUGH_SECONDS = 0.4
SLOW_SECONDS = 2.0
MOST_CALLS = 25
# A virtual machine can take seconds to supply memory that has lain idle. A call that suffered so is made again.
USUAL_SYSTEM_SHARE = 0.15


@dataclass(frozen=True)
class Subject:
    """An implementation that is compiled and ready."""

    # Gives fresh arguments, outside of the timing.
    arguments: Callable[[], list[Any]]
    call: Callable[..., Any]
    # Gets the arguments after a call and what it returned, and says what is wrong with them.
    fault: Callable[[list[Any], Any], str | None]


@dataclass(frozen=True)
class Limits:
    # For compiling, and again for checking the result.
    preparation: float
    call: float


@dataclass(frozen=True)
class Timing:
    verdict: Literal["ok", "too slow", "slow to compile", "differs", "fails"]
    # Of the best call, or the limit that was passed.
    seconds: float = math.inf
    # The part of that for which other processes had the core.
    waited: float = 0
    remark: str = ""

    @property
    def is_disturbed(self) -> bool:
        return self.waited > self.seconds / 5


def run_trial(prepare: Callable[[], Subject], limits: Limits) -> Timing:
    return supervise(lambda pipe: time_calls(prepare, pipe), limits)


def time_calls(prepare: Callable[[], Subject], pipe: Connection) -> None:
    """The child's side. It reports each phase, so that the parent knows which limit applies."""
    try:
        subject = prepare()
        calls: list[tuple[float, float]] = []
        system = 0.0
        while not _are_enough([seconds for seconds, _ in calls], system):
            # The last call's arrays are freed here, and not while the clock runs.
            arguments = returned = None
            arguments = subject.arguments()
            pipe.send("call")
            system, waited, start = os.times().system, _seconds_waited(os.getpid()), time.perf_counter()
            returned = subject.call(*arguments)
            calls.append((time.perf_counter() - start, _seconds_waited(os.getpid()) - waited))
            system = os.times().system - system
            pipe.send("preparation")
        assert arguments is not None
        fault = subject.fault(arguments, returned)
        pipe.send(Timing("differs" if fault else "ok", *min(calls), fault or ""))
    except Exception as error:
        lines = "".join(traceback.format_exception_only(error)).split("\n")
        pipe.send(Timing("fails", remark=" ".join(lines[:2]).strip()[:200]))


def supervise(work: Callable[[Connection], None], limits: Limits) -> Timing:
    def in_own_group(pipe: Connection) -> None:
        # So that a compiler which it has started ends with it.
        os.setpgid(0, 0)
        work(pipe)

    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=in_own_group, args=(theirs,))
    child.start()
    theirs.close()
    assert child.pid is not None
    os.setpgid(child.pid, child.pid)
    try:
        return _follow(ours, child.pid, limits)
    except (EOFError, ConnectionError):
        return Timing("fails", remark="its process died")
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.join()
        ours.close()


def _follow(pipe: Connection, child: int, limits: Limits) -> Timing:
    phase = "preparation"
    while True:
        limit = limits.call if phase == "call" else limits.preparation
        # Waiting for a core does not count against the limit. Nor, up to a point, does waiting for memory.
        start, spent = time.perf_counter(), 0.0
        waited_before, system_before = _seconds_waited(child), _system_seconds(child)
        while not pipe.poll(max(limit - spent, 0.05)):
            seconds, waited = time.perf_counter() - start, _seconds_waited(child) - waited_before
            spent = seconds - waited - min(_system_seconds(child) - system_before, 2 * limit)
            if spent >= limit:
                return Timing("too slow" if phase == "call" else "slow to compile", limit, limit * waited / seconds)
        message = pipe.recv()
        if isinstance(message, Timing):
            return message
        phase = message


def _are_enough(times: list[float], system_seconds: float) -> bool:
    if len(times) < 2:
        return sum(times) >= SLOW_SECONDS and system_seconds < USUAL_SYSTEM_SHARE * sum(times)
    # The first call also starts threads and touches new memory.
    return sum(times[1:]) >= ENOUGH_SECONDS or len(times) >= MOST_CALLS


def _seconds_waited(process: int) -> float:
    """For how long the main thread has been ready to run without a core, if the kernel says."""
    try:
        return int(Path(f"/proc/{process}/schedstat").read_text().split()[1]) / 1e9
    except OSError:
        return 0


def _system_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return int(fields[12]) / os.sysconf("SC_CLK_TCK")
