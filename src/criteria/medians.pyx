"""Absolute error: the criterion whose nodes predict a median.

Absolute error adds up over bands of the target. So a distance from the node's median is cut
into a near part, up to a cap, and the far rest. The far parts gain exactly nothing unless a cut
isolates them, and no outlier, however vast, blurs the gains among the other rows.
"""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from ..columns.entries cimport POSITION, TIED, Categories, Entry, Order
from ..columns.sort cimport argsort
from ..records cimport Node, tie_tolerance
from ..scratch cimport Scratch
from .accumulators cimport Pair
from .rank_tree cimport RankTree, clear_tree, median_of, put, rank_tree_bytes, saving
from .scanner cimport (
    FULL_SCALE,
    Cut,
    Scanner,
    accept,
    is_heavy_enough,
    is_monotonic,
    power_of_two_above,
    scaled_weight,
    spend,
    unit_for,
    weight_at,
    whole_weight,
)

cdef enum:
    CAP = 1000  # times the distance of the farther quartile

cdef struct Ranked:  # both parts are weight * distance / node.unit
    Pair near
    double far
    int64_t rank  # of y in the node

cdef struct Band:
    const Ranked* rows
    double far_unit  # 0 for the near parts

cdef struct Partial:  # what is known of one cut before the last sweep
    double gain
    double right_median


cdef inline void put_row(RankTree* tree, Band band, Entry entry, int64_t sign) noexcept nogil:
    cdef const Ranked* row = band.rows + (entry & POSITION)
    cdef Pair pair = row.near
    if band.far_unit:
        pair.amount = <int64_t>(row.far / band.far_unit)
    put(tree, row.rank, pair, sign)


cdef class MedianScanner(Scanner):
    """`cache` is (outputs, rows, 4), and holds a `Ranked` for each output and row."""

    cdef const double[:, ::1] y
    cdef int64_t[:, :, ::1] cache
    cdef Scratch cells
    cdef Scratch work
    cdef double far_unit  # 0 if the node has no far parts
    cdef double nudge
    cdef int64_t scanned_weight

    def __init__(self, const double[:, ::1] y, weights, int64_t[:, :, ::1] cache):
        super().__init__(weights, y.shape[1])
        self.y, self.cache = y, cache
        self.cells, self.work = Scratch(), Scratch()

    cdef inline Ranked* cached(self, Py_ssize_t output) noexcept nogil:
        return <Ranked*>&self.cache[output, 0, 0]

    cdef int describe(self, Node* node, double* value) except -1 nogil:
        cdef Py_ssize_t k, position
        cdef double distance, near, reach = 0, quartile = 0, near_risk = 0
        cdef Ranked* row
        for k in range(self.n_outputs):
            self.rank_rows(node, k, value + k, &quartile)
            for position in range(node.start, node.start + node.size):
                reach = max(reach, fabs(self.y[position, k] - value[k]))
        if reach < 1e-280:
            return 0
        if quartile > 1e-280:
            reach = min(reach, max(CAP * quartile, 1e-200 * reach))
        node.unit = unit_for(self, node, reach)
        for k in range(self.n_outputs):
            for position in range(node.start, node.start + node.size):
                row, distance = self.cached(k) + position, self.y[position, k] - value[k]
                row.near.weight = 1
                if self.is_weighted:
                    row.near.weight = whole_weight(self.weights[position], node)
                near = min(max(distance, -reach), reach)
                row.far = row.near.weight * ((distance - near) / node.unit)
                near = row.near.weight * (near / node.unit)
                row.near.amount = <int64_t>near + (0 < near < 1) - (-1 < near < 0)
                node.scaled_risk += fabs(near + row.far)
                near_risk += fabs(near)
        node.impurity = node.scaled_risk * node.unit / scaled_weight(self, node) / self.n_outputs
        node.noise = tie_tolerance(node) * near_risk + 4.0 * node.size * self.n_outputs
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
            values[i] = self.y[node.start + i, output]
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
        cdef Py_ssize_t k, position, n_lost = 0
        cdef double far = 0
        cdef int64_t amount
        Scanner.enter(self, node)
        self.cells.reserve(rank_tree_bytes(node.size))
        for k in range(self.n_outputs):
            for position in range(node.start, node.start + node.size):
                far += fabs(self.cached(k)[position].far)
        self.far_unit = power_of_two_above(far) / FULL_SCALE if far else 0
        # If the weights or the target span so many magnitudes that many rows are still lost in
        # rounding, the tie rule would peel them off one at a time. A nudge favours even cuts.
        for position in range(node.start, node.start + node.size):
            amount = self.cached(0)[position].near.amount
            n_lost += amount != 0 and fabs(<double>amount) < node.noise
        self.nudge = 32 * node.noise / node.size if 4 * n_lost > node.size > 100 else 0
        return 0

    cdef int scan(self, const Order* order, Cut* best) except -1 nogil:
        cdef const Entry* entries = self.every_row(order)
        cdef Py_ssize_t k, n = order.n + order.n_zero, last = self.n_outputs - 1
        cdef size_t size = sizeof(Partial) * n
        cdef Partial* partial = <Partial*>memset(self.work.reserve(size), 0, size)
        cdef Band band
        cdef double unsplit
        for k in range(self.n_outputs if self.far_unit else 0):
            band = Band(self.cached(k), self.far_unit)
            unsplit = self.sweep_right_sides(band, entries, n, best, partial)
            self.sweep_left_sides(band, entries, unsplit, False, best, partial)
        for k in range(self.n_outputs):
            band = Band(self.cached(k), 0)
            unsplit = self.sweep_right_sides(band, entries, n, best, partial)
            self.sweep_left_sides(band, entries, unsplit, k == last, best, partial)
        return 0

    cdef double sweep_right_sides(
        self, Band band, const Entry* entries, Py_ssize_t n, const Cut* cuts, Partial* partial
    ) except? -1 nogil:
        """Add each right side's saving to its cut's gain. Return the saving of all the rows."""
        cdef RankTree tree
        cdef Py_ssize_t at
        cdef double unit = band.far_unit or 1
        clear_tree(&tree, <Pair*>self.cells.data, self.node.size)
        for at in range(n - 1, -1, -1):
            spend(self, 50)
            put_row(&tree, band, entries[at], 1)
            if cuts.first <= at <= cuts.last and not entries[at] & TIED:
                partial[at].gain += unit * saving(&tree) + self.nudge * min(at, n - at)
                if self.direction:
                    partial[at].right_median = median_of(&tree)
        self.scanned_weight = tree.total.weight
        return saving(&tree)

    cdef int sweep_left_sides(
        self,
        Band band,
        const Entry* entries,
        double unsplit,
        bint is_last,
        Cut* best,
        Partial* partial,
    ) except -1 nogil:
        """Add the left sides' saving too. The last sweep has whole gains, and accepts cuts."""
        cdef RankTree tree
        cdef Py_ssize_t at
        cdef double gain, risk = 0, unit = band.far_unit or 1
        clear_tree(&tree, <Pair*>self.cells.data, self.node.size)
        for at in range(1, best.last + 1):
            spend(self, 50)
            put_row(&tree, band, entries[at - 1], 1)
            if at < best.first or entries[at] & TIED:
                continue
            if not is_last:
                partial[at].gain += unit * (saving(&tree) - unsplit)
            elif partial[at].gain + (tree.distance - risk - unsplit) > best.to_beat:
                # That test used the left side's last known risk, which only grows.
                gain = saving(&tree)
                risk, gain = tree.distance - gain, partial[at].gain + (gain - unsplit)
                if gain > best.to_beat and self.keeps_limits(tree, partial[at].right_median):
                    accept(self, best, gain, at)
        return 0

    cdef bint keeps_limits(self, RankTree left, double right_median) noexcept nogil:
        cdef double lighter = min(left.total.weight, self.scanned_weight - left.total.weight)
        cdef double unit = self.node.unit, slack = self.node.noise * unit / self.scanned_weight
        if not is_heavy_enough(self, lighter / scaled_weight(self, self.node)):
            return False
        return not self.direction or is_monotonic(
            self, median_of(&left) * unit, right_median * unit, slack
        )

    cdef double rank_categories(self, const Categories* categories, double* keys) except -1 nogil:
        """Rank by the sum of the outputs' medians."""
        cdef Py_ssize_t category, k, i
        cdef const Entry* entries = categories.order.entries
        cdef RankTree tree
        clear_tree(&tree, <Pair*>self.cells.data, self.node.size)
        for category in range(categories.n):
            keys[category] = 0
            for k in range(self.n_outputs):
                for i in range(categories.starts[category], categories.starts[category + 1]):
                    put_row(&tree, Band(self.cached(k), 0), entries[i], 1)
                keys[category] += median_of(&tree)
                for i in range(categories.starts[category], categories.starts[category + 1]):
                    put_row(&tree, Band(self.cached(k), 0), entries[i], -1)
        return FULL_SCALE / scaled_weight(self, self.node)
