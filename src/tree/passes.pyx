"""Single passes over one or more trees, given as each node's parent.

Every node comes after its parent, and the parent of a root is -1.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t


def roots(const int64_t[::1] parent):
    """Return the root above each node."""
    result = np.empty(parent.shape[0], np.int64)
    cdef int64_t[::1] root = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(parent.shape[0]):
            root[i] = i if parent[i] < 0 else root[parent[i]]
    return result


def richest_tops(const int64_t[::1] parent, double[::1] worth):
    """Mark the part of each tree, its root included, with the greatest sum. Changes `worth`."""
    result = np.empty(parent.shape[0], bool)
    cdef uint8_t[::1] top = result.view(np.uint8)
    cdef Py_ssize_t i
    with nogil:
        for i in range(parent.shape[0] - 1, -1, -1):
            if parent[i] >= 0:
                worth[parent[i]] += max(worth[i], 0.0)
        for i in range(parent.shape[0]):
            top[i] = parent[i] < 0 or top[parent[i]] & (worth[i] > 0)
    return result


def cap_by_parents(const int64_t[::1] parent, double[::1] values):
    """Lower each value to the least on its path from the root."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(parent.shape[0]):
            if parent[i] >= 0:
                values[i] = min(values[i], values[parent[i]])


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
