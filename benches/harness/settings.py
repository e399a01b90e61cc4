"""What all the measurements of one benchmark run have in common."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    aptc: Path
    target: str
    device: str | None
    threads: int
    repeats: int
    rounds: int
    tiny: bool
    scratch: Path
