"""Predictions for Dask input, as lazy Dask collections."""

import uuid
from collections.abc import Callable

import dask.array as da
import numpy as np

from .._types import Array
from ..data.dask_input import DaskInput, whole_rows
from ..data.foreign import Foreign


def compute_lazily(function: Callable[[object], Array], X: Foreign) -> Foreign:
    """Return a function's result for each row. For a frame, it has the frame's index."""
    DaskInput(X)  # This refuses a collection that is not a table.
    work = _PartitionFunction(function)
    if not isinstance(X, da.Array):
        return X.map_partitions(work, meta=work(X._meta), enforce_metadata=False)
    X, sample = whole_rows(X), work(np.empty((0, X.shape[1])))
    shape = {"drop_axis": 1} if sample.ndim == 1 else {"chunks": (X.chunks[0], sample.shape[1:])}
    return X.map_blocks(work, meta=sample, dtype=sample.dtype, **shape)


class _PartitionFunction:
    """A function of one partition, with a token that spares Dask from hashing the model."""

    def __init__(self, function: Callable[[object], Array]) -> None:
        self._function, self._token = function, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, part: Foreign) -> Foreign:
        values = self._function(part)
        if isinstance(part, np.ndarray):
            return values
        import pandas as pd

        return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=part.index)
