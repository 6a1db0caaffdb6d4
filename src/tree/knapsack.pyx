"""Share a number of splits between two branches at the least cost."""

import numpy as np

from libc.math cimport INFINITY


def least_sums(const double[:, :] first, const double[:, :] second, Py_ssize_t most):
    """Return, row by row, the least ``first[i] + second[j]`` for each ``i + j`` below `most`.

    No row may rise, and neither does a row of the result.
    """
    cdef Py_ssize_t row, i, j, n, width = min(first.shape[1] + second.shape[1] - 1, most)
    result = np.empty((first.shape[0], width))
    cdef double[:, ::1] sums = result
    with nogil:
        for row in range(first.shape[0]):
            sums[row, :] = INFINITY
            for i in range(min(first.shape[1], width)):
                if i == 0 or first[row, i] < first[row, i - 1]:
                    for j in range(min(second.shape[1], width - i)):
                        sums[row, i + j] = min(sums[row, i + j], first[row, i] + second[row, j])
            for n in range(1, width):
                sums[row, n] = min(sums[row, n], sums[row, n - 1])
    return result
