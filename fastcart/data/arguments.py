"""The arguments that have a value for each row of ``X``, such as ``y`` and ``sample_weight``."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from . import series
from .foreign import Foreign, is_dask, is_instance, pandas_index
from .messages import listing, warn
from .names import check_present

#: The arguments that hold the target, which alone may have several columns.
_TARGETS = ("y", "y_val")


class Aside(NamedTuple):
    """What a batch of rows holds besides its features."""

    n_rows: int
    #: The columns that arguments name, as their library's own series.
    columns: Mapping[str, Foreign]
    #: The pandas index, or None.
    row_labels: Foreign


class RowArguments:
    """Pairs arguments with the rows of ``X``, whether they are values or names of its columns.

    The input is read with `columns` set aside. Each batch is passed to `add`, and `read` then
    gives the values of every argument.
    """

    def __init__(
        self,
        given: Mapping[str, object],
        names: Sequence[str] | None,
        default_labels: Sequence[str] = (),
    ) -> None:
        #: The arguments that came apart from ``X``, and so depend on the order of its rows.
        self.values: dict[str, Foreign] = {name: x for name, x in given.items() if x is not None}
        self._given, self._named = given, {}
        for argument, value in given.items():
            if found := _column_names(argument, value, names):
                self._named[argument] = found
                del self.values[argument]
        #: The columns of ``X`` that are not features. `read` adds those that are the target.
        self.dropped = {name for found in self._named.values() for name in found}
        # A target that was taken from X, as in ``fit(table, table["y"])``, has a column's name.
        labels = set(names or default_labels)
        y: Foreign = self.values.get("y") if labels else None
        own = series.named_columns(y._meta if is_dask(y) else y)
        namesakes = {name for name, _ in own} & labels
        if self.dropped | namesakes == labels:  # With no other feature, it is meant.
            namesakes.clear()
        #: The columns of ``X`` to set aside.
        self.columns = sorted(self.dropped | namesakes)
        self.n_rows = 0
        self._asides: list[Aside] = []

    def add(self, aside: Aside) -> None:
        """Take note of the next batch of rows."""
        self.n_rows += aside.n_rows
        if aside.n_rows:
            self._asides.append(aside)

    def read(self) -> dict[str, object]:
        """Return the values of each argument, or None. There must be at least one row."""
        columns = {
            name: series.joined([aside.columns[name] for aside in self._asides])
            for name in self.columns
        }
        # Beside an X that is not a Dask collection, these have not been computed yet.
        self.values |= {name: x.compute() for name, x in self.values.items() if is_dask(x)}
        found = dict.fromkeys(self._given) | self.values
        for argument, names in self._named.items():
            if not isinstance(self._given[argument], str) and len(names) == self.n_rows:
                raise ValueError(
                    f"{argument}={names!r} could be labels or column names. Pass an array or "
                    "those columns."
                )
            found[argument] = series.Columns((name, columns[name]) for name in names)
        self._check_order()
        for name, own in series.named_columns(self.values.get("y") if columns else None):
            if name in columns and series.equal(own, columns[name]):
                self.dropped.add(name)
            elif name in columns and series.is_recoding(own, columns[name]):
                warn(
                    f"y is the column {name!r} of X in another form, so that feature gives the "
                    "answer away. Drop it from X. If that is meant, pass y.to_numpy()."
                )
        return found

    def _check_order(self) -> None:
        """Refuse pandas objects that have the same index in different orders."""
        indexes = [(argument, pandas_index(value)) for argument, value in self.values.items()]
        indexes = [(argument, index) for argument, index in indexes if index is not None]
        if not indexes:
            return
        first, *others = (aside.row_labels for aside in self._asides)
        if first is not None:
            X = "X_val" if "y_val" in self._given else "X"
            indexes.insert(0, (X, first.append(others) if others else first))
        for position, (argument, index) in enumerate(indexes):
            for earlier, labels in indexes[:position]:
                if _is_reordered(labels, index):
                    raise ValueError(
                        f"{earlier} and {argument} have the same index in different orders. To "
                        f"pair their rows by that index, pass {argument}.loc[{earlier}.index]. "
                        f"To pair them by position, pass {argument}.to_numpy()."
                    )


def _is_reordered(first: Foreign, second: Foreign) -> bool:
    if len(first) != len(second) or first.equals(second):
        return False
    ours, theirs = np.split(first.append(second).factorize(use_na_sentinel=False)[0], 2)
    return bool((ours != theirs).any() and (np.sort(ours) == np.sort(theirs)).all())


def _column_names(argument: str, value: Foreign, columns: Sequence[str] | None) -> list[str]:
    """Return the columns that an argument names, or none if it holds values."""
    if isinstance(value, str):
        if columns is None:
            raise ValueError(
                f"{argument}={value!r} names a column, but X has no column names. Pass its values."
            )
        check_present([value], columns, f"named by {argument}")
        return [value]
    is_list = isinstance(value, list | tuple) or is_instance(value, "pandas", "Index")
    if not (is_list and argument in _TARGETS and columns and 0 < len(value) < len(columns)):
        return []
    names = list(value)
    if set(map(type, names)) != {str} or len(set(names)) < len(names):
        return []
    return names if set(names) <= set(columns) else []


def check_length(argument: str, values: Sequence[object], n_rows: int) -> None:
    """Refuse an argument that lacks a value for each row."""
    if len(values) == n_rows:
        return
    hint = ""
    if (
        argument in _TARGETS
        and 0 < len(values) <= 20
        and all(isinstance(value, str) for value in values)
    ):
        hint = f" If {listing(list(map(str, values)))} are names of columns, X lacks some of them."
    raise ValueError(
        f"X and {argument} have inconsistent numbers of samples: {n_rows} and {len(values)}.{hint}"
    )
