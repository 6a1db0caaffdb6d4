"""Ways to read, see and ship a fitted tree.

`conditions` describes each split once, and every other module here renders that description.
They are imported on first use, so that their optional dependencies stay optional.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from onnx import ModelProto

    from ..explain.explanations import Explanations
    from ..explain.outline import Depth
    from ..explain.rules import Rules
    from ..model.fitted import Model


class Exports(ABC):
    """The methods that show or translate an estimator's fitted tree."""

    @abstractmethod
    def _fitted(self) -> Model:
        """Return the fitted model, or raise ``NotFittedError``."""

    def to_text(self, max_depth: Depth = "auto", *, exact: bool = False) -> str:
        """Return the tree as indented text, one line per node.

        Parameters
        ----------
        max_depth : int, "auto" or None
            The levels of splits to show. "auto" fits a screen and None shows all. The text says
            what it leaves out.
        exact : bool
            By default, a threshold is the shortest number that routes the training rows alike,
            and long sets of labels are shortened. If true, nothing is rounded or shortened.
        """
        from ..explain.text import to_text

        return to_text(self._fitted(), max_depth, exact)

    def to_rules(self, *, exact: bool = False) -> Rules:
        """Return one rule per leaf, with the conditions on each column merged.

        Print the result, loop over it, or call its ``to_frame``. The rules always hold the exact
        thresholds; ``exact`` says how they are worded, as in `to_text`.
        """
        from ..explain.rules import Rules

        return Rules(self._fitted(), exact)

    def explain(self, X: Any, *, exact: bool = False) -> Explanations:
        """Return, for each row, the conditions that it met and how each moved its prediction.

        Print the result, index it by row position, or call its ``to_frame``. ``exact`` is as in
        `to_text`; either way, the row's own values meet every condition shown.
        """
        from ..explain.explanations import Explanations

        return Explanations(self._fitted(), X, exact)

    def plot(
        self,
        max_depth: Depth = "auto",
        *,
        highlight: Any = None,
        target: int | str = 0,
        exact: bool = False,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the tree with matplotlib and return the axes; save with ``.figure.savefig``.

        Parameters
        ----------
        max_depth : int, "auto" or None
            The levels of splits to draw. "auto" draws the top of a large tree, opening the branches
            that explain most. Branches that are cut off are summarised.
        highlight : table or array with one row, optional
            A row whose path to mark.
        target : int or str
            With several outputs, the position or name of the one to colour by.
        exact : bool
            As in `to_text`.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure of the size that the tree needs.
        """
        from ..explain.plot import plot_tree

        return plot_tree(self._fitted(), max_depth, highlight, target, exact, ax)

    def plot_pruning(self, *, ax: Axes | None = None) -> Axes:
        """Draw validation loss against leaves, with its error band and the chosen tree.

        A model that was fitted without validation shows its training risk instead.
        """
        from ..explain.plot_pruning import plot_pruning

        return plot_pruning(self._fitted(), ax)

    def to_html(self, max_depth: Depth = "auto", *, exact: bool = False) -> str:
        """Return the collapsible tree that notebooks show: HTML with no scripts or links.

        The parameters are as in `to_text`, but "auto" holds several hundred nodes.
        """
        from ..explain.html import to_html

        return to_html(self._fitted(), max_depth, exact)

    def to_dot(self, max_depth: Depth = None, *, exact: bool = False) -> str:
        """Return the tree in Graphviz's DOT language. The parameters are as in `to_text`."""
        from ..explain.dot import to_dot

        return to_dot(self._fitted(), max_depth, exact)

    def to_sql(
        self,
        dialect: Literal["sqlite", "duckdb", "postgresql"],
        *,
        output: Literal["prediction", "probability", "leaf"] = "prediction",
        label: Any = None,
        target: int | str | None = None,
    ) -> str:
        """Return one SQL expression over the named columns that routes rows as `predict` does.

        Parameters
        ----------
        dialect : "sqlite", "duckdb" or "postgresql"
            The database that will run it. A tree beyond its limits is refused.
        output : "prediction", "probability" or "leaf"
            Whether to compute `predict`, one column of `predict_proba`, or `apply`.
        label : optional
            The class whose probability to give; by default, the second of two.
        target : int or str, optional
            With several outputs, the position or name of the one to give.
        """
        from ..export.sql import to_sql

        return to_sql(self._fitted(), dialect, output, label, target)

    def to_onnx(self) -> ModelProto:
        """Return an ONNX model that computes `predict`, `predict_proba` and `apply` in float64.

        A model fitted on an array of numbers takes one matrix, ``X``. Any other takes one vector
        for each column that the tree uses.
        """
        from ..export.onnx import to_onnx

        return to_onnx(self._fitted())

    def to_sklearn(self, *, encode: bool = False) -> Any:
        """Return the same tree as a fitted scikit-learn tree, for SHAP, dtreeviz and the like.

        Those read only thresholds on float32 numbers, so a tree that needs more is refused. With
        ``encode=True`` the result is a pipeline of an encoder and the tree. The encoder turns each
        other split (on categories or times, or with surrogates) into a column of 0 and 1.
        """
        from ..export.sklearn import to_sklearn

        return to_sklearn(self._fitted(), encode)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Show a fitted model in a notebook as a collapsible tree."""
        bundle = {"text/plain": repr(self)}
        try:
            self._fitted()
        except AttributeError:  # NotFittedError is one, with or without scikit-learn
            return bundle
        return bundle | {"text/html": self.to_html()}
