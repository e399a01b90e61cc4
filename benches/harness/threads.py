"""Gives every implementation the same cores and threads."""

import os
import sys

COUNTS = ["APTC_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"]


def restart_with(threads: int) -> None:
    """Starts the script again if need be, as BLAS reads these variables when NumPy is imported."""
    # JAX has no such variable, and counts the cores that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    wanted = {**os.environ, **dict.fromkeys(COUNTS, str(threads))}
    # An older kernel would halve the speed of BLAS.
    wanted.pop("OPENBLAS_CORETYPE", None)
    if wanted != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, wanted)
