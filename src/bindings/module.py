"""@mark@. The functions of @file@, which must stay beside this file.

Arrays have exactly the declared type and number of dimensions. Other threads run during a call.
"""

import ctypes as _ctypes
import functools as _functools

from aptc._arguments import Fault, _Cell, _NDArray, _np, _os, _typing

_path = _os.path.join(_os.path.dirname(_os.path.realpath(__file__)), "@file@")
_library = _ctypes.CDLL(_path)
if not hasattr(_library, "@stamp@"):
    raise ImportError(
        f"{_path} is from another build than this module. "
        "If it was built again while Python had it loaded, restart Python."
    )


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
