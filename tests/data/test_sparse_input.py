import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading_helpers import dense, match, train
from scipy import sparse


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f4", "f8", "g"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csr_matrix])
def test_every_format(rng, container, layout, dtype):
    X = (rng.integers(1, 9, (12, 6)) * (rng.random((12, 6)) < 0.3)).astype(dtype)
    table = train(container(X).asformat(layout))
    assert_array_equal(dense(table), X)
    for matrix in (table.csc, table.csr):
        assert matrix.dtype in (np.float32, np.float64)
        assert matrix.has_canonical_format
        assert_array_equal(matrix.toarray(), X)
    assert_array_equal(dense(table.take(np.array([5, 0, 5]), np.arange(6))), X[[5, 0, 5]])


def test_duplicates_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(1, 2))
    X.has_canonical_format = True
    assert train(X).csr.data.tolist() == [2, 5]
    assert (X.data.tolist(), X.indices.tolist()) == ([1, 2, 4], [1, 0, 1])


@pytest.mark.parametrize(
    ("layout", "part", "value"),
    [("csr", "indices", 99), ("csc", "indices", -1), ("csr", "indptr", 99), ("coo", "row", 99)],
)
def test_indices_out_of_range_are_refused(layout, part, value):
    X = sparse.csr_array(np.eye(3)).asformat(layout)
    getattr(X, part)[1] = value
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        train(X)


def test_the_implicit_zero_is_the_first_category():
    X = np.array([[5, 0.5, 0], [0, 0, 0], [-2, 0, 1], [np.nan, 3, 0]])
    table = train(sparse.csr_array(X), [0])
    assert table.schema.features[0].categories == (0, -2, 5)
    assert_array_equal(dense(table), np.c_[[2, 0, 1, np.nan], X[:, 1:]])
    assert table.csc.has_canonical_format
    assert table.csc.nnz == 6
    assert_array_equal(match(X, table.schema), dense(table))
    from_dense = train(X, [0])
    assert_array_equal(match(sparse.csc_array(X), from_dense.schema), dense(from_dense))


def test_large_integers_are_compared_within_a_column():
    X = np.array([[2**53, 0], [0, 2**53 + 1]])
    assert train(sparse.csr_array(X)).csc.nnz == 2
    with pytest.raises(ValueError, match=r"'x1'.*cannot tell apart"):
        train(sparse.csr_array(X + np.array([[0, 2**53], [0, 0]])))
