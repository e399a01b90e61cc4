# The rules for arguments. `aptc build --lib` copies this file into each module that it writes, where it stands beside
# the exports. So it needs only NumPy, and keeps to names that no export can have.

import builtins as _builtins
import operator as _operator
import os as _os
import typing as _typing

import numpy as _np
from numpy.typing import NDArray as _NDArray

_Cell = _typing.TypeVar("_Cell", bound=_np.generic)

# DLPack's numbers for the kinds of memory that only the host reads as its own: plain, and pinned by CUDA.
_HOST_MEMORY = (1, 3)


class Fault(RuntimeError):
    """A call failed. `status` is what the function returns in C."""

    def __init__(self, message: str, status: int = 3) -> None:
        super().__init__(message)
        self.status = status


def _is_on_device(value: _typing.Any) -> bool:
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] not in _HOST_MEMORY


def _host_array(name: str, value: _typing.Any) -> _NDArray[_typing.Any]:
    """The same cells as a NumPy array, by the buffer protocol or DLPack."""
    if isinstance(value, _np.ndarray) and not hasattr(value, "mask"):
        return _np.asarray(value)
    if not isinstance(value, (_np.ndarray, _np.generic)):
        if _is_on_device(value):
            raise TypeError(f"{name} is on a device; only a function from aptc.compile(..., target='ptx') takes that")
        if hasattr(value, "__dlpack__"):
            return _np.from_dlpack(value)
        try:
            return _np.asarray(_builtins.memoryview(value))
        except TypeError:
            pass
    raise TypeError(f"{name} must be a NumPy array, a buffer or a DLPack tensor, not {type(value).__name__}")


def _require(name: str, value: _typing.Any, cell: type[_np.generic], rank: int) -> None:
    if value.dtype != cell and value.dtype != _np.dtype(cell).newbyteorder():
        wanted = _np.dtype(cell)
        raise TypeError(f"{name} must have dtype {wanted}, not {value.dtype}; convert it with .astype('{wanted}')")
    if value.ndim != rank:
        raise ValueError(f"{name} must have {rank} dimension{'s' * (rank > 1)}, but its shape is {value.shape}")


def _array(name: str, value: object, cell: type[_Cell], rank: int) -> _NDArray[_Cell]:
    array = value if type(value) is _np.ndarray else _host_array(name, value)
    _require(name, array, cell, rank)
    return array


def _changeable(name: str, is_writable: bool, shape: tuple[int, ...], strides: tuple[int, ...]) -> None:
    if not is_writable:
        raise ValueError(f"{name} is changed in place, but it is read-only")
    if 0 in strides and 0 not in shape:
        for extent, stride in _builtins.zip(shape, strides, strict=True):
            if extent > 1 and stride == 0:
                raise ValueError(f"{name} is changed in place, but its cells share memory")


def _overlap(name: str, other_name: str) -> ValueError:
    return ValueError(f"{name} is changed in place, but it overlaps {other_name}; pass a copy")


def _apart(name: str, value: _NDArray[_typing.Any], other_name: str, other: _NDArray[_typing.Any]) -> None:
    if _np.shares_memory(value, other):
        raise _overlap(name, other_name)


def _dense(value: _NDArray[_Cell], cell: type[_Cell]) -> _NDArray[_Cell]:
    """Copies only an array that is not contiguous, aligned and in the machine's byte order."""
    flags = value.flags
    return value if flags.c_contiguous and flags.aligned and value.dtype == cell else _np.array(value, cell, order="C")


def _write_back(value: _NDArray[_Cell], cells: _NDArray[_Cell]) -> None:
    if cells is not value:
        _np.copyto(value, cells)


def _integer(name: str, value: int, least: int, greatest: int) -> int:
    try:
        number = _operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not least <= number <= greatest:
        raise OverflowError(f"{name} must be from {least} to {greatest}, not {number}")
    return number


def _real(name: str, value: object) -> float:
    if not isinstance(value, (float, int, _np.floating, _np.integer)):
        raise TypeError(f"{name} must be a real number, not {type(value).__name__}")
    return float(value)


def _complex(name: str, value: object) -> _builtins.complex:
    if not isinstance(value, (_builtins.complex, float, int, _np.number)):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return _builtins.complex(value)


def _truth(name: str, value: object) -> bool:
    if not isinstance(value, (bool, _np.bool_)):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return bool(value)


def _text(name: str, value: object) -> bytes:
    text = _os.fspath(value) if isinstance(value, _os.PathLike) else value
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a str or a path, not {type(value).__name__}")
    if "\0" in text:
        raise ValueError(f"{name} must not hold a NUL")
    return text.encode()
