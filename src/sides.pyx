"""Apply the chosen splits: give every row its side, and note the rows that define each split."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from .columns cimport order_of
from .common cimport (
    LEFT,
    MISSING,
    NO_ROW,
    POSITION,
    RIGHT,
    UNKNOWN,
    ZERO_ROW,
    Entry,
    Levels,
    Listed,
    Node,
    Order,
    Split,
    address,
    prefetch,
)
from .criterion cimport Cut
from .records import LISTED
from .scratch cimport Scratch
from .search cimport Searcher
from .surrogates cimport Surrogates

cnp.import_array()

cdef enum:
    BY_SURROGATE = 4  # added to a side, so that later surrogates do not imitate it


cdef inline void paint(uint8_t* side, const Entry* entries, Py_ssize_t n, int to) noexcept nogil:
    """Give rows a side. A surrogate gives one only to the rows that have none."""
    cdef Py_ssize_t i
    if to & BY_SURROGATE:
        for i in range(n):
            if side[entries[i] & POSITION] == UNKNOWN:
                side[entries[i] & POSITION] = to
    else:
        for i in range(n):
            side[entries[i] & POSITION] = to


cdef class Marker:
    """One thread's means of setting `side`, by position, to LEFT or RIGHT."""

    cdef object array
    cdef uint8_t* side
    cdef Searcher searcher
    cdef Surrogates surrogates
    cdef Scratch listed
    cdef Py_ssize_t n_listed
    cdef Listed question  # the one that is being applied

    def __init__(self, Searcher searcher, side):
        self.array, self.side = side, <uint8_t*>address(side)
        self.searcher = searcher
        self.surrogates = Surrogates(searcher, side)
        self.listed = Scratch()

    def mark(self, cnp.ndarray nodes, cnp.ndarray questions, int32_t offset):
        """Apply the splits that are on these columns, and complete their records.

        `questions` has a row per node: its split, then room for any surrogates. Return the
        levels that nominal questions list, with the nodes numbered from `offset`, or None.
        """
        cdef const Node* node = <const Node*>address(nodes)
        cdef Split* split = <Split*>address(questions)
        cdef Py_ssize_t i, column, n = nodes.shape[0], width = questions.shape[1]
        self.n_listed = 0
        with nogil:
            for i in range(n):
                if i + 8 < n:
                    self.fetch(node + i + 8, split + (i + 8) * width)
                column = split[i * width].feature - self.searcher.first_feature
                if not 0 <= column < self.searcher.columns.n_columns:
                    continue
                if width > 1 or self.searcher.is_nominal[column]:
                    self.searcher.criterion.enter(node + i)
                self.question.node, self.question.rank = offset + i, 0
                self.apply_split(node + i, column, split + i * width)
                if width > 1:
                    self.apply_surrogates(node + i, split + i * width, width - 1)
        if not self.n_listed:
            return None
        listed = np.empty(self.n_listed, LISTED)
        memcpy(address(listed), self.listed.data, sizeof(Listed) * self.n_listed)
        return listed

    cdef inline void fetch(self, const Node* node, const Split* split) noexcept nogil:
        cdef Py_ssize_t column = split.feature - self.searcher.first_feature
        prefetch(self.searcher.columns.entries + column * self.searcher.columns.stride + node.start)

    cdef int apply_split(self, const Node* node, Py_ssize_t column, Split* split) except -1 nogil:
        cdef Order order = order_of(self.searcher.columns, node, column)
        cdef Cut cut = Cut(gain=0, bar=-node.ceiling, at=0, first=0, last=0)
        cdef Py_ssize_t low, present = order.n + order.n_zero
        if self.searcher.is_nominal[column] and self.searcher.directions[column]:
            self.searcher.subsets.find_levels(&order)
            self.searcher.subsets.sides[0] = LEFT
            self.searcher.subsets.sides[1] = RIGHT if split.cut < present else LEFT
            self.apply_levels(0, split)
        elif self.searcher.is_nominal[column]:
            # The search kept only the gain. Finding the subset again costs one column's worth.
            self.searcher.criterion.direction = 0
            self.searcher.try_levels(&order, 0, &cut)
            split.gain, split.missing = cut.gain / node.ceiling, UNKNOWN
            self.apply_levels(0, split)
        else:
            self.note_threshold(&order, split)
            # Only the side without the zeros, or else the smaller, is painted row by row.
            if split.cut > order.gap if order.n_zero else 2 * split.cut > present:
                low = split.cut - order.n_zero
                memset(self.side + node.start, LEFT, node.size)
                paint(self.side, order.entries + low, order.n - low, RIGHT)
            else:
                memset(self.side + node.start, RIGHT, node.size)
                paint(self.side, order.entries, split.cut, LEFT)
        paint(self.side, order.entries + order.n, order.n_missing, split.missing)
        return 0

    cdef int apply_surrogates(self, const Node* node, Split* split, Py_ssize_t n) except -1 nogil:
        cdef Py_ssize_t i, column, n_high
        cdef Split* surrogate
        cdef const Entry* entries
        cdef Order order
        cdef int low
        self.surrogates.find(split.feature - self.searcher.first_feature, split + 1, n)
        split.missing = self.surrogates.majority()
        for i in range(1, n + 1):
            surrogate, self.question.rank = split + i, i
            if surrogate.gain < 0:
                break
            column = surrogate.feature - self.searcher.first_feature
            order = order_of(self.searcher.columns, node, column)
            if self.searcher.is_nominal[column]:
                self.surrogates.match_levels(&order)
                self.apply_levels(BY_SURROGATE, surrogate)
                continue
            self.note_threshold(&order, surrogate)
            entries = self.searcher.criterion.every_row(&order)
            low = BY_SURROGATE | (RIGHT if surrogate.flipped else LEFT)
            paint(self.side, entries, surrogate.cut, low)
            n_high = order.n + order.n_zero - surrogate.cut
            paint(self.side, entries + surrogate.cut, n_high, low ^ 1)
        for i in range(node.start, node.start + node.size):
            self.side[i] = split.missing if self.side[i] == UNKNOWN else self.side[i] & 1
        return 0

    cdef int apply_levels(self, int flag, Split* split) except -1 nogil:
        """Apply and list the subset that was last found."""
        cdef const Levels* levels = &self.searcher.subsets.levels
        cdef const Entry* entries
        cdef Py_ssize_t level, most = self.n_listed + levels.n
        cdef Listed* listed = <Listed*>self.listed.reserve(sizeof(Listed) * most)
        for level in range(levels.n):
            self.question.side = self.searcher.subsets.sides[level]
            if self.question.side == UNKNOWN:
                continue
            entries = levels.order.entries + levels.starts[level]
            paint(
                self.side,
                entries,
                levels.starts[level + 1] - levels.starts[level],
                flag | self.question.side,
            )
            if entries[0] & MISSING:
                split.missing = self.question.side
            else:
                self.question.row = self.searcher.criterion.rows[entries[0] & POSITION]
                listed[self.n_listed] = self.question
                self.n_listed += 1
        return 0

    cdef inline void note_threshold(self, const Order* order, Split* split) noexcept nogil:
        split.below = self.row_at(order, split.cut - 1)
        split.above = self.row_at(order, split.cut)

    cdef inline int32_t row_at(self, const Order* order, Py_ssize_t at) noexcept nogil:
        if at >= order.n + order.n_zero:
            return NO_ROW
        if order.gap <= at < order.gap + order.n_zero:
            return ZERO_ROW
        if at >= order.gap:
            at -= order.n_zero
        return self.searcher.criterion.rows[order.entries[at] & POSITION]
