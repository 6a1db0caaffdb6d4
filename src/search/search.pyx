"""The best split of each node, over all columns or in each."""

cimport cython
from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..columns.columns cimport Columns, Visit, next_order, visit_columns
from ..columns.entries cimport Entry, Order
from ..columns.partition cimport Partitioner
from ..criteria.scanner cimport Cut, Scanner, accept
from ..records cimport LEFT, RIGHT, UNKNOWN, Node, Split, clear_split, margin
from ..scratch cimport Scratch
from .recorder cimport Recorder
from .subsets cimport Subsets


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """The SplitMix64 step: consecutive inputs give independent-looking outputs."""
    bits *= 0x9E3779B97F4A7C15ull
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull
    return bits ^ (bits >> 31)


cdef inline bint allow_cuts(Scanner scanner, Py_ssize_t n_rows, Cut* cut) noexcept nogil:
    """Prepare for a scan of so many rows. Return False if they are too few to split."""
    cut.first, cut.last = scanner.min_rows, n_rows - scanner.min_rows
    return cut.first <= cut.last


cdef inline bint beats(const Node* node, double score, double earlier) noexcept nogil:
    """Return whether a column's score beats that of an earlier column, which wins a tie."""
    return score >= 0 if earlier < 0 else score > earlier + margin(node, earlier)


cdef inline double floor_under(const Node* node, double score) noexcept nogil:
    """Return a gain that a cut must beat to matter, given a score that some column reaches.

    It is so far below that no near-tie in a column is decided by which columns were scanned
    before it. That is why the tree does not depend on how threads share the columns.
    """
    return score - 1000 * margin(node, score) if score >= 0 else -node.scaled_risk


@cython.final
cdef class Searcher:
    """One thread's means of finding splits."""

    cdef Scanner scanner
    cdef Columns columns
    cdef Partitioner partitioner
    cdef Subsets subsets
    cdef Recorder recorder
    cdef Scratch rotated
    cdef Scratch drawn
    cdef bint learns_missing
    # By feature.
    cdef const uint8_t[::1] is_nominal
    cdef const uint8_t[::1] is_charged
    cdef const int8_t[::1] directions
    # The fraction of the present node's risk that a charged column pays for each category.
    cdef double category_cost

    def __init__(self, Scanner scanner, Partitioner partitioner, rules):
        self.scanner, self.partitioner, self.columns = scanner, partitioner, partitioner.columns
        self.subsets = Subsets(scanner, rules.exhaustive_limits)
        self.recorder, self.rotated, self.drawn = Recorder(self.columns), Scratch(), Scratch()
        self.learns_missing = not rules.n_surrogates
        self.is_nominal, self.is_charged = rules.is_nominal, rules.is_charged
        self.directions = rules.directions
        scanner.min_rows, scanner.min_weight = rules.min_rows, rules.min_weight

    def search(
        self,
        frontier,
        const double[::1] reached,
        bint is_rough,
        Py_ssize_t first,
        Py_ssize_t stop,
        Split[:, ::1] splits,
    ):
        """Search columns first:stop of each node, and return the categories that are listed.

        `splits` has a row for each node, with room for its best split or for one from every
        column. A column that cannot win may be left without one. `reached`, if given, has a
        score for each node that some column is known to reach.
        """
        cdef const Node[::1] nodes = frontier.nodes
        cdef const double[:, ::1] bounds = frontier.bounds
        cdef const double[::1] costs = frontier.category_costs
        cdef const uint64_t[::1] seeds = frontier.seeds
        cdef Py_ssize_t i, n_drawn = frontier.n_drawn
        cdef const uint8_t* drawn = NULL
        cdef double floor
        self.scanner.is_rough = is_rough
        with nogil:
            for i in range(nodes.shape[0]):
                self.partitioner.update(&nodes[0], i, first, stop)
                self.scanner.enter(&nodes[i])
                if bounds is not None:
                    self.scanner.lowest, self.scanner.highest = bounds[i, 0], bounds[i, 1]
                if seeds is not None:
                    drawn = self.draw(n_drawn, seeds[i])
                self.category_cost = 0 if costs is None else costs[i]
                floor = floor_under(&nodes[i], -1 if reached is None else reached[i])
                if splits.shape[1] == 1:
                    self.find_best(first, stop, drawn, floor, &splits[i, 0])
                else:
                    self.find_each(first, stop, drawn, floor, &splits[i, 0])
                    self.recorder.place_thresholds(&splits[i, first], stop - first)
            if splits.shape[1] == 1:
                self.recorder.place_thresholds(&splits[0, 0], nodes.shape[0])
        return self.recorder.take_categories()

    cdef int find_best(
        self, Py_ssize_t first, Py_ssize_t stop, const uint8_t* drawn, double floor, Split* best
    ) except -1 nogil:
        cdef const Node* node = self.scanner.node
        cdef Visit visit = visit_columns(self.columns, node, first, stop, drawn)
        cdef Py_ssize_t n_listed = self.recorder.n_listed
        cdef double attainable = node.scaled_risk
        cdef Order order
        cdef Split found
        if self.learns_missing:
            attainable = min(attainable, self.scanner.attainable)
        clear_split(best)
        while next_order(self.columns, &visit, &order):
            if self.try_column(visit.column, &order, floor, &found):
                if beats(node, found.score, best.score):
                    best[0], self.recorder.n_listed = found, n_listed
                    self.record(best, &order)
                    if not beats(node, attainable, best.score):
                        break
                    floor = max(floor, floor_under(node, best.score))
        return 0

    cdef int find_each(
        self, Py_ssize_t first, Py_ssize_t stop, const uint8_t* drawn, double floor, Split* splits
    ) except -1 nogil:
        cdef Visit visit = visit_columns(self.columns, self.scanner.node, first, stop, drawn)
        cdef Order order
        cdef Py_ssize_t column
        for column in range(first, stop):
            clear_split(splits + column)
        while next_order(self.columns, &visit, &order):
            if self.try_column(visit.column, &order, floor, splits + visit.column):
                self.record(splits + visit.column, &order)
                floor = max(floor, floor_under(self.scanner.node, splits[visit.column].score))
        return 0

    cdef inline int try_column(
        self, Py_ssize_t column, Order* order, double floor, Split* split
    ) except -1 nogil:
        """Find a column's best split. Return False if none scores above the floor."""
        cdef const Node* node = self.scanner.node
        cdef Py_ssize_t feature = self.columns.features[column]
        cdef Cut cut = Cut(-1, floor, 0, 0, 0)
        cdef double charge = 0
        cdef int missing = UNKNOWN
        self.scanner.direction = self.directions[feature]
        # A direction on a nominal column, which must be boolean, gives it an order.
        if self.is_nominal[feature] and not self.scanner.direction:
            charge = self.try_subsets(order, self.category_cost * self.is_charged[feature], &cut)
        else:
            missing = self.try_thresholds(order, &cut)
        if not cut.at:
            return False
        clear_split(split)
        split.gain = min(cut.gain, node.scaled_risk)
        split.score = max(split.gain - charge, 0.0)
        split.feature, split.cut, split.missing = feature, cut.at, missing
        return True

    cdef int record(self, Split* split, const Order* order) except -1 nogil:
        """Complete the split that `try_column` last found."""
        cdef const Node* node = self.scanner.node
        cdef int missing = split.missing
        split.gain = split.gain / node.scaled_risk * node.impurity * node.weight
        if not self.is_nominal[split.feature]:
            self.recorder.note_cut(split, order)
        elif not self.scanner.direction:
            self.recorder.note_subset(split, &self.subsets.categories, self.subsets.sides)
        else:
            self.subsets.load(order)
            memset(self.subsets.sides, LEFT, self.subsets.categories.n)
            if split.cut < order.n:
                self.subsets.sides[1] = RIGHT
            self.recorder.note_subset(split, &self.subsets.categories, self.subsets.sides)
            split.missing = missing
        return 0

    cdef inline int try_thresholds(self, const Order* order, Cut* best) except -1 nogil:
        """Find the best threshold, and return the side for missing values."""
        cdef Py_ssize_t present = order.n + order.n_zero
        if not (order.n_missing and self.learns_missing):
            if allow_cuts(self.scanner, present, best):
                self.scanner.scan(order, best)
            return UNKNOWN

        # As they stand, the missing values go right; the last cut asks only "is it missing?"
        cdef Order whole = order[0]
        whole.n, whole.n_missing = order.n + order.n_missing, 0
        if not allow_cuts(self.scanner, present + order.n_missing, best):
            return UNKNOWN
        cdef Cut other = best[0]
        self.scanner.scan(&whole, best)

        cdef Entry* rotated = <Entry*>self.rotated.reserve(sizeof(Entry) * whole.n)
        memcpy(rotated, order.entries + order.n, sizeof(Entry) * order.n_missing)
        memcpy(rotated + order.n_missing, order.entries, sizeof(Entry) * order.n)
        whole.entries, whole.gap = rotated, order.gap + order.n_missing
        other.first = max(other.first, order.n_missing + 1)
        if best.at:  # let a tie through: it wins if its threshold is lower
            other.to_beat = max(other.to_beat, best.gain - margin(self.scanner.node, best.gain))
        if other.first <= other.last:
            self.scanner.scan(&whole, &other)
        if other.at and (other.gain > best.to_beat or other.at - order.n_missing < best.at):
            accept(self.scanner, best, other.gain, other.at - order.n_missing)
            return LEFT
        return RIGHT

    cdef double try_subsets(self, Order* order, double cost, Cut* best) except -1 nogil:
        """Find the best subset whose gain covers the charge for it, and return that charge."""
        cdef double risk = self.scanner.node.scaled_risk
        if self.learns_missing:  # they form one more category
            order.n, order.n_missing = order.n + order.n_missing, 0
        if not allow_cuts(self.scanner, order.n, best) or self.scanner.is_rough:
            return 0
        self.subsets.load(order)
        cdef double charge = cost * risk * (self.subsets.categories.n - 1)
        if charge > 0:
            best.to_beat = max(best.to_beat, margin(self.scanner.node, charge)) + charge
        if self.subsets.categories.n > 1 and best.to_beat < risk:
            self.subsets.search(best)
        return charge

    cdef const uint8_t* draw(self, Py_ssize_t n, uint64_t seed) except NULL nogil:
        """Mark n of the table's features at random, by Floyd's method."""
        cdef Py_ssize_t top, pick, n_features = self.directions.shape[0]
        cdef uint8_t* drawn = <uint8_t*>memset(self.drawn.reserve(n_features), 0, n_features)
        seed = scramble(seed)
        for top in range(n_features - n, n_features):
            pick = (scramble(seed + top) >> 32) * (top + 1) >> 32
            drawn[top if drawn[pick] else pick] = True
        return drawn


def keep_best(const Node[::1] nodes, const Split[:, ::1] splits, Split[::1] best):
    """Write the best of each node's splits, which are in the order of their columns."""
    cdef Py_ssize_t i, j
    for i in range(nodes.shape[0]):
        clear_split(&best[i])
        for j in range(splits.shape[1]):
            if beats(&nodes[i], splits[i, j].score, best[i].score):
                best[i] = splits[i, j]
