"""Links a shared library from LLVM's archives that has only what aptc calls, and needs only the C library."""

import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

FUNCTIONS = Path("src/backend/llvm/loading/functions.rs")
CONFIG = "llvm-config-22"
TARGETS = {"x86_64": "X86", "aarch64": "AArch64"}
COMPONENTS = ["native", "nvptx", "passes", "mcjit", "interpreter", "irreader", "bitwriter", "linker"]
# Where Debian's packages have the terms under which LLVM and what is linked with it may be passed on.
LICENCES = ["/usr/share/doc/llvm-22-dev/copyright", "/usr/share/common-licenses/Apache-2.0"]
LICENCES += ["/usr/share/doc/libzstd-dev/copyright", "/usr/share/doc/zlib1g-dev/copyright"]


def link_llvm(folder: Path) -> None:
    if not (shutil.which(CONFIG) and shutil.which("c++") and all(Path(file).is_file() for file in LICENCES)):
        raise SystemExit("error: to build aptc's wheel, first apt-get install llvm-22-dev libzstd-dev zlib1g-dev g++")
    others = tuple(f"LLVMInitialize{target}" for machine, target in TARGETS.items() if machine != platform.machine())
    functions = [name for name in re.findall(r"\bLLVM\w+", FUNCTIONS.read_text()) if not name.startswith(others)]
    archives = subprocess.check_output([CONFIG, "--link-static", "--libfiles", *COMPONENTS], text=True).split()
    folder.mkdir(parents=True)
    with tempfile.NamedTemporaryFile("w") as shown:
        print(f"{{ global: {'; '.join(functions)}; local: *; }};", file=shown, flush=True)
        linker = [f"--version-script={shown.name}", "--gc-sections", "-z,defs", "-Bsymbolic", "--strip-all"]
        linker += [f"--undefined={name}" for name in functions]
        command = ["c++", "-shared", "-static-libstdc++", *(f"-Wl,{option}" for option in linker), *archives]
        subprocess.run([*command, "-l:libzstd.a", "-l:libz.a", "-o", folder / "libLLVM.so"], check=True)
    (folder / "libLLVM.LICENSE").write_text("\n".join(Path(file).read_text() for file in LICENCES))
