"""From source to functions."""

import os
import warnings
from collections.abc import Iterator
from typing import Literal, TypedDict, Unpack

from . import _native
from ._diagnostics import CompileWarning
from ._function import Function


class Options(TypedDict, total=False):
    """The keyword arguments of `compile` and `load`. Most are flags of the command, too."""

    #: What runs the kernels of the target "ptx". By default APTC_DEVICE, or "cuda".
    device: Literal["cuda", "sim"] | None
    #: By default APTC_THREADS, OMP_NUM_THREADS, or one for each core.
    threads: int | None
    optimise: bool
    #: Neither contract nor regroup reals, so that all targets agree to the bit.
    strict_fp: bool
    #: Leave out the bounds checks.
    unchecked: bool
    #: Print the time of each pattern and loop after each call.
    profile: bool
    #: The processor to compile for, such as "x86-64-v3" or "sm_90".
    arch: str | None
    #: Whether code is looked for in the cache on disk, and kept there.
    cache: bool


class Module:
    """A compiled program. Its `export` functions are its attributes, and iterating over it gives them."""

    def __init__(self, program: _native.Program) -> None:
        self._functions = [Function(program, number) for number in range(program.export_count)]
        self.__name__ = program.name
        self.__doc__ = "\n\n".join(str(function.__doc__) for function in self)
        vars(self).update((function.__name__, function) for function in self)

    def __iter__(self) -> Iterator[Function]:
        return iter(self._functions)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(f"{self!r} has no `{name}`; write `export` before each `seq` function that Python calls")

    def __repr__(self) -> str:
        return f"<aptc module {self.__name__} with {', '.join(function.__name__ for function in self) or 'no exports'}>"


def open_module(path: str | os.PathLike[str], text: str | None, target: str, options: Options) -> Module:
    """Its warnings name the caller's caller."""
    program = _native.Program(path, text, target=target, **options)
    if program.warnings:
        warnings.warn("\n" + program.warnings.rstrip(), CompileWarning, stacklevel=3)
    return Module(program)


def compile(
    source: str,
    target: Literal["cpu", "ptx"] = "cpu",
    *,
    filename: str | os.PathLike[str] = "<string>",
    **options: Unpack[Options],
) -> Module:
    """Compiles the text of a program, or raises `CompileError`.

    Messages name `filename`, which need not exist, and includes are read beside it.
    """
    if not isinstance(source, str):
        raise TypeError(f"source must be a str, not {type(source).__name__}; aptc.load takes a path")
    return open_module(filename, source, target, options)


def load(path: str | os.PathLike[str], target: Literal["cpu", "ptx"] = "cpu", **options: Unpack[Options]) -> Module:
    """Compiles a file as it is now, or raises `CompileError`. After an edit, load it again."""
    return open_module(path, None, target, options)
