"""Absolute error: the criterion whose nodes predict a median."""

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
from .scratch cimport Scratch
from .sort cimport argsort
from .tallies cimport Pair

cnp.import_array()

cdef enum:
    FAN_BITS = 3
    FAN = 8
    MAX_TIERS = 12

cdef struct Ranked:
    Pair pair  # the amount is weight * (y - the node's median) / node.step
    int32_t rank  # of y in the node

# A set of rows as sums by rank: each cell of a tier sums FAN cells of the one below. A finger
# stays near the median, so finding it takes a few steps, and O(log n) whatever the weights.
cdef struct Pile:
    Pair* tiers[MAX_TIERS]
    int n_tiers
    Pair total
    Py_ssize_t finger
    Pair below  # the rows that rank below the finger

cdef struct Known:  # about one cut, before the last sweep
    double gain  # all but the last output's risk on the left
    double right_median


cdef inline void bump(Pair* sums, Pair pair, int64_t sign) noexcept nogil:
    sums.weight += sign * pair.weight
    sums.amount += sign * pair.amount


cdef inline void put(Pile* pile, const Ranked* row, int64_t sign) noexcept nogil:
    """Add a row to the pile, or take it out."""
    cdef int tier
    cdef Pair pair = row.pair
    cdef Py_ssize_t rank = row.rank
    for tier in range(pile.n_tiers):
        bump(pile.tiers[tier] + (rank >> (FAN_BITS * tier)), pair, sign)
    bump(&pile.total, pair, sign)
    bump(&pile.below, pair, sign * (rank < pile.finger))


cdef inline double seek(Pile* pile, int64_t weight) noexcept nogil:
    """Move the finger to the row that brings the sum up to this weight, and return its value."""
    cdef Py_ssize_t at = pile.finger
    cdef Pair below = pile.below
    cdef int tier = 0
    while below.weight >= weight:
        at -= 1
        bump(&below, pile.tiers[tier][at], -1)
        if at % FAN == 0 and below.weight >= weight:
            at, tier = at >> FAN_BITS, tier + 1
    while True:
        if below.weight + pile.tiers[tier][at].weight < weight:
            bump(&below, pile.tiers[tier][at], 1)
            at += 1
            if at % FAN == 0:
                at, tier = at >> FAN_BITS, tier + 1
        elif tier:
            at, tier = at << FAN_BITS, tier - 1
        else:
            pile.finger, pile.below = at, below
            return <double>pile.tiers[0][at].amount / pile.tiers[0][at].weight


cdef inline double risk_of(Pile* pile) noexcept nogil:
    cdef double median = seek(pile, (pile.total.weight + 1) >> 1)
    return (
        (pile.total.amount - 2 * pile.below.amount)
        - median * (pile.total.weight - 2 * pile.below.weight)
    )


cdef double median_of(Pile* pile) noexcept nogil:
    """The mean of the lower and upper medians; rounded weights may miss half by a little."""
    cdef int64_t weight = pile.total.weight, slack = weight >> 40
    return (seek(pile, ((weight + 1) >> 1) - slack) + seek(pile, (weight >> 1) + 1 + slack)) / 2


cdef class Medians(Criterion):
    """Caches a `Ranked` per output and row."""

    cdef const double* y
    cdef Pile pile  # an empty one, once its cells are cleared
    cdef size_t pile_bytes
    cdef double nudge
    cdef int64_t scanned_weight
    cdef Scratch cells
    cdef Scratch work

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
        cdef double distance, reach = 0, whole = FULL_SCALE if self.weights else node.size
        cdef Pair* pair
        for k in range(self.n_outputs):
            value[k] = self.rank_rows(node, k)
            for position in range(node.start, node.start + node.size):
                reach = max(reach, fabs(self.target_at(position, k) - value[k]))
        node.impurity = node.ceiling = node.step = 0
        if reach < 1e-280:
            return 0
        node.step = reach * whole / FULL_SCALE
        for k in range(self.n_outputs):
            for position in range(node.start, node.start + node.size):
                pair = &self.cached(k)[position].pair
                pair.weight = 1
                if self.weights:
                    pair.weight = whole_weight(weight_at(self, position), node.weight)
                distance = pair.weight * ((self.target_at(position, k) - value[k]) / node.step)
                pair.amount = <int64_t>distance + (0 < distance < 1) - (-1 < distance < 0)
                node.ceiling += fabs(distance)
        node.impurity = node.ceiling * node.step / whole / self.n_outputs
        return 0

    cdef double rank_rows(self, const Node* node, Py_ssize_t output) except? -1 nogil:
        """Cache the ranks of an output, and return its median."""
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
        return (lower + values[ranking[i]]) / 2

    cdef int enter(self, const Node* node) except -1 nogil:
        Criterion.enter(self, node)
        cdef size_t size = sizeof(Pair) * (node.size + node.size // (FAN - 1) + 2 * MAX_TIERS)
        cdef Pair* cells = <Pair*>self.cells.reserve(size)
        cdef Py_ssize_t width = node.size
        memset(&self.pile, 0, sizeof(Pile))
        while width:
            self.pile.tiers[self.pile.n_tiers] = cells
            self.pile.n_tiers += 1
            cells += width + 1
            width >>= FAN_BITS
        self.pile_bytes = <char*>cells - <char*>self.cells.data
        self.noise = self.tie * node.ceiling + 4.0 * node.size * self.n_outputs
        # Beside a vast outlier most rows are lost in rounding, and the tie rule would peel them
        # off one at a time. There, a nudge the size of that rounding favours even cuts.
        cdef Py_ssize_t position, n_lost = 0
        cdef int64_t amount
        for position in range(node.start, node.start + node.size):
            amount = self.cached(0)[position].pair.amount
            n_lost += amount != 0 and fabs(<double>amount) < self.noise
        self.nudge = 32 * self.noise / node.size if 4 * n_lost > node.size else 0
        return 0

    cdef int scan(self, const Order* order, Cut* best) except -1 nogil:
        cdef const Entry* entries = self.every_row(order)
        cdef Py_ssize_t k, n = order.n + order.n_zero
        cdef size_t size = sizeof(Known) * n
        cdef Known* known = <Known*>memset(self.work.reserve(size), 0, size)
        cdef double unsplit = 0
        for k in range(self.n_outputs):
            unsplit += self.sweep_right_sides(k, entries, n, best, known)
        for k in range(self.n_outputs):
            self.sweep_left_sides(k, entries, unsplit, best, known)
        return 0

    cdef inline Pile empty_pile(self) noexcept nogil:
        memset(self.cells.data, 0, self.pile_bytes)
        return self.pile

    cdef double sweep_right_sides(
        self, Py_ssize_t output, const Entry* entries, Py_ssize_t n, const Cut* cuts, Known* known
    ) except? -1 nogil:
        """Take each cut's risk on the right from its gain. Return the risk of all the rows."""
        cdef const Ranked* rows = self.cached(output)
        cdef Pile pile = self.empty_pile()
        cdef Py_ssize_t at
        for at in range(n - 1, -1, -1):
            spend(self, 50)
            put(&pile, rows + (entries[at] & POSITION), 1)
            if cuts.first <= at <= cuts.last and not entries[at] & TIED:
                known[at].gain += self.nudge * min(at, n - at) - risk_of(&pile)
                if self.direction:
                    known[at].right_median = median_of(&pile)
        self.scanned_weight = pile.total.weight
        return risk_of(&pile)

    cdef int sweep_left_sides(
        self, Py_ssize_t output, const Entry* entries, double unsplit, Cut* best, Known* known
    ) except -1 nogil:
        """Take off the risks on the left too, and accept cuts if this is the last output."""
        cdef const Ranked* rows = self.cached(output)
        cdef Pile pile = self.empty_pile()
        cdef Py_ssize_t at
        cdef double risk = 0, gain
        for at in range(1, best.last + 1):
            spend(self, 50)
            put(&pile, rows + (entries[at - 1] & POSITION), 1)
            if at < best.first or entries[at] & TIED:
                continue
            if output + 1 < self.n_outputs:
                known[at].gain -= risk_of(&pile)
            elif unsplit + known[at].gain - risk > best.bar:  # a side's risk only grows
                risk = risk_of(&pile)
                gain = unsplit + known[at].gain - risk
                if gain > best.bar and self.keeps_limits(pile, known[at].right_median):
                    accept(self, best, gain, at)
        return 0

    cdef bint keeps_limits(self, Pile left, double right_median) noexcept nogil:
        cdef double lighter = min(left.total.weight, self.scanned_weight - left.total.weight)
        cdef double step = self.node.step, slack = self.tie * self.node.impurity
        if not is_heavy_enough(self, lighter / (FULL_SCALE if self.weights else self.node.size)):
            return False
        return not self.direction or is_monotonic(
            self, median_of(&left) * step, right_median * step, slack
        )

    cdef int rank_levels(self, const Levels* levels, double* keys) except -1 nogil:
        """Rank by the sum of the outputs' medians."""
        cdef Py_ssize_t level, k, i
        cdef const Entry* entries = levels.order.entries
        cdef Pile pile = self.empty_pile()
        for level in range(levels.n):
            keys[level] = 0
            for k in range(self.n_outputs):
                for i in range(levels.starts[level], levels.starts[level + 1]):
                    put(&pile, self.cached(k) + (entries[i] & POSITION), 1)
                keys[level] += median_of(&pile)
                for i in range(levels.starts[level], levels.starts[level + 1]):
                    put(&pile, self.cached(k) + (entries[i] & POSITION), -1)
        return 0
