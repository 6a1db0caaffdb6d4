import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastcart.data import ColumnStore, read_matching, read_training
from fastcart.data.reading import open_input


def _nullable(values):
    # pandas 2 cannot infer a type for lists of unequal length.
    return pd.array(values, object if any(isinstance(x, list) for x in values) else None)


LIBRARIES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame({k: _nullable(v) for k, v in data.items()}),
    "pandas on arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "arrow": pa.table,
}
each_library = pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)


def everything(schema):
    return np.arange(len(schema))


def dense(table, features=None):
    """A table's columns, which must be the same whether read whole or in batches."""
    features = everything(table.schema) if features is None else np.array(features)
    columns = [table.column(j) for j in features]
    for column in columns:
        assert column.dtype in (np.float32, np.float64)
        assert column.flags.aligned
    whole = np.column_stack(columns)
    batches = [np.column_stack([b.column(j) for j in features]) for b in table.batches(features)]
    np.testing.assert_array_equal(np.concatenate(batches), whole)
    return whole


def train(X, categorical="auto"):
    """Read a table that has no target."""
    given = open_input(X)
    n_rows = X.select(pl.len()).collect().item() if isinstance(X, pl.LazyFrame) else None
    n_rows = X.count_rows() if hasattr(X, "count_rows") else getattr(given, "n_rows", n_rows)
    return sample(X, np.broadcast_to(0, n_rows), categorical).table


def sample(X, y, categorical="auto", **per_row):
    return read_training(X, {"y": y, **per_row}, categorical, ColumnStore())


def match(X, schema):
    return dense(read_matching(X, schema, everything(schema)))
