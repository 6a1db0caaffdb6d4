cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..prefetch cimport prefetch
from ..records cimport Node
from .entries cimport MISSING, Entry, Order, is_constant
from .values cimport Values


@cython.final
cdef class Columns:
    cdef readonly Values values
    cdef readonly Py_ssize_t n_columns
    cdef readonly Py_ssize_t n_cells
    cdef readonly const int32_t[::1] features  # by column, ascending
    cdef int32_t[::1] column_of  # by feature; -1 if it has no column
    cdef int32_t[::1] rows  # by position
    cdef Entry[:, ::1] entries
    cdef readonly bint is_sparse
    cdef int32_t[::1] tags
    cdef int64_t[:, ::1] spans

    cdef Py_ssize_t first_cell(self, const Node* node, Py_ssize_t column) noexcept nogil


# A visit to the columns that vary in one node, in ascending order.
cdef struct Visit:
    Py_ssize_t column  # the one last returned
    Py_ssize_t stop
    Py_ssize_t cell  # the next sparse cell
    const Node* node
    const uint8_t* wanted  # by feature; NULL for all


cdef inline Visit visit_columns(
    Columns columns, const Node* node, Py_ssize_t first, Py_ssize_t stop, const uint8_t* wanted
) noexcept nogil:
    cdef Py_ssize_t cell = columns.first_cell(node, first) if columns.is_sparse else 0
    return Visit(first - 1, stop, cell, node, wanted)


cdef inline bint next_order(Columns columns, Visit* visit, Order* order) noexcept nogil:
    """Move on to the next column and describe it in `order`. Return False at the end."""
    cdef Py_ssize_t end, n = 0
    while True:
        order.gap = 0
        if columns.is_sparse:
            end = columns.spans[visit.node.start, 1]
            visit.column = columns.tags[visit.cell] >> 1 if visit.cell < end else visit.stop
            order.entries, n = &columns.entries[0, visit.cell], 0
            while visit.cell < end and columns.tags[visit.cell] >> 1 == visit.column:
                order.gap += 1 - (columns.tags[visit.cell] & 1)
                visit.cell += 1
                n += 1
        else:
            visit.column += 1
        if visit.column >= visit.stop:
            return False
        if visit.wanted and not visit.wanted[columns.features[visit.column]]:
            continue
        if not columns.is_sparse:
            order.entries, n = &columns.entries[visit.column, visit.node.start], visit.node.size
            prefetch(order.entries + n + 32)  # small nodes are too many streams for the hardware
        if n < visit.node.size or not is_constant(order.entries, n):
            break
    order.n_zero = visit.node.size - n
    order.n = n
    while order.n and order.entries[order.n - 1] & MISSING:
        order.n -= 1
    order.n_missing = n - order.n
    return True


cdef inline bint find_order(
    Columns columns, const Node* node, Py_ssize_t feature, Order* order
) noexcept nogil:
    """Describe one feature in `order`. Return False if it has no column that varies in the node."""
    cdef Py_ssize_t column = columns.column_of[feature]
    if column < 0:
        return False
    cdef Visit visit = visit_columns(columns, node, column, column + 1, NULL)
    return next_order(columns, &visit, order)
