"""Runs one program in every implementation, and checks that they agree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from harness import aptc, openmp, python_peers
from harness.measurement import Measurement
from harness.process import Finished, note
from harness.programs import Program
from harness.settings import Settings

PEER_TITLES = {"c": "OpenMP", "numba": "Numba", "halide": "Halide", "blas": "BLAS"}

# Gives a measurement for each variant of a peer, and none for a program that the peer does not have.
Peer = Callable[[Program, Settings], list[Measurement]]

PYTHON_PEERS: dict[str, tuple[Peer, list[str]]] = {
    "numba": (python_peers.measure_numba, ["numpy", "numba"]),
    "halide": (python_peers.measure_halide, ["numpy", "halide"]),
    "blas": (python_peers.measure_blas, ["numpy", "threadpoolctl"]),
}


@dataclass(frozen=True)
class Comparison:
    program: str
    aptc: Measurement
    run_time_sized: Measurement
    build: Finished | None
    # The fastest variant of each peer.
    peers: dict[str, Measurement]

    def speedup(self, peer: str) -> float:
        return self.peers[peer].seconds / self.aptc.seconds

    def run_time_size_cost(self) -> float:
        return self.run_time_sized.seconds / self.aptc.seconds


def available_peers(wanted: list[str], compilers: list[openmp.Compiler]) -> dict[str, Peer]:
    peers: dict[str, Peer] = {}
    if "c" in wanted and compilers:
        peers["c"] = partial(openmp.measure, compilers)
    for name, (peer, modules) in PYTHON_PEERS.items():
        if name not in wanted:
            continue
        if missing := [module for module in modules if find_spec(module) is None]:
            note(f"skipping {name}: no module {' or '.join(missing)}; see benches/requirements.txt")
        else:
            peers[name] = peer
    return peers


def compare(program: Program, peers: dict[str, Peer], settings: Settings) -> Comparison:
    """The implementations take turns for several rounds, since a shared machine has slow and fast spells."""
    rounds = [one_round(program, peers, settings) for _ in range(settings.rounds)]
    return Comparison(
        program.name,
        fastest_of(each.aptc for each in rounds),
        fastest_of(each.run_time_sized for each in rounds),
        rounds[0].build,
        {peer: fastest_of(each.peers[peer] for each in rounds if peer in each.peers) for peer in rounds[0].peers},
    )


def fastest_of(measurements: Iterable[Measurement]) -> Measurement:
    return min(measurements, key=lambda measurement: measurement.seconds)


def one_round(program: Program, peers: dict[str, Peer], settings: Settings) -> Comparison:
    literal = aptc.measure_literal(program, settings)

    def checked(measurement: Measurement) -> Measurement:
        measurement.check_against(literal.measurement.runs[0], program.tolerance)
        note(f"  {measurement.seconds * 1e3:9.2f} ms  {measurement.label}")
        return measurement

    checked(literal.measurement)
    run_time_sized = checked(aptc.measure_run_time_sized(program, settings).measurement)
    fastest = {}
    for name, peer in peers.items():
        if variants := [checked(variant) for variant in peer(program, settings)]:
            fastest[name] = fastest_of(variants)
    return Comparison(program.name, literal.measurement, run_time_sized, literal.build, fastest)


def peers_measured(comparisons: list[Comparison]) -> list[str]:
    return [peer for peer in PEER_TITLES if any(peer in comparison.peers for comparison in comparisons)]
