"""Give every row of a node the side to which a split, or else its surrogates, sends it."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..columns.columns cimport find_order
from ..columns.entries cimport POSITION, Categories, Entry, Order, find_categories
from ..columns.partition cimport Partitioner
from ..columns.values cimport value_at
from ..records cimport LEFT, RIGHT, UNKNOWN, Node, Split
from ..scratch cimport Scratch
from ..tree.questions cimport answer


cdef inline void set_side(uint8_t* side, const Entry* entries, Py_ssize_t n, int to) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        side[entries[i] & POSITION] = to


@cython.final
cdef class Sides:
    """One thread's means of setting `side`, by position."""

    def __init__(self, Partitioner partitioner, weights, side):
        self.partitioner, self.columns = partitioner, partitioner.columns
        self.weights, self.side, self.starts = weights, side, Scratch()

    def mark(self, const Node[::1] nodes, const Split[:, ::1] splits, codes, goes_left):
        """Send each row LEFT or RIGHT. `splits` has each node's own, then any surrogates."""
        cdef Py_ssize_t i, n = splits.shape[1]
        cdef const Split* split
        self.use_categories(codes, goes_left)
        with nogil:
            for i in range(nodes.shape[0]):
                self.partitioner.update(&nodes[0], i, 0, self.columns.n_columns)
                split = &splits[i, 0]
                if self.ask_all(&nodes[i], split, split.missing if n == 1 else UNKNOWN):
                    self.settle(&nodes[i], split, n)

    cdef void use_categories(self, const int64_t[::1] codes, const uint8_t[::1] goes_left):
        if codes.shape[0]:
            self.codes, self.goes_left = &codes[0], &goes_left[0]

    cdef int ask(self, const Split* split, Py_ssize_t position) noexcept nogil:
        """Return the side of one row, which is UNKNOWN if it cannot answer."""
        return answer(
            value_at(self.columns.values, split.feature, self.columns.rows[position]),
            split.threshold,
            split.flipped,
            self.codes + split.first_category,
            self.goes_left + split.first_category,
            split.n_categories,
        )

    cdef Py_ssize_t ask_all(self, const Node* node, const Split* split, int rest) except -1 nogil:
        """Do as `ask` for a whole node, but send missing values to `rest`.

        The sorted column spares reading most of the values. Return whether any side may be UNKNOWN.
        """
        cdef uint8_t* side = &self.side[0]
        cdef Order order
        cdef Categories categories
        cdef Py_ssize_t i, low
        cdef int found
        cdef bint is_open = False
        if split.cut < 0 or not find_order(self.columns, node, split.feature, &order):
            for i in range(node.start, node.start + node.size):
                side[i] = self.ask(split, i)
            return True
        if isnan(split.threshold):
            categories = find_categories(
                &order, <int32_t*>self.starts.reserve(sizeof(int32_t) * (order.n + 1))
            )
            for i in range(categories.n):
                low = categories.starts[i]
                found = self.ask(split, order.entries[low] & POSITION)
                set_side(side, order.entries + low, categories.starts[i + 1] - low, found)
                is_open |= found == UNKNOWN
        # Only the side without the zeros, or else the smaller, is set row by row.
        elif split.cut > order.gap if order.n_zero else 2 * split.cut > order.n:
            low = split.cut - order.n_zero
            memset(side + node.start, LEFT, node.size)
            set_side(side, order.entries + low, order.n - low, RIGHT)
        else:
            memset(side + node.start, RIGHT, node.size)
            set_side(side, order.entries, split.cut, LEFT)
        set_side(side, order.entries + order.n, order.n_missing, rest)
        return is_open or order.n_missing and rest == UNKNOWN

    cdef void settle(self, const Node* node, const Split* splits, Py_ssize_t n) noexcept nogil:
        """Place the rows that could not answer the first of a node's n splits."""
        cdef Py_ssize_t k, position
        for position in range(node.start, node.start + node.size):
            k = 1
            while self.side[position] == UNKNOWN and k < n and splits[k].score >= 0:
                self.side[position] = self.ask(splits + k, position)
                k += 1
        cdef int rest = self.heavier(node) if splits.missing == UNKNOWN else splits.missing
        for position in range(node.start, node.start + node.size):
            if self.side[position] == UNKNOWN:
                self.side[position] = rest

    cdef int heavier(self, const Node* node) noexcept nogil:
        """Return the side that has more weight so far; the right one in a tie."""
        cdef Py_ssize_t position
        cdef double by_side[3]
        by_side[LEFT] = by_side[RIGHT] = by_side[UNKNOWN] = 0
        for position in range(node.start, node.start + node.size):
            by_side[self.side[position]] += 1 if self.weights is None else self.weights[position]
        return LEFT if by_side[LEFT] > by_side[RIGHT] * (1 + 1e-10) else RIGHT
