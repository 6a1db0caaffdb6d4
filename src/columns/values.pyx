"""Single cells of the training table, read where they are."""

import numpy as np

cimport cython
from cython cimport floating


@cython.final
cdef class Values:
    """The table's values by feature and row. It starts empty, and threads may share it."""

    def __init__(self, Py_ssize_t n_features):
        cdef size_t[:, ::1] words = np.zeros((n_features, sizeof(Strided) // 8), np.uintp)
        self.arrays, self.n_features = [words], n_features
        self.dense = <Strided*>&words[0, 0]

    def add_dense(self, Py_ssize_t first_feature, const floating[:, :] matrix):
        """Take some adjacent features from the columns of a matrix."""
        cdef Py_ssize_t j
        self.arrays.append(matrix)
        for j in range(matrix.shape[1]):
            self.dense[first_feature + j] = Strided(
                <const char*>&matrix[0, j], matrix.strides[0], floating is double
            )

    def add_sparse(self, const double[::1] stored, const int32_t[::1] rows, starts):
        """Take all features from compressed columns whose rows ascend."""
        self.is_sparse = True
        self.stored, self.stored_rows, self.stored_starts = stored, rows, starts

    cdef double sparse_value(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t middle, low = self.stored_starts[feature]
        cdef Py_ssize_t high = self.stored_starts[feature + 1]
        while low < high:
            middle = (low + high) // 2
            if self.stored_rows[middle] == row:
                return self.stored[middle]
            if self.stored_rows[middle] < row:
                low = middle + 1
            else:
                high = middle
        return 0
