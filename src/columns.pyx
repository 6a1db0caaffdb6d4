"""The layout of the sorted columns."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from .common cimport Entry, Node, address

cnp.import_array()


cdef class Columns:
    """Sorted columns, in which every node has a part of its own.

    Dense: `entries` is (columns, rows + 1), and a node is one slice of every column. The extra
    cell takes the stray write of a branch-free partition.

    Sparse: `entries` lists the non-zero cells, and `tags` gives twice the column of each, plus
    one if it sorts after zero. The node that starts at position p has the cells
    spans[p, 0]:spans[p, 1], by column and then by value.
    """

    def __init__(self, Py_ssize_t n_columns, entries, tags=None, spans=None):
        self.arrays = entries, tags, spans
        self.n_columns = n_columns
        self.entries = <Entry*>address(entries)
        self.stride = entries.shape[entries.ndim - 1]
        self.tags = <int32_t*>address(tags)
        self.spans = <int64_t*>address(spans)

    cdef Py_ssize_t first_cell(self, const Node* node, Py_ssize_t column) noexcept nogil:
        """Find the node's first sparse cell in this column or a later one."""
        cdef const int64_t* span = self.spans + 2 * <Py_ssize_t>node.start
        cdef Py_ssize_t middle, low = span[0], high = span[1]
        while column and low < high:
            middle = (low + high) // 2
            if self.tags[middle] >> 1 < column:
                low = middle + 1
            else:
                high = middle
        return low
