# The most that a cut could gain inside each bin of a histogram, by the bounds of bounds.pxd.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..columns.bins cimport MAX_CODES
from ..columns.entries cimport SINGLE, Histogram
from ..records cimport ENTROPY, QUADRATIC
from .accumulators cimport Running, contrast
from .bounds cimport least_product, tight_log_bound, widest_contrast
from .scanner cimport FULL_SCALE
from .sums cimport COUNTS, SumScanner


cdef inline void add_slot_bounds(
    SumScanner scanner,
    const Histogram* bins,
    Py_ssize_t slot,
    bint is_missing_left,
    const double* loose,
    double floor,
    double* bounds,
) noexcept nogil:
    """Add to each bin's bound the most that one slot can gain in it.

    Given the `loose` bounds of all slots together, tighten those above the floor. Slot 0 stands
    for the second of two classes, which has no sums of its own.
    """
    cdef Py_ssize_t i, width = scanner.width, n = bins.n - is_missing_left
    cdef int64_t weight, amount, total = scanner.whole[0]
    cdef int64_t sign = 1 if slot else -1, own = slot or 1, base = not slot
    cdef int64_t total_amount = base * total + sign * scanner.whole[own]
    cdef Running sums = Running(0, 0, total, total_amount, scanner.formula)
    cdef const int64_t* vector = bins.sums + n * width
    if is_missing_left:
        sums.weight, sums.amount = vector[0], base * vector[0] + sign * vector[own]
    cdef double rate = <double>total_amount / total, rest = <double>(total - total_amount) / total
    cdef double scale = 1.0 / (total if scanner.formula == QUADRATIC else max(sums.total_amount, 1))
    cdef double steepest = (1 if scanner.counts_classes else 1.01 * FULL_SCALE / total) * total
    cdef double rounding = 4e-15 * fabs(<double>sums.total_amount) * total
    cdef double before = contrast(&sums, sums.amount, sums.total_amount), after, reach, gap, bound
    cdef Running earlier
    for i in range(n):
        vector, earlier = bins.sums + i * width, sums
        weight, amount = vector[0], base * vector[0] + sign * vector[own]
        sums.weight, sums.amount = sums.weight + weight, sums.amount + amount
        after = contrast(&sums, sums.amount, sums.total_amount)
        if scanner.counts_classes:
            reach = (amount * rest + (weight - amount) * rate) * total + rounding
        else:
            reach = bins.travel[i] * total + rounding
        gap = widest_contrast(before, after, reach)
        if earlier.weight and sums.weight < total:
            bound = gap * gap / least_product(earlier.weight, sums.weight, total)
        else:  # near a column's end, the contrast is also limited by the weight beyond the cut
            bound = gap * steepest / (total - weight) if weight < total else INFINITY
        bound *= scale
        if loose and loose[i] > floor and bins.kinds[i] != SINGLE:
            bound = min(bound, tight_log_bound(earlier, sums.weight, before, after, reach))
        bounds[i] += bound
        before = after


cdef inline double bound_each_bin(
    SumScanner scanner, Histogram* bins, double floor
) noexcept nogil:
    """See `Scanner.bound_bins`."""
    cdef double by_side[2][MAX_CODES]
    cdef const double* loose = bins.bounds if floor < INFINITY else NULL
    cdef Py_ssize_t i, slot, side, n_sides = 1 + (bins.codes[bins.n - 1] == bins.n_bins)
    cdef bint has_slot_0 = scanner.formula == ENTROPY and scanner.storage != COUNTS
    cdef double highest = -INFINITY
    if not loose or scanner.formula != QUADRATIC:
        for side in range(n_sides):
            memset(by_side[side], 0, sizeof(double) * bins.n)
            for slot in range(not has_slot_0, scanner.width):
                add_slot_bounds(scanner, bins, slot, side, loose, floor, by_side[side])
        for i in range(bins.n):
            bins.bounds[i] = max(by_side[0][i], by_side[n_sides - 1][i]) * (1 + 1e-9)
    for i in range(bins.n):
        if bins.kinds[i] != SINGLE and bins.bounds[i] > highest:
            highest = bins.bounds[i]
    return highest
