"""Chooses, from the times of earlier runs, which versions of a kernel are worth timing and for how long."""

import math

from harness.trial import Timing

Survey = dict[str, Timing]

# The frameworks of which the fastest is taken. DaCe is only shown beside them.
RIVALS = ("numpy", "numba", "jax")
CONTENDER_MARGIN = 1.5


def best_of(timings: Survey, *frameworks: str) -> str | None:
    """The fastest version with a right result."""
    right = [name for name, it in timings.items() if it.verdict == "ok" and name.startswith(frameworks)]
    return min(right, key=lambda name: timings[name].seconds, default=None)


def best_seconds(timings: Survey, *frameworks: str) -> float:
    best = best_of(timings, *frameworks)
    return timings[best].seconds if best else math.inf


def contenders(survey: Survey) -> list[str]:
    """Fastest first. A version is not held back by the time for which other processes had its core."""
    bound = CONTENDER_MARGIN * best_seconds(survey, *RIVALS)
    near = [
        name
        for name, it in survey.items()
        if name.startswith(RIVALS) and it.verdict == "ok" and it.seconds - it.waited <= bound
    ]
    return sorted(near, key=lambda name: survey[name].seconds - survey[name].waited)


def call_limit(best: float) -> float:
    """Three times the best, and less if that is slow; at least a second, as a first call has extra work."""
    return max(1, min(3 * best, CONTENDER_MARGIN * best + 1.5))
