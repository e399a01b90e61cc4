"""Plants bugs in a copy of the source, and shows that the random programs find each. See docs/testing.md."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[2]
WORK = REPOSITORY / "target/planted"
BATCH, MOST_SEEDS = 100, 2000


class Bug(NamedTuple):
    target: str
    file: str
    right: str
    # Rust, in which PLANTED says whether this is the bug that is on. One build then serves all.
    wrong: str


BUGS = {
    "fusion ignores a dependence": Bug(
        "interp",
        "src/passes/fuse/mod.rs",
        "|| meet(false)",
        "|| meet(false) && !PLANTED",
    ),
    "a tile's halo is one short": Bug(
        "interp",
        "src/passes/cpu/pipeline.rs",
        "end.clone() + *high",
        "end.clone() + (*high - i64::from(*high > 0 && PLANTED))",
    ),
    "cpu: >> drops the sign": Bug(
        "cpu", "src/backend/llvm/emit/arithmetic.rs", "Shr if ty.is_signed()", "Shr if ty.is_signed() && !PLANTED"
    ),
    "ptx: a warp's scan skips a lane": Bug(
        "ptx",
        "src/backend/llvm/gpu/collective.rs",
        "Int::UGE, self.rank(1, WARP), distance",
        "if PLANTED { Int::UGT } else { Int::UGE }, self.rank(1, WARP), distance",
    ),
    "inet: the halves of a stencil share a cell too few": Bug(
        "inet",
        "src/backend/inet/sharing.rs",
        "self.span - self.factor.abs()",
        "self.span - self.factor.abs() - i64::from(PLANTED)",
    ),
    "mcc: >= is >": Bug(
        "mcc",
        "src/backend/sleptsov/arithmetic/compare.rs",
        "Ge => [no, yes, yes]",
        "Ge => [no, if PLANTED { no } else { yes }, yes]",
    ),
}


def plant(source: Path) -> None:
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns("target", ".git", "node_modules"))
    for name, bug in BUGS.items():
        text = (source / bug.file).read_text()
        if text.count(bug.right) != 1:
            sys.exit(f"{bug.file} no longer has `{bug.right}` once; choose another place for the bug")
        is_on = f'std::env::var("APTC_PLANTED").is_ok_and(|it| it == "{name}")'
        (source / bug.file).write_text(text.replace(bug.right, bug.wrong.replace("PLANTED", is_on)))


def failing_seeds(name: str, target: str, first: int) -> list[int]:
    settings = {
        "APTC_BINARY": str(WORK / "debug/aptc"),
        "APTC_PLANTED": name,
        "APTC_TARGETS": target,
        "APTC_SEEDS": f"{first}..{first + BATCH}",
        "APTC_NO_SHRINK": "1",
    }
    command = ["cargo", "test", "--workspace", "--test", "random", "all_targets_agree"]
    done = subprocess.run(command, cwd=REPOSITORY, env=os.environ | settings, capture_output=True, text=True)
    return sorted({int(seed) for seed in re.findall(r"random-(\d+)\.apt: ", done.stdout)})


def main() -> None:
    plant(WORK / "source")
    subprocess.run(["cargo", "build", "--target-dir", WORK], cwd=WORK / "source", check=True)
    if failing_seeds("no bug", "interp,cpu,ptx,inet,mcc", 0):
        sys.exit("programs fail with no bug on")
    for name, bug in BUGS.items():
        batches = (failing_seeds(name, bug.target, first) for first in range(0, MOST_SEEDS, BATCH))
        seeds = next(filter(None, batches), None)
        if seeds is None:
            sys.exit(f"{name}: not found by {MOST_SEEDS} programs")
        print(f"{name}: found by program {seeds[0] + 1}", flush=True)


if __name__ == "__main__":
    main()
