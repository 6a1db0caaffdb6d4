"""The pruning path as a matplotlib chart."""

import numpy as np

from ..model.fitted import Model
from ..runtime.optional import needs
from .canvas import ACCENT, MUTED
from .colours import PALETTE

with needs("plot_pruning", "plot"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

#: Up to so many leaves, the axis is linear and each subtree gets a marker.
FEW = 30


def plot_pruning(model: Model, ax: Axes | None) -> Axes:
    """Draw each subtree's loss against its size, and mark the model's own."""
    path = model.subtrees.path[::-1]
    leaves, n_chosen = path["n_leaves"], model.tree.n_leaves
    loss, error = path["validation_loss"], path["standard_error"]
    if ax is None:
        ax = plt.subplots(figsize=(7, 4.2), layout="constrained")[1]
    name = "validation loss"
    if np.isnan(loss).all():
        name, loss = "training risk", path["risk"]
    # Growth weighs each class by its costs, so they enter the training risk as weights do.
    if model.weighted or model.costs is not None:
        name = f"weighted {name}"
    ax.plot(leaves, loss, "o-" if len(path) <= FEW else "-", color=PALETTE[0], ms=3.5, label=name)
    if not np.isnan(error).all():
        low, high = loss - error, loss + error
        ax.fill_between(leaves, low, high, fc=PALETTE[0], alpha=0.18, label="± 1 standard error")
        reach = high[np.nanargmin(loss)]
        ax.axhline(reach, color=MUTED, linewidth=0.8, linestyle=":", label="least loss + 1 SE")
    # A tree left as grown may have splits of no gain, and so be larger than any on the path.
    chosen = min(int(leaves.searchsorted(n_chosen)), len(path) - 1)
    label = f"this tree: {n_chosen:,} {'leaf' if n_chosen == 1 else 'leaves'}"
    ax.axvline(n_chosen, color=ACCENT, linewidth=0.8)
    ax.plot([n_chosen], [loss[chosen]], "o", color=ACCENT, markersize=7, label=label)
    if leaves[-1] > FEW:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if leaves[-1] < 2000 else (1,)))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    # A steep fall at first would flatten the part of the curve where the choice is made.
    if 0 < 5 * np.nanmin(loss - np.nan_to_num(error)) < np.nanmax(loss):
        ax.set_yscale("log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="leaves", ylabel=name)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(framealpha=0.9, edgecolor="none")
    return ax
