"""@mark@. The functions of @file@, which must stay beside this file.

Arrays are NumPy arrays of exactly the declared type and number of dimensions. Other threads run during a call.
"""

import builtins as _builtins
import ctypes as _ctypes
import functools as _functools
import operator as _operator
import os as _os
import typing as _typing

import numpy as _np
from numpy.typing import NDArray as _NDArray

_Cell = _typing.TypeVar("_Cell", bound=_np.generic)

_path = _os.path.join(_os.path.dirname(_os.path.realpath(__file__)), "@file@")
_library = _ctypes.CDLL(_path)
if not hasattr(_library, "@stamp@"):
    raise ImportError(
        f"{_path} is from another build than this module. "
        "If it was built again while Python had it loaded, restart Python."
    )


class Fault(RuntimeError):
    """A call failed. `status` is what the function returns in C."""

    def __init__(self, message: str, status: int = 3) -> None:
        super().__init__(message)
        self.status = status


def _bind(symbol: str, *parameters: _typing.Any, result: _typing.Any = _ctypes.c_int) -> _typing.Any:
    function = getattr(_library, symbol)
    function.argtypes, function.restype = parameters, result
    return function


_last_error = _bind("@last_error@", result=_ctypes.c_char_p)


def _failure(status: int) -> Fault:
    return Fault(_last_error().decode(), status)


@_functools.cache
def _shape_type(rank: int) -> _typing.Any:
    return _ctypes.c_int64 * rank


class _Owner:
    """Receives storage from the library, and frees it when the last view of it has gone."""

    __slots__ = ("__array_interface__", "cells", "place", "shape")
    # The module's names may be gone when the last array goes.
    free = _bind("@free@", _ctypes.c_void_p, result=None)

    def __init__(self, rank: int) -> None:
        self.cells = _ctypes.c_void_p()
        self.place = _ctypes.byref(self.cells)
        self.shape = _shape_type(rank)()

    def __del__(self) -> None:
        self.free(self.cells)

    def array(self, cell: type[_Cell]) -> _NDArray[_Cell]:
        data, shape = (self.cells.value, False), tuple(self.shape[:])
        self.__array_interface__ = {"version": 3, "data": data, "shape": shape, "typestr": _np.dtype(cell).str}
        return _np.asarray(self)

    def text(self) -> str:
        return _ctypes.string_at(self.cells).decode()


def _array(name: str, value: object, cell: type[_Cell], rank: int) -> _NDArray[_Cell]:
    """Copies only an array whose cells are not laid out as the library needs them."""
    if not isinstance(value, _np.ndarray) or hasattr(value, "mask"):
        raise TypeError(f"{name} must be a NumPy array of {_np.dtype(cell)}, not {type(value).__name__}")
    is_native = value.dtype == cell
    if not is_native and value.dtype != _np.dtype(cell).newbyteorder():
        wanted = _np.dtype(cell)
        raise TypeError(f"{name} must have dtype {wanted}, not {value.dtype}; convert it with .astype('{wanted}')")
    if value.ndim != rank:
        raise ValueError(f"{name} must have {rank} dimension{'s' * (rank > 1)}, but its shape is {value.shape}")
    flags = value.flags
    return value if is_native and flags.c_contiguous and flags.aligned else _np.array(value, cell, order="C")


def _changed(name: str, value: _NDArray[_Cell], cell: type[_Cell], rank: int) -> _NDArray[_Cell]:
    """As `_array`, for an `inout` argument."""
    cells = _array(name, value, cell, rank)
    if not value.flags.writeable:
        raise ValueError(f"{name} is changed in place, but it is read-only")
    if cells is not value and value.size and 0 in value.squeeze().strides:
        raise ValueError(f"{name} is changed in place, but its cells share memory")
    return cells


def _write_back(value: _NDArray[_Cell], cells: _NDArray[_Cell]) -> None:
    if cells is not value:
        _np.copyto(value, cells)


def _apart(name: str, value: object, other_name: str, other: object) -> None:
    if isinstance(value, _np.ndarray) and isinstance(other, _np.ndarray) and _np.shares_memory(value, other):
        raise ValueError(f"{name} is changed in place, but it overlaps {other_name}; pass a copy")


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
