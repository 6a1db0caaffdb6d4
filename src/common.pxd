# Types that all kernels share.
#
# row       an index into the user's table.
# position  where a row stands now. Rows are renumbered at every level, so that a node is the
#           positions start .. start + size, and the same slice of every sorted column.
# entry     one cell of a sorted column: a position and two flags. Values are not kept, because
#           a split depends only on their order.
# cut       a split of some ordered rows, given as the number that go left.
# risk      a node's impurity times its weight. A split's gain is the risk that it removes.

cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef uint32_t Entry

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define fastcart_prefetch(address) __builtin_prefetch(address)
    #else
    #define fastcart_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "fastcart_prefetch"(const void* address) noexcept nogil
    # The entry has the same value as the one before it. On a node's first entry it says that
    # the column is constant in the node, and that the other entries are stale.
    const Entry TIED "0x80000000u"
    # The value is missing. Such entries come last, tied with each other.
    const Entry MISSING "0x40000000u"
    const Entry POSITION "0x3FFFFFFFu"

cdef enum:
    LEFT = 0
    RIGHT = 1
    UNKNOWN = 2

cdef enum:  # stand-ins for a row next to a threshold
    ZERO_ROW = -1  # one of a sparse column's unlisted zeros
    NO_ROW = -2

cdef enum:
    UNCACHED = 100000  # in a node with more rows than this, look-ups by position are prefetched
    AHEAD = 96  # by so many entries

cdef struct Node:
    int32_t start
    int32_t size
    double weight
    double impurity
    double ceiling  # the risk in the criterion's own units for this node; 0 if it is pure
    double step  # what one of those units of the target is worth

cdef struct Split:
    double gain  # as a share of the node's risk; negative if there is no split
    float margin  # a split on a later column must gain this much more
    int32_t feature
    int32_t cut  # among the rows that have a value, if the column is ordered
    int32_t below  # the rows on either side of the threshold
    int32_t above
    short missing  # the side for missing values
    short flipped  # a surrogate that sends low values right

# A level that a question lists, by way of a row that has it.
cdef struct Listed:
    int32_t node
    int32_t rank  # 0 for the node's own split, then its surrogates
    int32_t row
    int32_t side

# Rows in the order that a scan passes them from right to left.
cdef struct Order:
    const Entry* entries
    Py_ssize_t n
    Py_ssize_t n_missing  # the entries after the first n, which the scan leaves out
    Py_ssize_t n_zero  # rows that a sparse column does not list; they stand before entries[gap]
    Py_ssize_t gap

# The runs of equal values in a nominal column: level i is entries[starts[i]:starts[i + 1]].
cdef struct Levels:
    const Order* order
    const int32_t* starts
    Py_ssize_t n


cdef inline void* address(cnp.ndarray array) noexcept:
    """The data of a C-contiguous array, or NULL for None."""
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef inline bint all_tied(const Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef uint64_t pair, shared = entries[n - 1] * 0x100000001ull
    cdef Py_ssize_t i
    for i in range(n >> 1):
        memcpy(&pair, entries + 2 * i, sizeof(pair))
        shared &= pair
    return (shared & (shared >> 32) & TIED) != 0
