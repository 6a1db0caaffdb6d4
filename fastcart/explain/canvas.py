"""Text and axes for pictures, on top of matplotlib."""

from typing import Any, NamedTuple

from ..runtime.optional import needs

with needs("plot", "plot"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.font_manager import FontProperties, fontManager
    from matplotlib.textpath import text_to_path

INK, MUTED, ACCENT = "#1d232b", "#5d6672", "#c81e3c"
LINE_SPACING = 1.3
#: Fonts that hold the Chinese, Japanese and Korean characters which matplotlib's own lacks.
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")


class Line(NamedTuple):
    """One line of text."""

    text: str
    size: float = 9.0
    weight: str = "normal"
    colour: str = INK

    @property
    def height(self) -> float:
        return self.size * LINE_SPACING


class Typesetter:
    """Measures and writes text literally, so that a ``$`` never starts a formula."""

    def __init__(self) -> None:
        installed = set(fontManager.get_font_names())
        self._family = [*plt.rcParams["font.family"], *(f for f in _CJK_FONTS if f in installed)]

    def font(self, size: float, weight: str = "normal") -> FontProperties:
        return FontProperties(family=self._family, size=size, weight=weight)

    def options(self, line: Line, scale: float = 1.0) -> dict[str, Any]:
        """Return the properties of a matplotlib text in the style of a line."""
        font = self.font(line.size * scale, line.weight)
        return {"fontproperties": font, "color": line.colour, "parse_math": False, "usetex": False}

    def width(self, line: Line) -> float:
        font = self.font(line.size, line.weight)
        # Hinting widens text a little at low resolutions.
        return 1.04 * text_to_path.get_text_width_height_descent(line.text, font, False)[0]

    def size(self, lines: list[Line]) -> tuple[float, float]:
        return max(map(self.width, lines), default=0), sum(line.height for line in lines)


def fitted_axes(ax: Axes | None, width: float, height: float) -> tuple[Axes, float]:
    """Return blank axes that show an area in points, y down, and the scale that they show it at."""
    if ax is None:
        figure = plt.figure(figsize=(width / 72, height / 72), facecolor="white", layout="none")
        ax = figure.add_axes((0, 0, 1, 1))
    room_x, room_y = (pixels * 72 / ax.figure.dpi for pixels in (ax.bbox.width, ax.bbox.height))
    scale = min(room_x / width, room_y / height)
    spare_x, spare_y = (room_x / scale - width) / 2, (room_y / scale - height) / 2
    ax.set_axis_off()
    ax.set(xlim=(-spare_x, width + spare_x), ylim=(height + spare_y, -spare_y))
    return ax, float(scale)
