"""The results as Markdown."""

import re
from pathlib import Path
from statistics import geometric_mean

from harness.comparison import PEER_TITLES, Comparison, peers_measured
from harness.settings import Settings


def markdown(comparisons: list[Comparison], bandwidth: dict[str, float], settings: Settings) -> str:
    paragraphs = [
        _conditions(bandwidth, settings),
        "Beside each peer's time is aptc's speed-up over it. "
        "*Run-time sizes* is aptc's time with sizes from the command line, over its time with literal ones.",
        _times(comparisons),
        _details(comparisons),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _conditions(bandwidth: dict[str, float], settings: Settings) -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    text = (
        f"{model[1] if model else 'Unknown processor'}; target: {settings.target}; threads: {settings.threads}; "
        f"best of {settings.rounds} rounds of {settings.repeats} runs after a warm-up."
    )
    if bandwidth:
        rates = ", ".join(f"{kernel} {rate:.1f}" for kernel, rate in bandwidth.items())
        text += f" Memory bandwidth: {max(bandwidth.values()):.1f} GB/s ({rates})."
    if settings.tiny:
        text += " **The sizes are tiny: this run checks results, and its figures mean nothing.**"
    return text


def _times(comparisons: list[Comparison]) -> str:
    heading = ["Program", "aptc (ms)", "Run-time sizes"]
    rows = [[c.program, f"{c.aptc.seconds * 1e3:.1f}", f"{c.run_time_size_cost():.2f}x"] for c in comparisons]
    means = ["**Geometric mean**", "", f"**{geometric_mean(c.run_time_size_cost() for c in comparisons):.2f}x**"]
    for peer in peers_measured(comparisons):
        heading += [f"{PEER_TITLES[peer]} (ms)", "Speed-up"]
        for row, c in zip(rows, comparisons, strict=True):
            row += [f"{c.peers[peer].seconds * 1e3:.1f}", f"{c.speedup(peer):.2f}x"] if peer in c.peers else ["", ""]
        means += ["", f"**{geometric_mean(c.speedup(peer) for c in comparisons if peer in c.peers):.2f}x**"]
    return markdown_table(heading, [*rows, means])


def _details(comparisons: list[Comparison]) -> str:
    peers = [peer for peer in peers_measured(comparisons) if peer != "numba"]
    heading = ["Program", "Compile time (s)", "Compiler's peak (MB)", "Program's peak (MB)"]
    heading += [f"Fastest {PEER_TITLES[peer]}" for peer in peers]
    rows = [
        [
            c.program,
            f"{c.build.seconds:.2f}" if c.build else "",
            f"{c.build.peak_bytes / 1e6:.0f}" if c.build else "",
            f"{c.aptc.peak_bytes / 1e6:.0f}",
            *(c.peers[peer].label if peer in c.peers else "" for peer in peers),
        ]
        for c in comparisons
    ]
    return markdown_table(heading, rows)


def markdown_table(heading: list[str], rows: list[list[str]]) -> str:
    widths = [max(len(cell) for cell in column) for column in zip(heading, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = []
    for name, *figures in [heading, rule, *rows]:
        cells = [name.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(figures, widths[1:], strict=True))]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def milliseconds(seconds: float) -> str:
    """With at least three digits."""
    return f"{seconds * 1e3:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2 if seconds >= 0.001 else 3}f}"
