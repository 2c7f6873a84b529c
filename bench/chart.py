"""Every rated case as a dot, beside its family's mean, floor and goal."""

from pathlib import Path
from statistics import geometric_mean

import numpy as np
from matplotlib.figure import Figure

from bench.race import Family, Result
from bench.report import rated_ratios


def draw(families: list[Family], results: list[Result], path: Path) -> None:
    rated = {
        family: ratios for family in families if (ratios := rated_ratios(family.name, results))
    }
    figure = Figure(figsize=(8.5, 1.2 + 0.3 * len(rated)), layout="constrained")
    axes, rng = figure.subplots(), np.random.default_rng(0)
    for row, (family, ratios) in enumerate(rated.items()):
        heights = row + rng.uniform(-0.22, 0.22, len(ratios))
        axes.plot(ratios, heights, ".", color="#4c8fc7", alpha=0.55, markersize=4, label="a case")
        axes.plot(geometric_mean(ratios), row, "D", color="#10314f", label="geometric mean")
        if family.floor and family.goal:
            aims = family.goal - family.floor
            axes.barh(row, aims, 0.7, family.floor, color="#e8e2d0", label="from floor to goal")

    ticks = [0.5, 1, 2, 4, 8, 16, 32]
    axes.axvline(1, color="#b03a2e", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_xlabel("times as fast as the fastest peer")
    axes.set_yticks(range(len(rated)), [family.name for family in rated])
    axes.set_ylim(len(rated) - 0.4, -0.6)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    marks, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, marks, strict=True))
    figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
