# A set of rows that can find its own median, as sums by the rows' ranks. Each cell of a tier
# sums FAN cells of the one below. A cursor stays near the median, so finding it again takes a
# few steps, and O(log n) whatever the weights.

from libc.stdint cimport int64_t
from libc.string cimport memset

from .accumulators cimport Pair

cdef enum:
    FAN_BITS = 3
    FAN = 8
    MAX_TIERS = 12

cdef struct RankTree:
    Pair* tiers[MAX_TIERS]
    int n_tiers
    Pair total
    int64_t distance  # the sum of the amounts' sizes
    Py_ssize_t cursor
    Pair below  # the rows that rank below the cursor


cdef inline size_t rank_tree_bytes(Py_ssize_t n_ranks) noexcept nogil:
    return sizeof(Pair) * (n_ranks + n_ranks // (FAN - 1) + MAX_TIERS)


cdef inline void clear_tree(RankTree* tree, Pair* cells, Py_ssize_t n_ranks) noexcept nogil:
    memset(cells, 0, rank_tree_bytes(n_ranks))
    tree.n_tiers = tree.distance = tree.cursor = 0
    tree.total = tree.below = Pair(0, 0)
    while n_ranks:
        tree.tiers[tree.n_tiers] = cells
        tree.n_tiers += 1
        cells += n_ranks + 1
        n_ranks >>= FAN_BITS


cdef inline void add_pair(Pair* sums, Pair pair, int64_t sign) noexcept nogil:
    sums.weight += sign * pair.weight
    sums.amount += sign * pair.amount


cdef inline void put(RankTree* tree, Py_ssize_t rank, Pair pair, int64_t sign) noexcept nogil:
    """Add a row to the tree, or take it out."""
    cdef int tier
    for tier in range(tree.n_tiers):
        add_pair(tree.tiers[tier] + (rank >> (FAN_BITS * tier)), pair, sign)
    add_pair(&tree.total, pair, sign)
    add_pair(&tree.below, pair, sign * (rank < tree.cursor))
    tree.distance += sign * max(pair.amount, -pair.amount)


cdef inline double seek(RankTree* tree, int64_t weight) noexcept nogil:
    """Move the cursor to the row that brings the sum up to this weight, and return its value."""
    cdef Py_ssize_t at = tree.cursor
    cdef Pair below = tree.below
    cdef int tier = 0
    while below.weight >= weight:
        at -= 1
        add_pair(&below, tree.tiers[tier][at], -1)
        if at % FAN == 0 and below.weight >= weight:
            at, tier = at >> FAN_BITS, tier + 1
    while True:
        if below.weight + tree.tiers[tier][at].weight < weight:
            add_pair(&below, tree.tiers[tier][at], 1)
            at += 1
            if at % FAN == 0:
                at, tier = at >> FAN_BITS, tier + 1
        elif tier:
            at, tier = at << FAN_BITS, tier - 1
        else:
            tree.cursor, tree.below = at, below
            return <double>tree.tiers[0][at].amount / tree.tiers[0][at].weight


cdef inline double saving(RankTree* tree) noexcept nogil:
    """How much less the rows' absolute error is about their own median than about zero."""
    cdef double median = seek(tree, (tree.total.weight + 1) >> 1)
    return (
        (tree.distance - (tree.total.amount - tree.below.amount) + tree.below.amount)
        + median * (tree.total.weight - 2 * tree.below.weight)
    )


cdef inline double median_of(RankTree* tree) noexcept nogil:
    """The mean of the lower and upper medians; rounded weights may miss half by a little."""
    cdef int64_t weight = tree.total.weight, slack = weight >> 40
    return (seek(tree, ((weight + 1) >> 1) - slack) + seek(tree, (weight >> 1) + 1 + slack)) / 2
