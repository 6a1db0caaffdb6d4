"""Breiman's surrogates: the splits on other columns that best imitate a node's own."""

cimport numpy as cnp
from libc.stdint cimport uint8_t

from .columns cimport Walk, next_order, walk_columns
from .common cimport LEFT, NO_ROW, POSITION, RIGHT, TIED, UNKNOWN, Node, Order, Split, address
from .criterion cimport weight_at
from .search cimport Searcher

cnp.import_array()


cdef inline Votes less(Votes votes, Votes other) noexcept nogil:
    return Votes(votes.left - other.left, votes.right - other.right, votes.n - other.n)


cdef class Surrogates:
    """Works on the node that the criterion has entered, once its rows have their sides."""

    def __init__(self, Searcher searcher, side):
        self.searcher = searcher
        self.side = <const uint8_t*>address(side)

    cdef void vote(self, Py_ssize_t position, int sign, Votes* votes) noexcept nogil:
        cdef double weight = sign * weight_at(self.searcher.criterion, position)
        votes.left += weight * (self.side[position] == LEFT)
        votes.right += weight * (self.side[position] == RIGHT)
        votes.n += sign * (self.side[position] < UNKNOWN)

    cdef int majority(self) noexcept nogil:
        return LEFT if self.all.left > self.all.right * (1 + self.searcher.criterion.tie) else RIGHT

    cdef int find(self, Py_ssize_t primary, Split* found, Py_ssize_t n) except -1 nogil:
        """Write the n best surrogates that beat going with the majority, best first.

        Their `gain` is the share of the minority's weight that they win back, or else -1.
        """
        cdef const Node* node = self.searcher.criterion.node
        cdef Walk walk = walk_columns(
            self.searcher.columns, node, 0, self.searcher.columns.n_columns, self.searcher.can_split
        )
        cdef Order order
        cdef Split split = Split(-1, 0, -1, 0, NO_ROW, NO_ROW, UNKNOWN, False)
        cdef Py_ssize_t i
        self.all = Votes(0, 0, 0)
        for i in range(node.start, node.start + node.size):
            self.vote(i, 1, &self.all)
        for i in range(n):
            found[i] = split
        cdef double total = self.all.left + self.all.right, agreed
        cdef double minority = min(self.all.left, self.all.right)
        cdef double slack = self.searcher.criterion.tie * total / minority

        while next_order(self.searcher.columns, &walk, &order):
            # A surrogate could route rows against its own column's monotonic constraint.
            if walk.column == primary or self.searcher.directions[walk.column]:
                continue
            if self.searcher.is_nominal[walk.column]:
                agreed, split.flipped = self.match_levels(&order), False
                if self.searcher.penalties[walk.column]:  # each level matches one row for free
                    agreed -= self.searcher.subsets.levels.n * total / self.all.n
            else:
                agreed = self.match_numbers(&order, &split)
            split.feature = self.searcher.first_feature + walk.column
            split.gain = (agreed - (total - minority)) / minority
            i = n
            while i and split.gain > max(found[i - 1].gain, 0.0) + slack:
                i -= 1
                if i + 1 < n:
                    found[i + 1] = found[i]
                found[i] = split
        return 0

    cdef double match_numbers(self, const Order* order, Split* split) noexcept nogil:
        """Find the cut that agrees on most weight, with two rows or more on each side."""
        cdef Votes low = Votes(0, 0, 0), high = self.all, zeros
        cdef Py_ssize_t i
        cdef double agreed, most = 0
        cdef double slack = self.searcher.criterion.tie * (self.all.left + self.all.right)
        for i in range(order.n, order.n + order.n_missing):
            self.vote(order.entries[i] & POSITION, -1, &high)
        cdef Votes present = high
        if order.n_zero:
            zeros = present
            for i in range(order.n):
                self.vote(order.entries[i] & POSITION, -1, &zeros)

        cdef Py_ssize_t at = 0
        i = 0
        while at < order.n + order.n_zero:
            low = less(present, high)
            agreed = max(low.left + high.right, low.right + high.left)
            if agreed > most + slack and min(low.n, high.n) >= 2:
                most, split.cut, split.flipped = agreed, at, agreed > low.left + high.right
            if order.n_zero and at == order.gap:
                high = less(high, zeros)
                at += order.n_zero
                continue
            while True:
                self.vote(order.entries[i] & POSITION, -1, &high)
                i, at = i + 1, at + 1
                if i == order.n or not order.entries[i] & TIED:
                    break
        return most

    cdef double match_levels(self, const Order* order) except -1 nogil:
        """Leave each level's side in the searcher's subsets, and return the weight that agrees."""
        cdef Py_ssize_t level, i
        cdef double agreed = 0, tie = self.searcher.criterion.tie
        cdef Votes votes
        self.searcher.subsets.find_levels(order)
        cdef uint8_t* sides = self.searcher.subsets.sides
        for level in range(self.searcher.subsets.levels.n):
            votes = Votes(0, 0, 0)
            for i in range(
                self.searcher.subsets.levels.starts[level],
                self.searcher.subsets.levels.starts[level + 1],
            ):
                self.vote(order.entries[i] & POSITION, 1, &votes)
            agreed += max(votes.left, votes.right)
            if not votes.n:
                sides[level] = UNKNOWN
            elif min(votes.left, votes.right) * (1 + tie) >= max(votes.left, votes.right):
                sides[level] = self.majority()
            else:
                sides[level] = LEFT if votes.left > votes.right else RIGHT
        return agreed
