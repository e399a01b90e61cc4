"""The inputs of programs/support/inputs.apt, in storage like aptc's."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

CACHE_LINE = 64
STAGGER = 17 * CACHE_LINE
# Long arrays are worked through in pieces that stay in the cache.
PIECE = 1 << 15

_arrays_made = itertools.count()


def zeros(dtype: DTypeLike, *shape: int) -> Array:
    """An aligned array, staggered across cache sets. NumPy itself asks for huge pages."""
    length = math.prod(shape) * np.dtype(dtype).itemsize
    offset = next(_arrays_made) * STAGGER
    storage = np.zeros(offset + length + CACHE_LINE, np.uint8)
    start = offset + -storage.ctypes.data % CACHE_LINE
    return storage[start : start + length].view(dtype).reshape(shape)


def uniform(dtype: DTypeLike, seed: int, low: float, high: float, *shape: int) -> Array:
    values = zeros(dtype, math.prod(shape))
    for first in range(0, len(values), PIECE):
        piece = values[first : first + PIECE]
        bits = np.arange(first, first + len(piece), dtype=np.uint32) + np.uint32(seed * 123456789)
        bits *= np.uint32(2654435761)
        bits ^= bits >> 15
        bits *= np.uint32(2246822519)
        piece[:] = low + (high - low) / 16777216 * (bits >> 8).view(np.int32)
    return values.reshape(shape)
