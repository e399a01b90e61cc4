"""The speed-ups as an SVG bar chart."""

from pathlib import Path

from harness.comparison import PEER_TITLES, Comparison, peers_measured

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"c": "#0072b2", "numba": "#e69f00", "halide": "#009e73", "blas": "#cc79a7"}


def write_chart(comparisons: list[Comparison], path: Path) -> None:
    # Imported late: matplotlib is optional, and the peak memory of a child starts from that of the harness.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.5 * len(comparisons)), layout="constrained")
    axes = figure.subplots()
    thickness = 0.8 / max(1, *(len(comparison.peers) for comparison in comparisons))
    for peer in peers_measured(comparisons):
        bars = [
            (row + (list(c.peers).index(peer) - (len(c.peers) - 1) / 2) * thickness, c.speedup(peer))
            for row, c in enumerate(comparisons)
            if peer in c.peers
        ]
        # Bars grow from 1, so that a loss points the other way.
        drawn = axes.barh(
            [position for position, _ in bars],
            [speedup - 1 for _, speedup in bars],
            height=thickness,
            left=1,
            color=COLOURS[peer],
            label=PEER_TITLES[peer],
        )
        axes.bar_label(drawn, [f"{speedup:.2f}" for _, speedup in bars], padding=2, fontsize=8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.use_sticky_edges = False
    axes.margins(x=0.08, y=0.02)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Speed-up of aptc over each peer")
    axes.set_yticks(range(len(comparisons)), [comparison.program for comparison in comparisons])
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(COLOURS), frameon=False)
    # Text stays text, and equal figures give an equal file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "aptc"}):
        figure.savefig(path, format="svg", metadata={"Date": None})
