"""An export as a Python function.

The extension module makes a call itself if no argument needs converting. All others come here.
"""

import functools
import inspect
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as rules
from . import _native
from ._device import Borrowed, borrow


class Operand(NamedTuple):
    """A parameter or a result."""

    name: str
    #: NumPy's name, unless it has a generic type.
    cell: str | None
    generic: int | None
    rank: int
    is_inout: bool

    def dtype(self, generics: list[str]) -> np.dtype[Any]:
        return np.dtype(self.cell or generics[self.generic or 0])

    def annotation(self, generics: list[str]) -> str:
        if self.cell is None:
            generic = generics[self.generic or 0]
            return f"NDArray[{generic}]" if self.rank else generic
        return f"NDArray[np.{self.cell}]" if self.rank else type(np.dtype(self.cell).type().item()).__name__


class Verbatim(str):
    """Text that a prompt or a signature shows without quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Function(_native.Export):
    """An `export` function. Other threads run during a call."""

    def __init__(self, program: _native.Program, number: int) -> None:
        self.__name__, self._heading, documentation, self._generics, parameters, results = self._header()
        self.__qualname__ = f"{program.name}.{self.__name__}"
        self.__doc__ = f"{self._heading}\n\n{documentation}".rstrip()
        self._parameters = [Operand(*described) for described in parameters]
        self._results = [Operand(*described) for described in results]
        self._program = program

    def __repr__(self) -> str:
        return f"<aptc function {self._heading.removeprefix('seq ')}>"

    def __get__(self, instance: object, owner: type | None = None) -> "Function":
        """With this, `help` and `inspect` treat it as a function."""
        return self

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [
            inspect.Parameter(own.name, kind, annotation=Verbatim(own.annotation(self._generics)))
            for own in self._parameters
        ]
        results = ", ".join(own.annotation(self._generics) for own in self._results)
        returned = f"tuple[{results}]" if len(self._results) > 1 else results or "None"
        return inspect.Signature(parameters, return_annotation=Verbatim(returned))

    def explain(self, /, *args: object, **kwargs: object) -> str:
        """Says, line by line, what was fused, tiled and vectorised, and why not.

        With arguments, that is for their types and layouts, and it names any that is copied. Nothing is run.
        """
        if not args and not kwargs:
            return Verbatim(self._explain(None))
        values, generics = self._convert(args, kwargs)
        passed = self._fit(values, generics)
        copied = [
            own.name for own, value, cells in zip(self._parameters, values, passed, strict=True) if cells is not value
        ]
        notes = "".join(f"the argument `{name}` is copied into a dense array\n" for name in copied)
        return Verbatim(notes + self._explain((passed, generics)))

    def _convert_and_call(self, /, *args: object, **kwargs: object) -> object:
        values, generics = self._convert(args, kwargs)
        passed = self._fit(values, generics)
        result = self._run(passed, generics)
        for parameter, value, cells in zip(self._parameters, values, passed, strict=True):
            if parameter.is_inout and isinstance(value, Borrowed):
                value.write_back(cells)
            elif parameter.is_inout:
                rules._write_back(value, cells)
        return result

    def _convert(self, args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[list[Any], list[str]]:
        """Checks the arguments, and copies none. Also gives the generic types."""
        values: list[Any] = list(args)
        if kwargs or len(args) != len(self._parameters):
            try:
                values = list(self.__signature__.bind(*args, **kwargs).args)
            except TypeError as error:
                raise TypeError(f"{self.__name__}(): {error}") from None
        values = [
            self._view(own.name, it) if own.rank else it for own, it in zip(self._parameters, values, strict=True)
        ]
        given = list(zip(self._parameters, values, strict=True))
        generics = [_infer([it for it in given if it[0].generic == number]) for number in range(len(self._generics))]
        values = [_checked(parameter, value, parameter.dtype(generics)) for parameter, value in given]
        for changed, value in given:
            for other, other_value in given if changed.is_inout else ():
                if other.rank and other is not changed:
                    _require_apart(changed.name, value, other.name, other_value)
        return values, generics

    def _view(self, name: str, value: object) -> object:
        if type(value) is np.ndarray:
            return value
        device = self._program.device() if rules._is_on_device(value) else None
        return borrow(name, value, device) if device else rules._host_array(name, value)

    def _fit(self, values: list[Any], generics: list[str]) -> list[Any]:
        """Puts a dense copy in the place of each array that compiled code cannot use where it is."""
        passed = list(values)
        while positions := self._misfits(passed, generics):
            for position in positions:
                value, cell = values[position], self._parameters[position].dtype(generics).type
                assert passed[position] is value, "a dense copy always fits"
                passed[position] = value.dense() if isinstance(value, Borrowed) else rules._dense(value, cell)
                assert passed[position] is not value, "a dense array always fits"
        return passed


def _infer(uses: list[tuple[Operand, Any]]) -> str:
    """An array decides a generic type. Otherwise it is the type that NumPy gives to the scalars together."""
    arrays = [(parameter, value) for parameter, value in uses if parameter.rank]
    for parameter, value in () if arrays else uses:
        if isinstance(value, str):
            return "str"
        rules._complex(parameter.name, bool(value) if isinstance(value, np.bool_) else value)
    dtype = np.dtype(arrays[0][1].dtype) if arrays else np.result_type(*(value for _, value in uses))
    if dtype.kind not in "biufc" or dtype.char in "egG":
        raise TypeError(f"{(arrays or uses)[0][0].name} has dtype {dtype}, which aptc has no type for")
    return dtype.name


def _checked(parameter: Operand, value: Any, dtype: np.dtype[Any]) -> object:
    name = parameter.name
    if parameter.rank:
        rules._require(name, value, dtype.type, parameter.rank)
        if parameter.is_inout:
            is_writable = value.may_be_changed if isinstance(value, Borrowed) else value.flags.writeable
            rules._changeable(name, is_writable, tuple(value.shape), tuple(value.strides))
        return value
    if dtype.kind in "iu":
        return rules._integer(name, value, np.iinfo(dtype).min, np.iinfo(dtype).max)
    if dtype.kind == "U":
        return rules._text(name, value).decode()
    return {"b": rules._truth, "f": rules._real, "c": rules._complex}[dtype.kind](name, value)


def _require_apart(name: str, value: Any, other_name: str, other: Any) -> None:
    if isinstance(value, np.ndarray) and isinstance(other, np.ndarray):
        rules._apart(name, value, other_name, other)
    elif isinstance(value, Borrowed) and isinstance(other, Borrowed) and value.may_overlap(other):
        raise rules._overlap(name, other_name)
