"""`%%aptc` in IPython and Jupyter."""

import sys
from typing import Any

from ._diagnostics import CompileError
from ._module import open_module


def load_ipython_extension(shell: Any) -> None:
    """Registers `%%aptc`. IPython calls this for `%load_ext aptc`, and importing aptc in a notebook does too."""
    from IPython.core import magic_arguments as arguments

    def aptc(line: str, cell: str) -> None:
        """Compiles the cell as a program, and defines its `export` functions under their names.

        The program itself gets its name too, unless a function has that.
        """
        options: Any = vars(arguments.parse_argstring(aptc, line))
        # The blank line stands for that of `%%aptc`, so that messages count lines as the notebook does.
        module = open_module("<cell>", "\n" + cell, options.pop("target"), options)
        shell.push({module.__name__: module} | {function.__name__: function for function in module})

    for argument in (
        arguments.argument("--no-cache", dest="cache", action="store_false", help="do without the cache on disk"),
        arguments.argument("--arch", help="the processor to compile for, such as x86-64-v3 or sm_90"),
        arguments.argument("--profile", action="store_true", help="print the time of each pattern after each call"),
        arguments.argument("--unchecked", action="store_true", help="leave out the bounds checks"),
        arguments.argument("--strict-fp", action="store_true", help="neither contract nor regroup reals"),
        arguments.argument("--threads", type=int, help="default: APTC_THREADS, OMP_NUM_THREADS, or all cores"),
        arguments.argument("--device", choices=["cuda", "sim"], help="what runs the kernels of --target ptx"),
        arguments.argument("--target", choices=["cpu", "ptx"], default="cpu"),
        arguments.magic_arguments(),
    ):
        argument(aptc)
    shell.register_magic_function(aptc, "cell")
    # IPython then shows the diagnostics without a traceback, which would be of this package alone.
    CompileError._render_traceback_ = lambda error: str(error).splitlines()  # type: ignore[attr-defined]


def register_in_running_shell() -> None:
    shell = sys.modules["IPython"].get_ipython() if hasattr(sys.modules.get("IPython"), "get_ipython") else None
    if shell is not None:
        load_ipython_extension(shell)
