"""Draw each node's value towards its parent's, from the root down."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int64_t


def shrunk_values(
    const int64_t[::1] splits,
    const double[:, ::1] observed,
    const double[::1] weight,
    double amount,
    const int8_t[::1] directions,
):
    """Return what each node predicts if it has a further `amount` of weight at its parent's value.

    `splits` is the node of each split. `directions` is the monotonic constraint on each, or empty
    if there are none. A constraint is on the last of one or two values, as in growth.
    """
    cdef Py_ssize_t n = observed.shape[0], n_values = observed.shape[1], split, node, child, j
    cdef bint is_constrained = directions.shape[0] > 0
    cdef double pull
    result = np.empty((n, n_values))
    result[0] = observed[0]
    cdef double[:, ::1] value = result
    cdef double[:, ::1] bounds = np.full((n * is_constrained, 2), (-INFINITY, INFINITY))
    with nogil:
        for split in range(splits.shape[0]):
            node = splits[split]
            for child in range(2 * split + 1, 2 * split + 3):
                pull = amount / (amount + weight[child])
                for j in range(n_values):
                    value[child, j] = (
                        observed[child, j] + pull * (value[node, j] - observed[child, j])
                    )
            if is_constrained:
                _constrain(value, bounds, weight, node, 2 * split + 1, directions[split])
    return result


cdef void _constrain(
    double[:, ::1] value,
    double[:, ::1] bounds,
    const double[::1] weight,
    Py_ssize_t node,
    Py_ssize_t left,
    int direction,
) noexcept nogil:
    """Order a node's children, keep them within its bounds, and give them bounds of their own."""
    cdef Py_ssize_t last = value.shape[1] - 1, child
    cdef Py_ssize_t lower = left + (direction < 0), upper = left + (direction >= 0)
    cdef double excess = value[lower, last] - value[upper, last]
    # The lighter child is drawn further, and so can pass its sibling. They then share their mean.
    if direction and excess > 0:
        value[upper, last] += excess * (weight[lower] / (weight[lower] + weight[upper]))
        value[lower, last] = value[upper, last]
    for child in range(left, left + 2):
        bounds[child, 0], bounds[child, 1] = bounds[node, 0], bounds[node, 1]
        value[child, last] = min(max(value[child, last], bounds[node, 0]), bounds[node, 1])
        if last:
            value[child, 0] = 1 - value[child, 1]
    if direction:
        bounds[lower, 1] = bounds[upper, 0] = value[lower, last] / 2 + value[upper, last] / 2
