"""Absolute error: the criterion whose nodes predict a median.

Absolute error adds up over bands of the target. So a distance from the node's median is cut
into a near part, up to a cap, and the far rest. The far parts gain exactly nothing unless a cut
isolates them, and no outlier, however vast, blurs the gains among the other rows.
"""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from .common cimport POSITION, TIED, Entry, Levels, Node, Order, address
from .criterion cimport (
    FULL_SCALE,
    Criterion,
    Cut,
    accept,
    is_heavy_enough,
    is_monotonic,
    spend,
    weight_at,
    whole_weight,
)
from .piles cimport Pile, clear_pile, median_of, pile_bytes, put, relief
from .scratch cimport Scratch
from .sort cimport argsort
from .tallies cimport Pair

cnp.import_array()

cdef enum:
    CAP = 1000  # times the distance of the farther quartile

cdef struct Ranked:  # both parts are weight * distance / node.step
    Pair near
    double far
    int32_t rank  # of y in the node

cdef struct Band:
    const Ranked* rows
    double far_unit  # 0 for the near parts

cdef struct Known:  # about one cut, before the last sweep
    double gain
    double right_median


cdef inline void put_row(Pile* pile, Band band, Entry entry, int64_t sign) noexcept nogil:
    cdef const Ranked* row = band.rows + (entry & POSITION)
    cdef Pair pair = row.near
    if band.far_unit:
        pair.amount = <int64_t>(row.far / band.far_unit)
    put(pile, row.rank, pair, sign)


cdef class Medians(Criterion):
    """Caches a `Ranked` per output and row."""

    cdef const double* y
    cdef Scratch cells
    cdef Scratch work
    cdef double far_unit  # 0 if the node has no far parts
    cdef double nudge
    cdef int64_t scanned_weight

    def __init__(self, target, rows, cache):
        super().__init__(target, rows, cache)
        self.y = <const double*>address(target.y)
        self.exhaustive_levels = 6
        self.cells = Scratch()
        self.work = Scratch()

    @staticmethod
    def row_bytes(target):
        return sizeof(Ranked) * target.y.shape[1]

    cdef inline Ranked* cached(self, Py_ssize_t output) noexcept nogil:
        return <Ranked*>self.cache + output * self.n_rows

    cdef inline double target_at(self, Py_ssize_t position, Py_ssize_t output) noexcept nogil:
        return self.y[self.rows[position] * self.n_outputs + output]

    cdef int describe(self, Node* node, double* value) except -1 nogil:
        cdef Py_ssize_t k, position
        cdef double distance, near, reach = 0, quartile = 0
        cdef double whole = FULL_SCALE if self.weights else node.size
        cdef Ranked* row
        for k in range(self.n_outputs):
            self.rank_rows(node, k, value + k, &quartile)
            for position in range(node.start, node.start + node.size):
                reach = max(reach, fabs(self.target_at(position, k) - value[k]))
        node.impurity = node.ceiling = node.step = 0
        if reach < 1e-280:
            return 0
        if quartile > 1e-280:
            reach = min(reach, max(CAP * quartile, 1e-200 * reach))
        node.step = reach * whole / FULL_SCALE
        for k in range(self.n_outputs):
            for position in range(node.start, node.start + node.size):
                row, distance = self.cached(k) + position, self.target_at(position, k) - value[k]
                row.near.weight = 1
                if self.weights:
                    row.near.weight = whole_weight(weight_at(self, position), node.weight)
                near = min(max(distance, -reach), reach)
                row.far = row.near.weight * ((distance - near) / node.step)
                near = row.near.weight * (near / node.step)
                row.near.amount = <int64_t>near + (0 < near < 1) - (-1 < near < 0)
                node.ceiling += fabs(near + row.far)
        node.impurity = node.ceiling * node.step / whole / self.n_outputs
        return 0

    cdef int rank_rows(
        self, const Node* node, Py_ssize_t output, double* median, double* quartile
    ) except -1 nogil:
        """Cache an output's ranks, find its median, and raise `quartile` to its own distance."""
        cdef Py_ssize_t i = 0, n = node.size
        cdef double* values = <double*>self.work.reserve((3 * sizeof(double) + sizeof(Entry)) * n)
        cdef Entry* ranking = <Entry*>(values + 3 * n)
        cdef double seen = 0, half = node.weight / 2, slack = 1e-12 * half, lower = 0
        for i in range(n):
            values[i] = self.target_at(node.start + i, output)
        argsort(values, n, ranking, <uint64_t*>(values + n))
        for i in range(n):
            ranking[i] &= POSITION
            self.cached(output)[node.start + ranking[i]].rank = i
        for i in range(n):
            if seen < half - slack:
                lower = values[ranking[i]]
            seen += weight_at(self, node.start + ranking[i])
            if seen > half + slack:
                break
        median[0] = (lower + values[ranking[i]]) / 2
        quartile[0] = max(
            quartile[0],
            median[0] - values[ranking[n // 4]],
            values[ranking[n - 1 - n // 4]] - median[0],
        )
        return 0

    cdef int enter(self, const Node* node) except -1 nogil:
        cdef Py_ssize_t k, position, n_lost = 0, n = node.size * self.n_outputs
        cdef double near = 0, far = 0
        cdef int64_t amount
        Criterion.enter(self, node)
        self.cells.reserve(pile_bytes(node.size))
        for k in range(self.n_outputs):
            for position in range(node.start, node.start + node.size):
                near += fabs(<double>self.cached(k)[position].near.amount)
                far += fabs(self.cached(k)[position].far)
        self.far_unit = far / FULL_SCALE
        self.noise = self.tie * near + 4.0 * n
        # If the weights or the target span so many magnitudes that many rows are still lost in
        # rounding, the tie rule would peel them off one at a time. A nudge favours even cuts.
        for position in range(node.start, node.start + node.size):
            amount = self.cached(0)[position].near.amount
            n_lost += amount != 0 and fabs(<double>amount) < self.noise
        self.nudge = 32 * self.noise / node.size if 4 * n_lost > node.size > 100 else 0
        return 0

    cdef int scan(self, const Order* order, Cut* best) except -1 nogil:
        cdef const Entry* entries = self.every_row(order)
        cdef Py_ssize_t k, n = order.n + order.n_zero, last = self.n_outputs - 1
        cdef size_t size = sizeof(Known) * n
        cdef Known* known = <Known*>memset(self.work.reserve(size), 0, size)
        cdef Band band
        cdef double unsplit
        for k in range(self.n_outputs if self.far_unit else 0):
            band = Band(self.cached(k), self.far_unit)
            unsplit = self.sweep_right_sides(band, entries, n, best, known)
            self.sweep_left_sides(band, entries, unsplit, False, best, known)
        for k in range(self.n_outputs):
            band = Band(self.cached(k), 0)
            unsplit = self.sweep_right_sides(band, entries, n, best, known)
            self.sweep_left_sides(band, entries, unsplit, k == last, best, known)
        return 0

    cdef double sweep_right_sides(
        self, Band band, const Entry* entries, Py_ssize_t n, const Cut* cuts, Known* known
    ) except? -1 nogil:
        """Add each right side's relief to its cut's gain. Return the relief of all the rows."""
        cdef Pile pile
        cdef Py_ssize_t at
        cdef double unit = band.far_unit or 1
        clear_pile(&pile, <Pair*>self.cells.data, self.node.size)
        for at in range(n - 1, -1, -1):
            spend(self, 50)
            put_row(&pile, band, entries[at], 1)
            if cuts.first <= at <= cuts.last and not entries[at] & TIED:
                known[at].gain += unit * relief(&pile) + self.nudge * min(at, n - at)
                if self.direction:
                    known[at].right_median = median_of(&pile)
        self.scanned_weight = pile.total.weight
        return relief(&pile)

    cdef int sweep_left_sides(
        self, Band band, const Entry* entries, double unsplit, bint is_last, Cut* best, Known* known
    ) except -1 nogil:
        """Add the left sides' relief too. The last sweep has whole gains, and accepts cuts."""
        cdef Pile pile
        cdef Py_ssize_t at
        cdef double gain, risk = 0, unit = band.far_unit or 1
        clear_pile(&pile, <Pair*>self.cells.data, self.node.size)
        for at in range(1, best.last + 1):
            spend(self, 50)
            put_row(&pile, band, entries[at - 1], 1)
            if at < best.first or entries[at] & TIED:
                continue
            if not is_last:
                known[at].gain += unit * (relief(&pile) - unsplit)
            elif known[at].gain + (pile.distance - risk - unsplit) > best.bar:  # risk only grows
                gain = relief(&pile)
                risk, gain = pile.distance - gain, known[at].gain + (gain - unsplit)
                if gain > best.bar and self.keeps_limits(pile, known[at].right_median):
                    accept(self, best, gain, at)
        return 0

    cdef bint keeps_limits(self, Pile left, double right_median) noexcept nogil:
        cdef double lighter = min(left.total.weight, self.scanned_weight - left.total.weight)
        cdef double step = self.node.step, slack = self.noise * step / self.scanned_weight
        if not is_heavy_enough(self, lighter / (FULL_SCALE if self.weights else self.node.size)):
            return False
        return not self.direction or is_monotonic(
            self, median_of(&left) * step, right_median * step, slack
        )

    cdef int rank_levels(self, const Levels* levels, double* keys) except -1 nogil:
        """Rank by the sum of the outputs' medians."""
        cdef Py_ssize_t level, k, i
        cdef const Entry* entries = levels.order.entries
        cdef Pile pile
        clear_pile(&pile, <Pair*>self.cells.data, self.node.size)
        for level in range(levels.n):
            keys[level] = 0
            for k in range(self.n_outputs):
                for i in range(levels.starts[level], levels.starts[level + 1]):
                    put_row(&pile, Band(self.cached(k), 0), entries[i], 1)
                keys[level] += median_of(&pile)
                for i in range(levels.starts[level], levels.starts[level + 1]):
                    put_row(&pile, Band(self.cached(k), 0), entries[i], -1)
        return 0
