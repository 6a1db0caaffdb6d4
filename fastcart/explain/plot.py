"""The tree as a matplotlib picture."""

import math
from typing import Any

import numpy as np

from .._types import Ints
from ..model.fitted import Model
from ..runtime.optional import needs
from .canvas import ACCENT, INK, MUTED, Line, Typesetter, fitted_axes
from .cards import Card, edge_lines, split_card, tip_card, wrapped
from .colours import SCALE, Colours, blend, tint
from .layout import Place, arrange
from .outline import Depth, Outline, main_branches
from .values import name_text

with needs("plot", "plot"):
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize
    from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Rectangle
    from matplotlib.path import Path

AUTO_TIPS = 12
#: Up to so many are allowed for following a highlighted row to its leaf.
PATH_TIPS = 30
#: A larger picture would pass the number of pixels that matplotlib can save.
MAX_TIPS = 300
# Sizes in points.
MARGIN = 10
PAD = 5
BAR = 10
MIN_BOX = 50
MIN_WIDTH = 300
THICKEST_EDGE = 16
KEY_ROW = 16
SWATCH = 26
SCALE_WIDTH = 140
TITLE = Line("", 12, "bold")


def plot_tree(
    model: Model,
    max_depth: Depth,
    highlight: object,
    target: int | str,
    exact: bool,
    ax: Axes | None,
) -> Axes:
    """Draw a model, on new axes of the right size if none are given."""
    path = _path(model, highlight)
    budget = max(AUTO_TIPS, min(len(path), PATH_TIPS))
    opened = main_branches(model.tree, max_depth, budget, first=path)
    if (n_tips := opened.sum() + 1) > MAX_TIPS:
        raise ValueError(
            f"A picture holds at most {MAX_TIPS} leaves, not {n_tips:,}. Lower max_depth, "
            "or use to_html() or to_dot()."
        )
    return _Picture(Outline(model, opened, exact), path, model.output_index(target)).draw(ax)


def _path(model: Model, row: object) -> Ints:
    if row is None:
        return np.empty(0, np.int64)
    table = model.read(row)
    if table.n_rows != 1:
        raise ValueError(f"highlight must hold one row, not {table.n_rows:,}; pass X[i : i + 1].")
    return model.router.paths(model.router.apply(table))[1]


class _Picture:
    """Measures and arranges the parts when made, so that the figure's size is known."""

    ax: Axes
    scale: float

    def __init__(self, outline: Outline, path: Ints, output: int) -> None:
        model = outline.model
        self.outline, self.outcomes = outline, outline.outcomes
        self.path, self.output = set(path.tolist()), output
        self.type = Typesetter()
        self.colours = Colours(model, outline.nodes, output)
        self.title = TITLE._replace(text=name_text(model.target_names[output]))
        self.cards: dict[int, Card] = {}
        self.labels: dict[int, list[Line]] = {}
        self.places: dict[int, Place] = {}
        for node, depth, condition, _ in outline:
            card = self.cards[node] = (split_card if outline.opened[node] else tip_card)(
                outline, node
            )
            label = self.labels[node] = (
                edge_lines(condition, self.outcomes.exact) if condition else []
            )
            width, height = self.type.size(card.above + card.below + card.equation)
            box = (max(width + 2 * PAD, MIN_BOX), height + BAR + PAD)
            parent = self.places.get(int(model.tree.parent[node]))
            self.places[node] = Place(node, depth, parent, box, self.type.size(label))

    def draw(self, ax: Axes | None) -> Axes:
        tree_width, tree_height = arrange(list(self.places.values()))
        legend = self.colours.legend
        title_width = self.type.width(self.title) + 2 * PAD
        entries = [self.type.width(Line(name)) + SWATCH for name, _ in legend] or [SCALE_WIDTH + 50]
        width = max(tree_width, MIN_WIDTH, title_width + max(entries))
        room = width - title_width
        n_columns = len(entries) if sum(entries) <= room else int(room // max(entries)) or 1
        head = MARGIN + KEY_ROW * (math.ceil(len(legend) / n_columns) or 1.5) + PAD
        foot = wrapped(Line(" ".join(self.outline.notes()), 8, colour=MUTED), int(width / 4.8))
        bottom = head + tree_height + PAD
        height = bottom + self.type.size(foot)[1] + MARGIN
        self.ax, self.scale = fitted_axes(ax, width + 2 * MARGIN, height)
        for place in self.places.values():
            place.shift(MARGIN + (width - tree_width) / 2, head)
            self._edge(place)
            self._box(place)
        self._write([self.title], MARGIN + PAD, MARGIN, "left")
        self._write(foot, MARGIN + PAD, bottom + PAD / 2, "left")
        if legend:
            self._legend(MARGIN + title_width + PAD, n_columns)
        else:
            self._scale(MARGIN + title_width + 3 * PAD)
        return self.ax

    def _edge(self, place: Place) -> None:
        parent, node = place.parent, place.node
        if parent is None:
            return
        # The two edges leave their parent side by side, as wide together as the one that enters.
        sibling = node + 1 if node % 2 else node - 1
        x = parent.x + self._thickness(sibling) / 2 * (-1 if node % 2 else 1)
        y = parent.box_top + parent.box_size[1]
        end = place.row_top - PAD
        points = [(x, y), (x, (y + end) / 2), (place.x, (y + end) / 2), (place.x, end)]
        curve = Path(
            [*points, (place.x, place.box_top)], [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO]
        )
        strokes = [(blend(self.colours.of(node), "#ffffff", 0.4), self._thickness(node), 1)]
        if node in self.path:
            strokes.append((ACCENT, 2, 2))
        for colour, width, order in strokes:
            style = {"ec": colour, "lw": width * self.scale, "capstyle": "butt", "zorder": order}
            self.ax.add_patch(PathPatch(curve, fill=False, **style))
        gap = (max(place.label_size[0], THICKEST_EDGE + PAD), place.label_size[1])
        self._panel(place.x, place.label_top, gap, fc="white", lw=0)
        self._write(self.labels[node], place.x, place.label_top)

    def _thickness(self, node: int) -> float:
        return max(1.3, THICKEST_EDGE * self.outcomes.weight_fraction(node))

    def _box(self, place: Place) -> None:
        node, colour = place.node, self.colours.of(place.node)
        is_inner, is_marked = self.outline.opened[node], node in self.path
        self._panel(
            place.x,
            place.box_top,
            place.box_size,
            fc="white" if is_inner else tint(colour),
            ec=ACCENT if is_marked else "#9aa2ad" if is_inner else blend(colour, INK, 0.15),
            lw=(2 if is_marked else 0.9) * self.scale,
            ls="--" if self.outline.is_cut_off(node) else "-",
        )
        card = self.cards[node]
        top = self._write(card.above, place.x, place.box_top + PAD / 2)
        length = place.box_size[0] - 2 * PAD
        left = place.x - length / 2
        for fraction, fill in self.colours.bar(node):
            self.ax.add_patch(
                Rectangle((left, top + 2), fraction * length, BAR - 4, fc=fill, lw=0, zorder=4)
            )
            left += fraction * length
        top = self._write(card.below, place.x, top + BAR)
        self._write(card.equation, place.x - length / 2, top, "left")

    def _panel(self, x: float, top: float, size: tuple[float, float], **style: Any) -> None:
        corner = (x - size[0] / 2, top)
        self.ax.add_patch(
            FancyBboxPatch(corner, *size, "round,pad=0,rounding_size=3", zorder=3, **style)
        )

    def _write(self, lines: list[Line], x: float, top: float, align: str = "center") -> float:
        """Write lines downwards, and return where they end."""
        for line in lines:
            options = self.type.options(line, self.scale)
            self.ax.text(
                x, top + line.size, line.text, ha=align, va="baseline", zorder=5, **options
            )
            top += line.height
        return top

    def _legend(self, left: float, n_columns: int) -> None:
        legend = self.ax.legend(
            [Patch(fc=colour, lw=0) for _, colour in self.colours.legend],
            ["class"] * len(self.colours.legend),
            loc="upper left",
            bbox_to_anchor=(left, MARGIN + 4.5),
            bbox_transform=self.ax.transData,
            ncols=n_columns,
            prop=self.type.font(9 * self.scale),
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=1,
            handletextpad=0.4,
            columnspacing=1.2,
        )
        # Set afterwards, because a legend drops labels that start with an underscore.
        for text, (name, _) in zip(legend.get_texts(), self.colours.legend, strict=True):
            text.set(text=name, **self.type.options(Line(name), self.scale))

    def _scale(self, left: float) -> None:
        colours = self.colours
        if colours.low == colours.high:
            return
        shades = ScalarMappable(Normalize(0, 1), LinearSegmentedColormap.from_list("", SCALE))
        strip = self.ax.inset_axes((left, MARGIN + 3, SCALE_WIDTH, 8), transform=self.ax.transData)
        bar = self.ax.figure.colorbar(shades, cax=strip, orientation="horizontal")
        ends = [
            self.outcomes.estimate_text(end, self.output) for end in (colours.low, colours.high)
        ]
        bar.set_ticks(
            [0, 1], labels=ends, **self.type.options(Line("", 8, colour=MUTED), self.scale)
        )
        strip.tick_params(length=0, pad=2 * self.scale)
        strip.spines[:].set_visible(False)
