"""Draw the README's chart: ``python -m benchmarks.chart RESULTS.json PICTURE.png``.

The results come from ``python -m benchmarks headline corners --json RESULTS.json``.
"""

import argparse
import json
import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .report import Results, mean
from .suites.corners import CORNERS
from .suites.speed import HEADLINE

OURS, MUTED, WEAKEST = "#1f6fb2", "#a9b1ba", "#d9892b"
WEAKEST_SHOWN = 6


def bars(axes: Axes, title: str, rows: list[tuple[str, float, str]], label: str) -> None:
    names, values, colours = zip(*(row for row in rows if not math.isnan(row[1])), strict=True)
    drawn = axes.barh(names, values, color=colours, height=0.7)
    axes.bar_label(drawn, [label.format(value) for value in values], padding=3)
    axes.set_title(title, loc="left", fontsize=10.5)
    axes.set(xticks=[], xlim=(0, 1.15 * max(values)))
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(headline: Results, corners: Results) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)

    shallow = [case for case in headline if "depth 8" in case]
    times = [
        (name, mean(headline.of(case, name).seconds for case in shallow), colour)
        for name in headline[shallow[0]]
        for colour in [OURS if name.startswith("fastcart") else MUTED]
    ]
    times.sort(key=lambda row: row[1])
    bars(left, "Time for one tree of depth 8 on 1M x 20\n(lower is better)", times, "{:.2f} s")

    gains = [(f"1M x 20, {case}", headline.speedup(case), OURS) for case in headline]
    weakest = sorted(corners, key=corners.speedup)[:WEAKEST_SHOWN]
    gains += [(case, corners.speedup(case), WEAKEST) for case in weakest]
    title = f"Speed-up over scikit-learn\n(orange: the weakest of {len(corners)} other inputs)"
    bars(right, title, gains, "{:.1f}x")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    saved = json.loads(arguments.results.read_text())
    tables = [Results.from_json(saved[title]) for title in (HEADLINE, CORNERS)]
    draw(*tables).savefig(arguments.picture, dpi=130)


if __name__ == "__main__":
    main()
