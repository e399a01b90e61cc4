"""Compiles array programs for all cores or an NVIDIA GPU, and calls them on arrays without copying those.

>>> import aptc, numpy as np
>>> m = aptc.compile("m { export seq length(Double[n] x) : Double { return sqrt(sum(x * x)) } }")
>>> m.length(np.array([3.0, 4.0]))
5.0
"""

import os as _os

from . import _native
from ._arguments import Fault
from ._device import DeviceArray, to_device
from ._diagnostics import CompileError, CompileWarning
from ._function import Function
from ._magic import load_ipython_extension, register_in_running_shell
from ._module import Module, Options, compile, load

__all__ = [
    "CompileError",
    "CompileWarning",
    "DeviceArray",
    "Fault",
    "Function",
    "Module",
    "Options",
    "compile",
    "load",
    "load_ipython_extension",
    "to_device",
]
__version__ = _native.VERSION

# Tracebacks and `help` then show the names that users write.
for _class in (CompileError, CompileWarning, DeviceArray, Fault, Function, Module):
    _class.__module__ = __name__
_native.set_package_folder(_os.path.dirname(_os.path.abspath(__file__)))
register_in_running_shell()
del register_in_running_shell
