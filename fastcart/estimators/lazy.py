"""Predictions for Dask input, as lazy Dask collections."""

import uuid
from collections.abc import Callable

import dask.array as da
import numpy as np

from .._types import Array
from ..data.dask_input import DaskInput, whole_rows
from ..data.foreign import Foreign


def compute_lazily(function: Callable[[object], Array], example: Array, X: Foreign) -> Foreign:
    """Return a function's result for each row, which is like `example`'s one row.

    For a frame, the result has the frame's index.
    """
    DaskInput(X)  # This refuses a collection that is not a table.
    if not isinstance(X, da.Array):
        function(X._meta)  # A column that is absent is reported now, and not at compute().
        # pandas takes an empty array of objects for anything, but one with a label for text.
        meta = _as_pandas(example, None).infer_objects().iloc[:0]
        meta = meta.set_axis(X._meta.index)
        return X.map_partitions(
            _PartitionFunction(function, meta), meta=meta, enforce_metadata=False
        )
    X, meta = whole_rows(X), function(np.empty((0, X.shape[1])))
    shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1:])}
    return X.map_blocks(_PartitionFunction(function, meta), meta=meta, dtype=meta.dtype, **shape)


def _as_pandas(values: Array, index: Foreign) -> Foreign:
    import pandas as pd

    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=index)


class _PartitionFunction:
    """A function of one partition, with a token that spares Dask from hashing the model."""

    def __init__(self, function: Callable[[object], Array], meta: Foreign) -> None:
        self._function, self._meta, self._token = function, meta, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, part: Foreign) -> Foreign:
        values = self._function(part)
        if isinstance(part, np.ndarray):
            return values
        return _as_pandas(values, part.index).astype(self._meta.dtypes)
