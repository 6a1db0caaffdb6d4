"""Turn the cuts and subsets that scans find into thresholds and lists of categories."""

import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, isnan, rint
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from ..columns.columns cimport Columns
from ..columns.entries cimport POSITION, SURVIVOR, Categories, Entry, Histogram, Order
from ..columns.values cimport cell_at, value_at
from ..prefetch cimport prefetch
from ..records cimport LEFT, UNKNOWN, Split
from ..scratch cimport Scratch

cdef enum:  # stand-ins for a row beside a threshold
    ZERO_ROW = -1  # one of a sparse column's unlisted zeros
    NO_ROW = -2
    UNPLACED = -1  # as its number of categories, marks a split that still has rows for values
    AHEAD = 12

cdef double[13] POWERS_OF_TEN = [10 ** k for k in range(13)]


cdef inline double midpoint(double low, double high) noexcept nogil:
    """Return a threshold in [low, high), or +inf if `high` is NaN.

    It is the short decimal, if there is one, that the middle misses only by rounding.
    """
    cdef double middle = low / 2 + high / 2, size = max(fabs(low), fabs(high))
    cdef int decimals = 12
    while decimals and size * POWERS_OF_TEN[decimals] > 1e11:
        decimals -= 1
    cdef double rounded = rint(middle * POWERS_OF_TEN[decimals]) / POWERS_OF_TEN[decimals]
    if fabs(rounded - middle) <= 2 * DBL_EPSILON * size:
        middle = rounded
    return middle if low <= middle < high else INFINITY if isnan(high) else low


def threshold_between(double low, double high):
    """Return the threshold that a search would put between two neighbouring values."""
    return midpoint(low, high)


cdef inline Py_ssize_t row_at(Columns columns, const Order* order, Py_ssize_t at) noexcept nogil:
    if at >= order.n + order.n_zero:
        return NO_ROW
    if order.gap <= at < order.gap + order.n_zero:
        return ZERO_ROW
    return columns.rows[order.entries[at if at < order.gap else at - order.n_zero] & POSITION]


cdef inline double value_of(Columns columns, Py_ssize_t feature, double row) noexcept nogil:
    if row < 0:
        return 0 if row == ZERO_ROW else NAN
    return value_at(columns.values, feature, <Py_ssize_t>row)


cdef double binned_value(
    Columns columns, const Split* split, const Order* order, bint is_above
) noexcept nogil:
    """Return the value on one side of a cut, which is that of a survivor or of a whole bin."""
    cdef const Histogram* bins = order.histogram
    cdef Py_ssize_t i = 0, skipped = 0, at = split.cut - 1 + is_above
    if at >= order.n:
        return NAN
    while bins.starts[i + 1] <= at:
        if bins.kinds[i] != SURVIVOR:
            skipped += bins.starts[i + 1] - bins.starts[i]
        i += 1
    if bins.kinds[i] != SURVIVOR:
        return (bins.lowest if is_above else bins.highest)[bins.codes[i]]
    return value_of(columns, split.feature, columns.rows[order.entries[at - skipped] & POSITION])


@cython.final
cdef class Recorder:
    """Completes the splits of one kernel call, and keeps the categories that they list."""

    def __init__(self, Columns columns):
        self.columns, self.codes, self.goes_left = columns, Scratch(), Scratch()

    cdef void note_cut(self, Split* split, const Order* order) noexcept nogil:
        """Place a cut's threshold, or leave the rows beside it for `place_thresholds`."""
        if order.histogram:
            split.below = binned_value(self.columns, split, order, False)
            split.above = binned_value(self.columns, split, order, True)
            split.threshold = midpoint(split.below, split.above)
            return
        split.n_categories = UNPLACED
        split.below = row_at(self.columns, order, split.cut - 1)
        split.above = row_at(self.columns, order, split.cut)

    cdef int note_subset(
        self, Split* split, const Categories* categories, const uint8_t* sides
    ) except -1 nogil:
        """List the categories whose side is known. Missing values may be the last of them."""
        cdef Py_ssize_t i, most = self.n_listed + categories.n
        cdef int64_t* codes = <int64_t*>self.codes.reserve(sizeof(int64_t) * most)
        cdef uint8_t* goes_left = <uint8_t*>self.goes_left.reserve(most)
        cdef const Histogram* bins = categories.order.histogram
        cdef Entry entry
        cdef double code
        split.threshold = split.below = split.above = NAN
        split.first_category, split.missing = self.n_listed, UNKNOWN
        for i in range(categories.n):
            if bins:
                code = NAN if bins.codes[i] == bins.n_bins else bins.lowest[bins.codes[i]]
            else:
                entry = categories.order.entries[categories.starts[i]]
                code = value_of(self.columns, split.feature, self.columns.rows[entry & POSITION])
            if isnan(code):
                split.missing = sides[i]
            elif sides[i] != UNKNOWN:
                codes[self.n_listed] = <int64_t>code
                goes_left[self.n_listed] = sides[i] == LEFT
                self.n_listed += 1
        split.n_categories = self.n_listed - split.first_category
        return 0

    cdef void place_thresholds(self, Split* splits, Py_ssize_t n) noexcept nogil:
        """Read the values beside the noted cuts. Done together, the cache misses overlap."""
        cdef Py_ssize_t i
        cdef Split* split
        for i in range(n):
            if i + AHEAD < n and splits[i + AHEAD].n_categories == UNPLACED:
                split = splits + i + AHEAD
                prefetch(cell_at(self.columns.values, split.feature, <Py_ssize_t>split.below))
                prefetch(cell_at(self.columns.values, split.feature, <Py_ssize_t>split.above))
            split = splits + i
            if split.n_categories == UNPLACED:
                split.n_categories = 0
                split.below = value_of(self.columns, split.feature, split.below)
                split.above = value_of(self.columns, split.feature, split.above)
                split.threshold = midpoint(split.below, split.above)

    cdef object take_categories(self):
        """Return the listed codes and whether each goes left, or None, and start a new list."""
        cdef Py_ssize_t n = self.n_listed
        if not n:
            return None
        codes, goes_left = np.empty(n, np.int64), np.empty(n, np.uint8)
        cdef int64_t[::1] code_view = codes
        cdef uint8_t[::1] side_view = goes_left
        memcpy(&code_view[0], self.codes.data, sizeof(int64_t) * n)
        memcpy(&side_view[0], self.goes_left.data, n)
        self.n_listed = 0
        return codes, goes_left
