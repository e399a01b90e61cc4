"""The peers of the programs in benches/everyday, each timed in a process of its own."""

import os
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.digest import Digest, digest
from harness.trial import Limits, Subject, Timing, run_trial
from peers.everyday_inputs import SIZES

LIMITS = Limits(preparation=120, call=30)
DEVITO_BLOCKS = [8, 16, 32]

# What precedes each call, outside of the timing, and the call.
Ready = tuple[Callable[[], None], Callable[[], Any]]


@dataclass(frozen=True)
class Measured:
    label: str
    timing: Timing
    # None if there is no time.
    result: Digest | None


def package_of(name: str) -> str:
    return "devito" if name == "seismic" else "jax" if name in SIZES else "numba"


def time_peers(name: str, arguments: list[Any], cache: Path) -> list[Measured]:
    """One for each way in which the peer is written."""
    ways: dict[str, Callable[[], Ready]]
    if name == "seismic":
        ways = {f"Devito, blocks of {it}": partial(_devito, it) for it in DEVITO_BLOCKS}
    elif name == "window":
        ways = {f"JAX, by {it}": partial(_jax, f"window_by_{it}", SIZES[name]) for it in ("slices", "convolution")}
    elif name in SIZES:
        ways = {"JAX": partial(_jax, name, SIZES[name])}
    else:
        ways = {"Numba": partial(_numba, name, arguments, cache)}
    return [time_call(label, prepare, name in SIZES) for label, prepare in ways.items()]


def time_call(label: str, prepare: Callable[[], Ready], is_summed: bool = False) -> Measured:
    """If `is_summed`, the result is the sum of the squares, which is what a program with a `main` prints."""
    with tempfile.TemporaryFile() as file:

        def keep(_: list[Any], returned: ArrayLike) -> None:
            pickle.dump(digest(np.sum(np.asarray(returned, np.float64) ** 2) if is_summed else returned), file)
            file.flush()

        def subject() -> Subject:
            reset, call = prepare()

            def no_arguments() -> list[Any]:
                reset()
                return []

            return Subject(no_arguments, call, keep)

        timing = run_trial(subject, LIMITS)
        file.seek(0)
        return Measured(label, timing, pickle.load(file) if timing.verdict == "ok" else None)


def _numba(name: str, arguments: list[Any], cache: Path) -> Ready:
    os.environ["NUMBA_CACHE_DIR"] = str(cache / "numba")
    import numba

    numba.njit = partial(numba.njit, cache=True)
    from peers import everyday_numba

    call = partial(getattr(everyday_numba, name), *arguments)
    call()
    return lambda: None, call


def _jax(name: str, sizes: list[int]) -> Ready:
    from peers import everyday_jax

    return lambda: None, getattr(everyday_jax, name)(*sizes)


def _devito(block: int) -> Ready:
    from peers import everyday_devito

    n, steps = SIZES["seismic"]
    return everyday_devito.seismic(n, steps, block)
