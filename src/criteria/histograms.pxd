# Sum the rows of a node by bin. Several columns are counted in one pass, which reads each row's
# amount once and keeps the processor busy while a frequent bin waits for its last addition.

from libc.math cimport INFINITY, fabs, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memmove, memset

from ..columns.bins cimport MAX_CODES
from ..columns.entries cimport MIXED, SINGLE, Histogram
from ..records cimport ENTROPY, QUADRATIC
from .accumulators cimport Amounts, Counts, Flags, Pair, Pairs, Running, Scalar, contrast
from .bounds cimport least_product, tight_log_bound, widest_contrast
from .scanner cimport FULL_SCALE, TOGETHER
from .sums cimport AMOUNTS, COUNTS, FLAGS, PAIRS, SumScanner


# The sums of one bin, for one number. `tally` has the rows in its low half, and in its high half
# their travel: how far their amounts are from the mean, in all, in coarse units and rounded down.
cdef struct Cell:
    int64_t amount
    uint64_t tally

# The codes of the columns that are counted together, and a table for each.
cdef struct Pass:
    const uint8_t* codes[TOGETHER]
    Cell* cells[TOGETHER]
    int64_t* vectors[TOGETHER]


cdef inline void add_cell(Cell* cell, Cell row) noexcept nogil:
    cdef Cell before = cell[0]
    before.amount += row.amount
    before.tally += row.tally
    cell[0] = before


cdef inline void count_numbers(
    Scalar acc, Pass tables, int k, Py_ssize_t start, Py_ssize_t stop, int shift
) noexcept nogil:
    """Count k columns into their cells. With weights, their vectors get the weight of each bin."""
    cdef Py_ssize_t position
    cdef int j
    cdef double mean = <double>acc.sums.total_amount / acc.sums.total_weight
    cdef int64_t distance, whole_mean = <int64_t>mean
    cdef Cell row
    cdef uint8_t code
    for position in range(start, stop):
        if Scalar is Flags:
            row = Cell(acc.rows[position], 1)
        else:
            if Scalar is Amounts:
                row.amount = acc.rows[position]
                distance = row.amount - whole_mean
            else:
                row.amount = acc.rows[position].amount
                distance = row.amount - <int64_t>(acc.rows[position].weight * mean)
            row.tally = <uint64_t>(distance ^ (distance >> 63)) >> shift << 32 | 1
        for j in range(k):
            code = tables.codes[j][position]
            add_cell(tables.cells[j] + code, row)
            if Scalar is Pairs:
                tables.vectors[j][2 * code] += acc.rows[position].weight


cdef inline void count_classes(
    Counts acc, Pass tables, int k, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t width
) noexcept nogil:
    """Count k columns into their vectors. With weights, each vector's first place gets its rows."""
    cdef Py_ssize_t position
    cdef int j
    cdef int32_t slot
    cdef int64_t* vector
    if acc.weights:
        for position in range(start, stop):
            slot = acc.rows[position]
            for j in range(k):
                vector = tables.vectors[j] + tables.codes[j][position] * width
                vector[slot] += acc.weights[position]
                vector[0] += 1
    else:
        for position in range(start, stop):
            slot = acc.rows[position]
            for j in range(k):
                tables.vectors[j][tables.codes[j][position] * width + slot] += 1


cdef inline void count_pass(SumScanner scanner, Pass tables, int k, int shift) noexcept nogil:
    cdef Running sums = Running(0, 0, scanner.whole[0], scanner.whole[1], scanner.formula)
    cdef Py_ssize_t start = scanner.node.start, stop = start + scanner.node.size
    cdef Flags flags = Flags(<const uint8_t*>scanner.cache, sums)
    cdef Amounts amounts = Amounts(<const int64_t*>scanner.cache, sums)
    cdef Pairs pairs = Pairs(<const Pair*>scanner.cache, sums)
    if scanner.storage == FLAGS:
        count_numbers(flags, tables, k, start, stop, shift)
    elif scanner.storage == AMOUNTS:
        count_numbers(amounts, tables, k, start, stop, shift)
    elif scanner.storage == PAIRS:
        count_numbers(pairs, tables, k, start, stop, shift)
    else:
        count_classes(scanner.counts, tables, k, start, stop, scanner.width)


cdef inline int travel_shift(SumScanner scanner) noexcept nogil:
    """Return by how many bits to shorten each row's travel, so that a node's fits in 32."""
    cdef double most = 2 * fabs(<double>scanner.whole[1])  # enough if no amount is negative
    cdef int exponent
    if scanner.counts_classes:
        return 62
    if scanner.formula == QUADRATIC:
        most += sqrt(scanner.node.scaled_risk * scanner.whole[0])
    frexp(most, &exponent)
    return max(exponent - 30, 0)


cdef inline void list_bins(
    SumScanner scanner, Histogram* bins, const Cell* cells, int shift
) noexcept nogil:
    """Move the sums of the bins that have rows to the front of a histogram, and describe them."""
    cdef Py_ssize_t code, k, size, n = 0, n_mixed = 0, n_rows = 0, width = scanner.width
    cdef double unit = ldexp(1, shift)
    cdef int64_t weight
    cdef int64_t* sums
    for code in range(bins.n_bins + 1):
        sums = bins.sums + code * width
        if scanner.storage == COUNTS:
            weight = 0
            for k in range(1, width):
                weight += sums[k]
            size = sums[0] if scanner.is_weighted else weight
            sums[0] = weight
            if n < code and size:
                memmove(bins.sums + n * width, sums, sizeof(int64_t) * width)
        else:
            size = cells[code].tally & 0xFFFFFFFFu
            bins.sums[2 * n] = sums[0] if scanner.storage == PAIRS else size
            bins.sums[2 * n + 1] = cells[code].amount
            bins.travel[n] = (<int64_t>(cells[code].tally >> 32) + size) * unit + 2 * size
        bins.codes[n], bins.starts[n] = code, n_rows
        bins.kinds[n] = code < bins.n_bins and bins.lowest[code] != bins.highest[code]
        n_mixed += bins.kinds[n] & (size > 0)
        n, n_rows = n + (size > 0), n_rows + size
    bins.n, bins.n_mixed, bins.starts[n] = n, n_mixed, n_rows


cdef inline int count_columns(
    SumScanner scanner, const uint8_t** codes, Histogram** histograms, int n
) noexcept nogil:
    """See `Scanner.count`."""
    cdef Cell cells[TOGETHER][MAX_CODES]
    cdef Pass tables
    cdef Py_ssize_t n_codes
    cdef int j, shift = travel_shift(scanner)
    for j in range(n):
        tables.codes[j], tables.cells[j], tables.vectors[j] = codes[j], cells[j], histograms[j].sums
        n_codes = histograms[j].n_bins + 1
        if scanner.storage != COUNTS:
            memset(cells[j], 0, sizeof(Cell) * n_codes)
        if scanner.storage == COUNTS or scanner.storage == PAIRS:
            memset(histograms[j].sums, 0, sizeof(int64_t) * scanner.width * n_codes)
    # With the number of columns a constant, the compiler unrolls the loop over them.
    if n == 4:
        count_pass(scanner, tables, 4, shift)
    elif n == 3:
        count_pass(scanner, tables, 3, shift)
    elif n == 2:
        count_pass(scanner, tables, 2, shift)
    else:
        count_pass(scanner, tables, 1, shift)
    for j in range(n):
        list_bins(scanner, histograms[j], cells[j], shift)
    return 0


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
