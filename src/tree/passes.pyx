"""Single passes over a tree, given as each node's parent, which comes before it."""

import numpy as np

from libc.stdint cimport int64_t


def add_upwards(const int64_t[::1] parent, double[:, ::1] sums):
    """Add to each node's row of sums those of all the nodes below it."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(parent.shape[0] - 1, 0, -1):
            for j in range(sums.shape[1]):
                sums[parent[i], j] += sums[i, j]


def add_losses(
    double[:, ::1] sums, const int64_t[::1] nodes, const double[:] losses, const double[:] weights
):
    """Add ``w * loss``, ``w**2 * loss`` and ``w**2 * loss**2`` to the sums of each loss's node."""
    cdef Py_ssize_t i
    cdef bint is_weighted = weights is not None
    cdef double weight, amount
    with nogil:
        for i in range(nodes.shape[0]):
            weight = weights[i] if is_weighted else 1.0
            amount = weight * losses[i]
            sums[nodes[i], 0] += amount
            sums[nodes[i], 1] += amount * weight
            sums[nodes[i], 2] += amount * amount


def paths(const int64_t[::1] parent, const int64_t[::1] ends, const int64_t[::1] starts):
    """Return the nodes from the root to each of `ends`; path i starts at starts[i]."""
    result = np.empty(starts[ends.shape[0]], np.int64)
    cdef int64_t[::1] nodes = result
    cdef Py_ssize_t i, at, node
    with nogil:
        for i in range(ends.shape[0]):
            node = ends[i]
            for at in range(starts[i + 1] - 1, starts[i] - 1, -1):
                nodes[at] = node
                node = parent[node]
    return result
