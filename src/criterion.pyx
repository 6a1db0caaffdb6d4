"""What the split search needs from a measure of impurity."""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .common cimport POSITION, TIED, Entry, Levels, Node, Order, address
from .scratch cimport Scratch

cnp.import_array()


cdef class Criterion:
    """The base of all criteria. Each thread has an instance; they share `rows` and `cache`.

    A criterion implements `describe`, `scan` and `rank_levels`. It never sees thresholds,
    missing values or categories: the search hands it rows in some order, and it finds the best
    place to cut them.
    """

    def __init__(self, target, rows, cache):
        """`cache` has `row_bytes(target)` bytes per row, for `describe` to fill."""
        self.arrays = target, rows, cache
        self.rows = <const int32_t*>address(rows)
        self.n_rows = len(rows)
        self.weights = <const double*>address(target.weights)
        self.cache = address(cache)
        self.n_outputs = self.n_values = target.y.shape[1]
        self.arranged = Scratch()
        self.listed = Scratch()

    def measure(self, cnp.ndarray nodes, cnp.ndarray values):
        """Describe nodes that have their start and size; `values` is (nodes, n_values)."""
        cdef Node* node = <Node*>address(nodes)
        cdef double* value = <double*>address(values)
        cdef Py_ssize_t i, n = nodes.shape[0]
        with nogil:
            for i in range(n):
                node[i].weight = weigh(self, node + i)
                self.describe(node + i, value + i * self.n_values)

    cdef int pause(self) except -1 with gil:
        self.effort = 0
        self.on_pause()
        return 0

    cdef int describe(self, Node* node, double* value) except -1 nogil:
        """Find a node's value, impurity, ceiling and step, and cache its rows by position."""
        return 0

    cdef int enter(self, const Node* node) except -1 nogil:
        """Prepare to scan a node that is not pure."""
        self.node, self.attainable = node, node.ceiling
        # Neighbouring cuts at a smooth optimum differ by about 4 / size**2 of their gain.
        self.tie = min(max(0.0625 / node.size / node.size, 6e-14), 1e-10)
        self.noise = 1e-18 * node.ceiling
        return 0

    cdef int scan(self, const Order* order, Cut* best) except -1 nogil:
        """Accept the lowest of the best cuts between distinct values, if it beats the bar."""
        return 0

    cdef int rank_levels(self, const Levels* levels, double* keys) except -1 nogil:
        """Give each level a key, such that good subsets are cuts in the order of the keys."""
        return 0

    cdef int scan_levels(
        self, const Levels* levels, const Entry* ranking, Cut* best
    ) except -1 nogil:
        """Do as `scan`, with whole levels in this order."""
        cdef const Entry* source = levels.order.entries
        cdef Entry* entries = <Entry*>self.arranged.reserve(sizeof(Entry) * self.node.size)
        cdef Order order = levels.order[0]
        cdef Py_ssize_t i, start, size
        order.entries = entries
        for i in range(levels.n):
            start = levels.starts[ranking[i] & POSITION]
            size = levels.starts[(ranking[i] & POSITION) + 1] - start
            memcpy(entries, source + start, sizeof(Entry) * size)
            entries += size
        memcpy(entries, source + order.n, sizeof(Entry) * order.n_missing)
        return self.scan(&order, best)

    cdef int tally_levels(self, const Levels* levels) except -1 nogil:
        """Prepare for calls of `subset_gain`."""
        return 0

    cdef double subset_gain(self, const Levels* levels, uint32_t subset) except? -2 nogil:
        """Return the gain of sending these levels left, or -1 if the limits forbid it."""
        cdef Entry ranking[32]
        cdef Py_ssize_t level, n_rows = 0, low = 0, high = levels.n
        for level in range(levels.n):
            if has_level(subset, level):
                ranking[low] = level
                low += 1
                n_rows += levels.starts[level + 1] - levels.starts[level]
            else:
                high -= 1
                ranking[high] = level
        cdef Cut cut = Cut(gain=-1, bar=-1 - self.node.ceiling, at=0, first=n_rows, last=n_rows)
        self.scan_levels(levels, ranking, &cut)
        return cut.gain

    cdef const Entry* every_row(self, const Order* order) except NULL nogil:
        """Return the order's n + n_zero entries, with a sparse column's zeros spelt out."""
        cdef Py_ssize_t i, size = self.node.size, start = self.node.start, at = order.gap
        if not order.n_zero:
            return order.entries
        cdef Entry* entries = <Entry*>self.listed.reserve((sizeof(Entry) + 1) * size)
        cdef uint8_t* is_listed = <uint8_t*>(entries + size)
        memset(is_listed, 0, size)
        for i in range(order.n + order.n_missing):
            is_listed[(order.entries[i] & POSITION) - start] = True
        memcpy(entries, order.entries, sizeof(Entry) * order.gap)
        for i in range(size):
            if not is_listed[i]:
                entries[at] = (start + i) | (TIED if at > order.gap else 0)
                at += 1
        memcpy(entries + at, order.entries + order.gap, sizeof(Entry) * (order.n - order.gap))
        return entries
