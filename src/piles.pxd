# A set of rows that can find its own median, as sums by the rows' ranks. Each cell of a tier
# sums FAN cells of the one below. A finger stays near the median, so finding it again takes a
# few steps, and O(log n) whatever the weights.

from libc.stdint cimport int64_t
from libc.string cimport memset

from .tallies cimport Pair

cdef enum:
    FAN_BITS = 3
    FAN = 8
    MAX_TIERS = 12

cdef struct Pile:
    Pair* tiers[MAX_TIERS]
    int n_tiers
    Pair total
    int64_t distance  # the sum of the amounts' sizes
    Py_ssize_t finger
    Pair below  # the rows that rank below the finger


cdef inline size_t pile_bytes(Py_ssize_t n_ranks) noexcept nogil:
    return sizeof(Pair) * (n_ranks + n_ranks // (FAN - 1) + MAX_TIERS)


cdef inline void clear_pile(Pile* pile, Pair* cells, Py_ssize_t n_ranks) noexcept nogil:
    memset(cells, 0, pile_bytes(n_ranks))
    pile.n_tiers = pile.distance = pile.finger = 0
    pile.total = pile.below = Pair(0, 0)
    while n_ranks:
        pile.tiers[pile.n_tiers] = cells
        pile.n_tiers += 1
        cells += n_ranks + 1
        n_ranks >>= FAN_BITS


cdef inline void bump(Pair* sums, Pair pair, int64_t sign) noexcept nogil:
    sums.weight += sign * pair.weight
    sums.amount += sign * pair.amount


cdef inline void put(Pile* pile, Py_ssize_t rank, Pair pair, int64_t sign) noexcept nogil:
    """Add a row to the pile, or take it out."""
    cdef int tier
    for tier in range(pile.n_tiers):
        bump(pile.tiers[tier] + (rank >> (FAN_BITS * tier)), pair, sign)
    bump(&pile.total, pair, sign)
    bump(&pile.below, pair, sign * (rank < pile.finger))
    pile.distance += sign * max(pair.amount, -pair.amount)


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


cdef inline double relief(Pile* pile) noexcept nogil:
    """How much less the rows' absolute error is about their own median than about zero."""
    cdef double median = seek(pile, (pile.total.weight + 1) >> 1)
    return (
        (pile.distance - (pile.total.amount - pile.below.amount) + pile.below.amount)
        + median * (pile.total.weight - 2 * pile.below.weight)
    )


cdef inline double median_of(Pile* pile) noexcept nogil:
    """The mean of the lower and upper medians; rounded weights may miss half by a little."""
    cdef int64_t weight = pile.total.weight, slack = weight >> 40
    return (seek(pile, ((weight + 1) >> 1) - slack) + seek(pile, (weight >> 1) + 1 + slack)) / 2
