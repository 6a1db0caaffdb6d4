"""The colours that every picture gives to a model's nodes."""

import numpy as np

from .._types import Ints
from ..model.fitted import Model
from .values import label_text

#: The first seven are Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#6a3d9a", "#8c564b", "#99cc55", "#1b2a57", "#e7298a", "#8fd9cf", "#7f7f1f"),
)
OTHER = "#d3d6da"
#: The unfilled part of a bar; translucent, so that it suits any ground.
TRACK = "#80808026"
#: Evenly spaced stops from the lowest prediction to the highest.
SCALE = ("#eab92d", "#6dbb7e", "#2f9bb3", "#2b4c9b")


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def blend(first: str, second: str, fraction: float) -> str:
    """Return the colour that is a fraction of the way from the first to the second."""
    pairs = zip(_channels(first), _channels(second), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in pairs).hex()


def tint(colour: str) -> str:
    """Return a pale form of a colour, as a ground for dark text."""
    return blend(colour, "#ffffff", 0.78)


class Colours:
    """A colour for each class, or a scale for numbers, chosen for the nodes that are shown."""

    def __init__(self, model: Model, nodes: Ints, output: int = 0) -> None:
        self._model, self._output = model, output
        self._value = model.tree.value[:, output]
        self.low = float(self._value[nodes, 0].min())
        self.high = float(self._value[nodes, 0].max())
        self._of_class: dict[int, str] = {}
        #: The name and colour of each class; empty for regression.
        self.legend: list[tuple[str, str]] = []
        if model.classes is None:
            return
        labels = model.classes[output]
        coloured = list(range(len(labels)))
        if len(labels) > len(PALETTE):
            # Deep nodes come first: theirs are the predictions that a reader looks for.
            predicted = model.class_index[np.sort(nodes)[::-1], output].tolist()
            coloured = sorted(list(dict.fromkeys(predicted))[: len(PALETTE)])
        self._of_class = dict(zip(coloured, PALETTE, strict=False))
        self.legend = [(label_text(labels[k]), colour) for k, colour in self._of_class.items()]
        if len(coloured) < len(labels):
            self.legend.append((f"{len(labels) - len(coloured):,} others", OTHER))

    def of(self, node: int) -> str:
        """Return the colour of a node's prediction."""
        if self.legend:
            return self._of_class.get(int(self._model.class_index[node, self._output]), OTHER)
        place = self._place(node) * (len(SCALE) - 1)
        stop = min(int(place), len(SCALE) - 2)
        return blend(SCALE[stop], SCALE[stop + 1], place - stop)

    def bar(self, node: int) -> list[tuple[float, str]]:
        """Return a node's bar as lengths and colours: its classes, or its place on the scale."""
        if not self.legend:
            length = 0.04 + 0.96 * self._place(node)
            return [(length, self.of(node)), (1 - length, TRACK)]
        # A bar beside a count shows what was counted, where the model still knows that.
        observed = self._model.tree.observed[node, self._output]
        lengths = self._value[node] if np.isnan(observed).any() else observed
        parts = [(float(lengths[k]), colour) for k, colour in self._of_class.items() if lengths[k]]
        rest = 1 - sum(length for length, _ in parts)
        return parts + [(rest, OTHER)] * (rest > 1e-9)

    def _place(self, node: int) -> float:
        if self.high == self.low:
            return 0.5
        return (float(self._value[node, 0]) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
