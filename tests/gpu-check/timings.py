"""Times each workload under several plans of aptc and under its peers, and prints a row as soon as all have run."""

import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field
from pathlib import Path

from race import Finish, Limits, Race, cause
from workloads import COPY, COPY_CELLS, Workload

from peers.gpu_peer import TIMED_RUNS, Request

APTC_LIMITS = Limits(preparation=40, timing=5)
PEER_LIMITS = Limits(preparation=40, timing=1.5)
SIMULATOR_LIMITS = Limits(preparation=300, timing=60)
# For a phrase of `aptc explain`, the plans that bear on such a kernel. The first few that apply are tried.
PLANS = {
    "like a matrix product, in": ["product-tile=64", "product-unroll=8", "product-unroll=2"],
    "steps of its loop in each launch": ["time-steps=1", "time-steps=4"],
    "keeping a column": ["stencil-depth=4", "stencil-depth=16"],
    "one cooperative kernel": ["small-cells=1"],
    "": ["points=4", "blocks=4096", "points=16", "access-bytes=4"],
}
PLANS_TRIED = 3
REPORT = re.compile(r"nanoseconds (\d+) checksum (\S+) norm (\S+)")

Summary = tuple[float, float]


@dataclass(frozen=True)
class Result:
    nanoseconds: int | None
    # The checksum and the norm of each output.
    outputs: list[Summary]
    finish: Finish


@dataclass
class Row:
    workload: Workload
    # The default plan is "".
    plans: dict[str, Result] = field(default_factory=dict)
    peers: dict[str, Result] = field(default_factory=dict)
    problem: str | None = None


def _result(finish: Finish, runs: int) -> Result:
    """The best run after the warm-up. Each of the `runs` has printed a line for each output."""
    lines = REPORT.findall(finish.output)
    outputs = len(lines) // max(runs, 1)
    times = [int(line[0]) for line in lines[outputs : outputs * (1 + TIMED_RUNS)]]
    return Result(min(times, default=None), [(float(it[1]), float(it[2])) for it in lines[:outputs]], finish)


def agrees(workload: Workload, own: list[Summary], other: list[Summary]) -> bool:
    """A peer may give its outputs in another order, leave out some, or add some."""

    def is_close(a: Summary, b: Summary) -> bool:
        distances = [abs(x - y) for x, y in zip(a, b, strict=True)][not workload.prints_checksums :]
        return all(distance <= workload.tolerance * a[1] for distance in distances) or str(a) == str(b)

    matched = sum(any(is_close(a, b) for b in other) for a in own)
    return math.isinf(workload.tolerance) or matched >= max(1, min(len(own), len(other)))


class Timings:
    def __init__(self, aptc: Path, scratch: Path, frameworks: list[str], is_simulated: bool, deadline: float) -> None:
        self.aptc, self.scratch, self.frameworks, self.is_simulated = aptc, scratch, frameworks, is_simulated
        self.race = Race(deadline)
        self.cores = len(os.sched_getaffinity(0))
        self.contestants = ThreadPoolExecutor(self.cores)
        self.copy_rate = math.nan
        self.failures = 0
        self.speedups: dict[str, list[float]] = defaultdict(list)
        self.plan_speedups: dict[str, list[float]] = defaultdict(list)

    def run(self, workloads: list[Workload]) -> int:
        """Gives the number of failures."""
        print(f"{'':34}{'ms':>10}{'of copy':>9}{'speed-up':>10}  ms of the peers | speed-ups of other plans")
        with ThreadPoolExecutor(max(2, self.cores // 3)) as rows:
            try:
                self.show(self.row(COPY))
                for row in as_completed([rows.submit(self.row, workload) for workload in workloads]):
                    self.show(row.result())
            finally:
                self.race.abandon()
        for suite, ratios in self.speedups.items():
            mean = statistics.geometric_mean(ratios)
            print(f"{suite}: geometric mean of {len(ratios)} speed-ups {mean:.2f}x, the least {min(ratios):.2f}x")
        for plan, ratios in sorted(self.plan_speedups.items()):
            mean = statistics.geometric_mean(ratios)
            print(
                f"--gpu-plan {plan}: {mean:.2f}x the default on {len(ratios)}, {min(ratios):.2f} to {max(ratios):.2f}"
            )
        return self.failures

    def row(self, workload: Workload) -> Row:
        if time.monotonic() > self.race.deadline:
            return Row(workload)
        folder = self.scratch / f"{workload.suite}-{workload.name}"
        folder.mkdir()
        try:
            script = str(Path(__file__).with_name("workloads.py"))
            tiny = ["tiny"] * self.is_simulated
            self._prepare([sys.executable, script, workload.suite, workload.name, str(folder), *tiny], folder)
            explanation = self._prepare([str(self.aptc), "explain", f"{folder}/main.apt", "--target", "ptx"], folder)
            plans = [plan for phrase, own in PLANS.items() if phrase in explanation for plan in own][:PLANS_TRIED]
            plans, peers = ([], []) if workload == COPY else (plans, workload.peers(self.frameworks))
            own = {it: self.contestants.submit(self._time_plan, workload, folder, it) for it in ["", *plans]}
            others = {it: self.contestants.submit(self._time_peer, workload, folder, it) for it in peers}
            return Row(
                workload, {k: it.result() for k, it in own.items()}, {k: it.result() for k, it in others.items()}
            )
        except subprocess.TimeoutExpired:
            return Row(workload)
        except ChildProcessError as error:
            return Row(workload, problem=str(error))
        finally:
            shutil.rmtree(folder)

    def _prepare(self, command: list[str], folder: Path) -> str:
        output, errors = folder / "output", folder / "errors"
        with self.race.started(command, {}, output, errors) as child:
            if child.wait(max(0, self.race.deadline - time.monotonic())) != 0:
                raise ChildProcessError(cause(errors.read_text()))
        return output.read_text()

    def _time_plan(self, workload: Workload, folder: Path, plan: str) -> Result:
        # The optimiser would remove the copies.
        flags = ["-O0"] if workload == COPY else ["--gpu-plan", plan] if plan else []
        command = [str(self.aptc), "run", f"{folder}/main.apt", "--target", "ptx", *flags, "--"]
        command += [str(folder)] * (folder / "a0.npy").exists()
        limits = SIMULATOR_LIMITS if self.is_simulated else APTC_LIMITS
        return _result(self.race.run(lambda gates: command + gates, {}, limits), TIMED_RUNS + 2)

    def _time_peer(self, workload: Workload, folder: Path, peer: str) -> Result:
        def command(gates: list[str]) -> list[str]:
            device = "cpu" if self.is_simulated else "cuda"
            request = Request(workload.suite, workload.name, peer, device, f"{folder}/inputs.pickle", gates)
            return [sys.executable, "-m", "peers.gpu_peer", json.dumps(asdict(request))]

        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        finish = self.race.run(command, environment, SIMULATOR_LIMITS if self.is_simulated else PEER_LIMITS)
        return _result(finish, len(set(re.findall(r"^run \d+", finish.output, re.MULTILINE))))

    def show(self, row: Row) -> None:
        workload, own = row.workload, row.plans.get("")
        title = f"{workload.suite}/{workload.name}"
        if own is None or own.nanoseconds is None:
            problem = row.problem or (own.finish.problem if own and not own.finish.is_late else None)
            self.failures += problem is not None
            print(f"{title:34}{f'FAILED: {problem}' if problem else 'out of time'}", flush=True)
            return
        if workload == COPY:
            self.copy_rate = 16 * COPY_CELLS / own.nanoseconds
            rate = "" if self.is_simulated else f"  {self.copy_rate:.0f} GB/s"
            print(f"{title:34}{own.nanoseconds / 1e6:10.3f}{rate}", flush=True)
            return

        def times(results: dict[str, Result]) -> dict[str, int]:
            timed = {label: (it.nanoseconds, it.outputs) for label, it in results.items() if label and it.nanoseconds}
            return {
                label: ns for label, (ns, outputs) in timed.items() if ns and agrees(workload, own.outputs, outputs)
            }

        peers, plans = times(row.peers), times(row.plans)
        words = [f"{it} {peers[it] / 1e6:.3g}" if it in peers else _excuse(it, row.peers[it]) for it in row.peers]
        words.append("|")
        for plan, result in list(row.plans.items())[1:]:
            words.append(f"{plan} {own.nanoseconds / plans[plan]:.2f}" if plan in plans else _excuse(plan, result))
            self.failures += plan not in plans and not result.finish.is_late
        for plan, nanoseconds in plans.items():
            self.plan_speedups[plan].append(own.nanoseconds / nanoseconds)
        # One peer that agrees clears aptc, as the others then differ from that peer too.
        self.failures += not peers and any(it.nanoseconds for it in row.peers.values())
        speedup = "unchecked"
        if peers:
            ratio = min(peers.values()) / own.nanoseconds
            speedup = f"{ratio:.2f}x"
            for group in (workload.suite, "all"):
                self.speedups[group].append(ratio)
        sizes = [int(n) for it in row.peers.values() for n in re.findall(r"^bytes (\d+)", it.finish.output)]
        share = f"{min(sizes) / own.nanoseconds / self.copy_rate:.0%}" if sizes and not self.is_simulated else "-"
        print(f"{title:34}{own.nanoseconds / 1e6:10.3f}{share:>9}{speedup:>10}  {'  '.join(words)}", flush=True)
        for label, result in (row.peers | row.plans).items():
            if result.finish.problem and not result.finish.is_late:
                print(f"    {label}: {result.finish.problem}", flush=True)


def _excuse(label: str, result: Result) -> str:
    return f"{label} {'DIFFERS' if result.nanoseconds else 'too slow' if result.finish.is_late else 'FAILED'}"
