from libc.stdint cimport int32_t, int64_t, uint32_t

from .common cimport Entry, Levels, Node, Order
from .scratch cimport Scratch


# The best cut so far, and the cuts that a scan may consider.
cdef struct Cut:
    double gain
    double bar  # what the next cut must exceed to replace it
    Py_ssize_t at  # 0 until a scan finds one
    Py_ssize_t first
    Py_ssize_t last


cdef class Criterion:
    cdef object arrays
    cdef const int32_t* rows
    cdef Py_ssize_t n_rows
    cdef const double* weights
    cdef void* cache
    cdef readonly Py_ssize_t n_values
    cdef Py_ssize_t n_outputs

    # The limits on a split. If the column has a direction, the children's values must follow
    # it, and stay between two bounds that are relative to the node's own value.
    cdef Py_ssize_t min_rows
    cdef double min_weight
    cdef int direction
    cdef double lowest
    cdef double highest

    # If set, a scan may try only some of the cuts. What it finds sets a bar for the exact scans.
    cdef bint is_rough

    # The node that was last entered.
    cdef const Node* node
    cdef double attainable  # no cut of all its rows gains more
    cdef double tie
    cdef double noise
    cdef Py_ssize_t exhaustive_levels

    cdef public object on_pause
    cdef Py_ssize_t effort  # since the last pause

    cdef Scratch arranged
    cdef Scratch listed

    cdef int pause(self) except -1 with gil
    cdef int describe(self, Node* node, double* value) except -1 nogil
    cdef int enter(self, const Node* node) except -1 nogil
    cdef int scan(self, const Order* order, Cut* best) except -1 nogil
    cdef int rank_levels(self, const Levels* levels, double* keys) except -1 nogil
    cdef int scan_levels(
        self, const Levels* levels, const Entry* ranking, Cut* best
    ) except -1 nogil
    cdef int tally_levels(self, const Levels* levels) except -1 nogil
    cdef double subset_gain(self, const Levels* levels, uint32_t subset) except? -2 nogil
    cdef const Entry* every_row(self, const Order* order) except NULL nogil


cdef inline int spend(Criterion criterion, Py_ssize_t nanoseconds) except -1 nogil:
    """Count the work of a slow scan, which then pauses often enough to be interrupted."""
    criterion.effort += nanoseconds
    return criterion.pause() if criterion.effort > 50000000 else 0


cdef inline double margin(Criterion criterion, double gain) noexcept nogil:
    """How far rounding could move a gain. Gains that are closer than this are tied."""
    return gain * criterion.tie + criterion.noise


cdef inline void accept(Criterion criterion, Cut* best, double gain, Py_ssize_t at) noexcept nogil:
    best.gain = gain if gain > 0 else 0
    best.bar = best.gain + margin(criterion, best.gain)
    best.at = at


cdef inline bint is_heavy_enough(Criterion criterion, double share) noexcept nogil:
    """Whether a child with this share of the node's weight meets the limit."""
    return share * criterion.node.weight * (1 + criterion.tie) >= criterion.min_weight


cdef inline bint is_monotonic(
    Criterion criterion, double left, double right, double slack
) noexcept nogil:
    """Whether two children's values, relative to the node's, keep to the constraints."""
    return (
        (right - left) * criterion.direction >= -slack
        and min(left, right) >= criterion.lowest - slack
        and max(left, right) <= criterion.highest + slack
    )


# Sums are taken in integers, so that they do not depend on the order of the rows, and so that
# a total less a part is exact. In each node, the weights or the amounts add up to about this.
cdef extern from *:
    const double FULL_SCALE "2305843009213693952.0"


cdef inline int64_t whole_weight(double weight, double node_weight) noexcept nogil:
    """Even the lightest rows keep enough units to tell their targets apart."""
    return max(<int64_t>(weight / node_weight * FULL_SCALE), 256)


cdef inline double weight_at(Criterion criterion, Py_ssize_t position) noexcept nogil:
    return criterion.weights[criterion.rows[position]] if criterion.weights else 1


cdef inline double weigh(Criterion criterion, const Node* node) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t position
    if not criterion.weights:
        return node.size
    for position in range(node.start, node.start + node.size):
        total += weight_at(criterion, position)
    return total


cdef inline bint has_level(uint32_t subset, Py_ssize_t level) noexcept nogil:
    return (subset >> level) & 1
