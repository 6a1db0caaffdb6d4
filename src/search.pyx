"""The best split of each node over a range of columns."""

cimport numpy as cnp
from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .columns cimport Columns, Walk, next_order, walk_columns
from .common cimport LEFT, NO_ROW, RIGHT, UNKNOWN, Entry, Node, Order, Split, address
from .criterion cimport Criterion, Cut, accept, margin
from .scratch cimport Scratch
from .subsets cimport Subsets

cnp.import_array()


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """The SplitMix64 step: consecutive inputs give independent-looking outputs."""
    bits *= 0x9E3779B97F4A7C15ull
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull
    return bits ^ (bits >> 31)


cdef inline bint allow_cuts(Criterion criterion, Py_ssize_t n_rows, Cut* cut) noexcept nogil:
    """Prepare for a scan of so many rows. Return False if they are too few to split."""
    cut.at, cut.first, cut.last = 0, criterion.min_rows, n_rows - criterion.min_rows
    return cut.first <= cut.last


cdef class Searcher:
    """One thread's means of finding splits. The lowest column wins a tie."""

    def __init__(self, Criterion criterion, Columns columns, rules, first_feature):
        self.rules, features = rules, rules.features
        self.criterion, self.columns = criterion, columns
        self.subsets = Subsets(criterion)
        self.rotated, self.draws = Scratch(), Scratch()
        self.learns_missing = not rules.n_surrogates
        self.first_feature, self.n_features = first_feature, len(features.is_nominal)
        self.can_split = <const uint8_t*>address(features.can_split) + self.first_feature
        self.is_nominal = <const uint8_t*>address(features.is_nominal) + self.first_feature
        self.directions = <const int8_t*>address(features.directions) + self.first_feature
        self.penalties = <const double*>address(features.penalties) + self.first_feature
        criterion.min_rows, criterion.min_weight = rules.min_rows, rules.min_weight

    def search(self, frontier, cnp.ndarray splits, columns, draw, bint is_rough):
        """Write each node's best split among a slice of the columns.

        On entry, each of `splits` has a gain that some column is known to reach, or else zero.
        `draw` is (n, seed): node i looks only at n of the table's features, chosen by seed + i.
        """
        cdef const Node* node = <const Node*>address(frontier.nodes)
        cdef const double* bound = <const double*>address(frontier.bounds)
        cdef Split* split = <Split*>address(splits)
        cdef const uint8_t* drawn = self.can_split
        cdef Py_ssize_t i, n = splits.shape[0], first = columns.start, stop = columns.stop
        cdef Py_ssize_t n_drawn = draw[0]
        cdef uint64_t seed = draw[1]
        self.criterion.is_rough = is_rough
        with nogil:
            for i in range(n):
                self.criterion.enter(node + i)
                if bound:
                    self.criterion.lowest, self.criterion.highest = bound[2 * i], bound[2 * i + 1]
                if n_drawn < self.n_features:
                    drawn = self.draw(n_drawn, seed + i) + self.first_feature
                self.search_node(first, stop, drawn, split + i)
        self.criterion.is_rough = False

    cdef int search_node(
        self, Py_ssize_t first, Py_ssize_t stop, const uint8_t* drawn, Split* split
    ) except -1 nogil:
        cdef const Node* node = self.criterion.node
        cdef Walk walk = walk_columns(self.columns, node, first, stop, drawn)
        cdef Order order
        cdef Cut cut, best = Cut(gain=-node.ceiling, bar=-node.ceiling, at=0, first=0, last=0)
        cdef int missing = UNKNOWN
        if split.gain > 0:  # stay well below it, so that the tie rule still picks the winner
            best.bar = (split.gain - 1e-8) * node.ceiling
        split[0] = Split(-1, 0, -1, 0, NO_ROW, NO_ROW, UNKNOWN, False)
        cdef double attainable = self.criterion.attainable if self.learns_missing else node.ceiling
        while best.bar < attainable and next_order(self.columns, &walk, &order):
            cut = best
            self.criterion.direction = self.directions[walk.column]
            # A direction on a nominal column, which must be boolean, gives it an order.
            if self.is_nominal[walk.column] and not self.criterion.direction:
                self.try_levels(&order, self.penalties[walk.column], &cut)
            else:
                missing = self.try_numbers(&order, &cut)
            if cut.at:
                best = cut
                split.feature, split.cut, split.missing = (
                    self.first_feature + walk.column, cut.at, missing
                )
        if best.at:
            split.gain = min(best.gain / node.ceiling, 1.0)
            split.margin = (best.bar - best.gain) / node.ceiling
        return 0

    cdef int try_numbers(self, const Order* order, Cut* best) except -1 nogil:
        """Find the best threshold, and return the side for missing values."""
        cdef Py_ssize_t present = order.n + order.n_zero
        if not (order.n_missing and self.learns_missing):
            if allow_cuts(self.criterion, present, best):
                self.criterion.scan(order, best)
            return UNKNOWN

        # As they stand, the missing values go right; the last cut asks only "is it missing?"
        cdef Order whole = order[0]
        whole.n, whole.n_missing = order.n + order.n_missing, 0
        if not allow_cuts(self.criterion, present + order.n_missing, best):
            return UNKNOWN
        cdef Cut other = best[0]
        self.criterion.scan(&whole, best)

        cdef Entry* rotated = <Entry*>self.rotated.reserve(sizeof(Entry) * whole.n)
        memcpy(rotated, order.entries + order.n, sizeof(Entry) * order.n_missing)
        memcpy(rotated + order.n_missing, order.entries, sizeof(Entry) * order.n)
        whole.entries, whole.gap = rotated, order.gap + order.n_missing
        other.first = max(other.first, order.n_missing + 1)
        if best.at:  # let a tie through: it wins if its threshold is lower
            other.bar = max(other.bar, best.gain - margin(self.criterion, best.gain))
        if other.first <= other.last:
            self.criterion.scan(&whole, &other)
        if other.at and (other.gain > best.bar or other.at - order.n_missing < best.at):
            accept(self.criterion, best, other.gain, other.at - order.n_missing)
            return LEFT
        return RIGHT

    cdef int try_levels(self, Order* order, double penalty, Cut* best) except -1 nogil:
        """Find the best subset, less a charge of `penalty` variances per degree of freedom."""
        cdef const Node* node = self.criterion.node
        if self.learns_missing:  # they form one more level
            order.n, order.n_missing = order.n + order.n_missing, 0
        if not allow_cuts(self.criterion, order.n, best) or self.criterion.is_rough:
            return 0
        self.subsets.find_levels(order)
        cdef double charge = penalty * node.ceiling * (self.subsets.levels.n - 1) / (node.size - 1)
        if charge > 0:
            best.bar = max(best.bar, 0.0) + charge
        if self.subsets.levels.n > 1 and best.bar < node.ceiling:
            self.subsets.search(best)
        if best.at:
            accept(self.criterion, best, best.gain - charge, best.at)
        return 0

    cdef const uint8_t* draw(self, Py_ssize_t n, uint64_t seed) except NULL nogil:
        """Mark n of the table's features at random, by Floyd's method."""
        cdef uint8_t* drawn = <uint8_t*>self.draws.reserve(self.n_features)
        cdef Py_ssize_t top, pick
        memset(drawn, 0, self.n_features)
        seed = scramble(seed)
        for top in range(self.n_features - n, self.n_features):
            pick = (scramble(seed + top) >> 32) * (top + 1) >> 32
            drawn[top if drawn[pick] else pick] = True
        for top in range(self.columns.n_columns):
            drawn[self.first_feature + top] &= self.can_split[top]
        return drawn


def keep_better(cnp.ndarray splits, cnp.ndarray later):
    """Replace each split that is beaten by the same node's split on later columns."""
    cdef Split* best = <Split*>address(splits)
    cdef const Split* other = <const Split*>address(later)
    cdef Py_ssize_t i
    for i in range(splits.shape[0]):
        if other[i].gain > best[i].gain + best[i].margin:
            best[i] = other[i]
