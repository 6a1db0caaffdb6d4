"""Move the rows of nodes to their children, once each row has its side."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ..columns.partition cimport Partitioner
from ..criteria.scanner cimport Scanner
from ..records cimport Node


cdef inline void swap_rows(
    uint32_t* words, Py_ssize_t width, const int32_t* left, const int32_t* right, Py_ssize_t n
) noexcept nogil:
    """Swap n pairs of rows, of so many words each."""
    cdef Py_ssize_t i, k
    cdef uint32_t* one
    cdef uint32_t* other
    for i in range(n):
        one, other = words + left[i] * width, words + right[i] * width
        for k in range(width):
            one[k], other[k] = other[k], one[k]


@cython.final
cdef class Divider:
    """One thread's means of making children.

    The left child takes its parent's first positions. The rows there that belong on the right
    trade places, in order, with those further on that belong on the left. Each child lists the
    positions that it traded in `swaps`, from its start, for the columns to follow later.
    """

    cdef Scanner scanner
    cdef Partitioner partitioner
    cdef const uint8_t[::1] side
    cdef int32_t[::1] swaps
    # What moves with a row, as 32-bit words.
    cdef uint32_t[::1] rows
    cdef uint32_t[:, ::1] targets
    cdef uint32_t[::1] weights

    def __init__(self, scanner, partitioner, side, swaps, rows, targets, weights):
        self.scanner, self.partitioner, self.side, self.swaps = scanner, partitioner, side, swaps
        self.rows, self.targets = rows.view("u4"), targets.view("u4")
        self.weights = None if weights is None else weights.view("u4")

    def divide(
        self, const int64_t[::1] nodes, double patience, Node[::1] children, double[:, ::1] values
    ):
        """Write two children for each node, and their values.

        A child's stage is its size times `patience`, or its parent's if that is less.
        """
        cdef Py_ssize_t i, k
        cdef const Node* parent
        with nogil:
            for i in range(nodes.shape[0]):
                self.partitioner.update(&nodes[0], i, 0, self.partitioner.columns.n_columns)
                parent = &self.partitioner.columns.nodes[nodes[i]]
                self.move_rows(parent.start, parent.size, &children[2 * i])
                for k in range(2 * i, 2 * i + 2):
                    children[k].is_stale, children[k].parent_stage = True, parent.stage
                    children[k].stage = <int32_t>min(children[k].size * patience, parent.stage)
                    self.scanner.measure_node(&children[k], &values[k, 0])

    cdef int move_rows(self, int32_t start, int32_t size, Node* pair) except -1 nogil:
        cdef const uint8_t* side = &self.side[0]
        cdef int32_t position, n_right = 0, n = 0, stop = start + size
        for position in range(start, stop):
            n_right += side[position]
        if not 0 < n_right < size:
            with gil:
                raise ValueError("A split must send some of its node's rows each way.")
        cdef int32_t middle = stop - n_right
        cdef int32_t* left = &self.swaps[start]
        cdef int32_t* right = &self.swaps[middle]
        for position in range(start, middle):
            left[n] = position
            n += side[position]
        pair[0].start, pair[0].size, pair[0].n_swaps = start, middle - start, n
        pair[1].start, pair[1].size, pair[1].n_swaps = middle, n_right, n
        n = 0
        for position in range(middle, stop):
            right[n] = position
            n += 1 - side[position]
        swap_rows(&self.rows[0], 1, left, right, n)
        swap_rows(&self.targets[0, 0], self.targets.shape[1], left, right, n)
        if self.weights is not None:
            swap_rows(&self.weights[0], 2, left, right, n)
        return 0
