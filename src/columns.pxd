from libc.stdint cimport int32_t, int64_t, uint8_t

from .common cimport MISSING, TIED, Entry, Node, Order, all_tied, prefetch


cdef class Columns:
    cdef readonly object arrays
    cdef readonly Py_ssize_t n_columns
    cdef Entry* entries
    cdef Py_ssize_t stride
    cdef int32_t* tags
    cdef int64_t* spans

    cdef Py_ssize_t first_cell(self, const Node* node, Py_ssize_t column) noexcept nogil


# A visit to the columns that vary in one node, in ascending order.
cdef struct Walk:
    Py_ssize_t column  # the one last returned
    Py_ssize_t stop
    Py_ssize_t cell  # the next sparse cell
    const Node* node
    const uint8_t* wanted  # by column; NULL for all


cdef inline Walk walk_columns(
    Columns columns, const Node* node, Py_ssize_t first, Py_ssize_t stop, const uint8_t* wanted
) noexcept nogil:
    cdef Py_ssize_t cell = columns.first_cell(node, first) if columns.tags else 0
    return Walk(first - 1, stop, cell, node, wanted)


cdef inline bint is_constant(const Entry* entries, Py_ssize_t n) noexcept nogil:
    if entries[0] & TIED:
        return True
    if not entries[n - 1] & TIED:
        return n == 1
    # From the end, because the rare values of a mostly constant column are usually the high ones.
    while n > 33:
        n -= 32
        if not all_tied(entries + n, 32):
            return False
    return all_tied(entries + 1, n - 1)


cdef inline bint next_order(Columns columns, Walk* walk, Order* order) noexcept nogil:
    """Move on to the next column and describe it in `order`. Return False at the end."""
    cdef Py_ssize_t end, n
    while True:
        order.gap = 0
        if columns.tags:
            end = columns.spans[2 * <Py_ssize_t>walk.node.start + 1]
            walk.column = columns.tags[walk.cell] >> 1 if walk.cell < end else walk.stop
            order.entries, n = columns.entries + walk.cell, 0
            while walk.cell < end and columns.tags[walk.cell] >> 1 == walk.column:
                order.gap += 1 - (columns.tags[walk.cell] & 1)
                walk.cell += 1
                n += 1
        else:
            walk.column += 1
            order.entries = columns.entries + walk.column * columns.stride + walk.node.start
            n = walk.node.size
            prefetch(order.entries + n + 32)  # small nodes are too many streams for the hardware
        if walk.column >= walk.stop:
            return False
        if walk.wanted and not walk.wanted[walk.column]:
            continue
        if n < walk.node.size or not is_constant(order.entries, n):
            break
    order.n_zero = walk.node.size - n
    order.n = n
    while order.n and order.entries[order.n - 1] & MISSING:
        order.n -= 1
    order.n_missing = n - order.n
    return True


cdef inline Order order_of(Columns columns, const Node* node, Py_ssize_t column) noexcept nogil:
    """Describe a column that varies in the node."""
    cdef Order order = Order(NULL, 0, 0, 0, 0)
    cdef Walk walk = walk_columns(columns, node, column, column + 1, NULL)
    next_order(columns, &walk, &order)
    return order
