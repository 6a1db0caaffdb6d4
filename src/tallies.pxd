# Running sums of the rows to the left of a cut, and the gain that follows from them.
#
# Gini impurity is squared error on class indicators, and entropy is Poisson deviance on them.
# So two formulas, the quadratic and the logarithmic, serve four criteria. The tallies differ
# only in how a row is stored. A tally starts from two vectors, `left` and `total`, each a
# weight followed by a sum per slot (an output, or a class).

from libc.math cimport log, log1p
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum Formula:
    QUADRATIC
    ENTROPY
    POISSON

cdef struct Pair:
    int64_t weight
    int64_t amount

cdef struct Running:
    int64_t weight
    int64_t amount
    int64_t total_weight
    int64_t total_amount
    Formula formula

cdef struct Flags:  # two classes without weights: 1 for the rarer
    const uint8_t* rows
    Running sums

cdef struct Amounts:  # one number without weights
    const int64_t* rows
    Running sums

cdef struct Pairs:  # either of those with weights
    const Pair* rows
    Running sums

cdef struct Outputs:  # a weight and several numbers
    const int64_t* rows
    Running sums
    Py_ssize_t n_outputs
    int64_t* left
    const int64_t* total

cdef struct Slot:
    int64_t left
    int64_t total
    int64_t left_term  # the two terms are kept only where there is no table of them
    int64_t right_term

# A class per output. The gain needs only the sum over classes of a term, count**2 or
# count * log(count), on each side. Integer terms keep these sums current without drift.
cdef struct Counts:
    const int32_t* rows
    const int64_t* weights
    Running sums
    Py_ssize_t n_outputs
    Slot* slots
    const int64_t* terms  # the term of every count, if there are no weights
    double scale  # of the terms
    int64_t left_terms
    int64_t right_terms
    double unsplit

ctypedef fused Scalar:
    Flags
    Amounts
    Pairs

ctypedef fused Tally:
    Flags
    Amounts
    Pairs
    Outputs
    Counts


cdef inline int64_t term(const Counts* tally, int64_t count) noexcept nogil:
    cdef double x = count
    if tally.terms:
        return tally.terms[count]
    if tally.sums.formula == QUADRATIC:
        return <int64_t>(x * x * tally.scale)
    return <int64_t>(x * log(x / tally.sums.total_weight) * tally.scale) if count else 0


cdef inline void count_slot(Counts* tally, Slot* slot, int64_t left) noexcept nogil:
    cdef int64_t left_term = term(tally, left), right_term = term(tally, slot.total - left)
    tally.left_terms += left_term - slot.left_term
    tally.right_terms += right_term - slot.right_term
    slot.left, slot.left_term, slot.right_term = left, left_term, right_term


cdef inline void count_one(Counts* tally, Slot* slot) noexcept nogil:
    cdef int64_t left = slot.left, right = slot.total - left
    slot.left = left + 1
    tally.left_terms += tally.terms[left + 1] - tally.terms[left]
    tally.right_terms += tally.terms[right - 1] - tally.terms[right]


cdef inline void add(Tally* tally, Py_ssize_t position) noexcept nogil:
    """Move a row from the right to the left."""
    cdef Py_ssize_t k
    cdef int64_t weight = 1
    cdef Slot* slot
    if Tally is Flags or Tally is Amounts:
        tally.sums.amount += tally.rows[position]
    elif Tally is Pairs:
        weight = tally.rows[position].weight
        tally.sums.amount += tally.rows[position].amount
    elif Tally is Outputs:
        position *= tally.n_outputs + 1
        weight = tally.rows[position]
        for k in range(1, tally.n_outputs + 1):
            tally.left[k] += tally.rows[position + k]
    elif tally.weights:
        weight = tally.weights[position]
        for k in range(tally.n_outputs):
            slot = tally.slots + tally.rows[position * tally.n_outputs + k]
            count_slot(tally, slot, slot.left + weight)
    elif tally.n_outputs == 1:
        count_one(tally, tally.slots + tally.rows[position])
    else:
        for k in range(tally.n_outputs):
            count_one(tally, tally.slots + tally.rows[position * tally.n_outputs + k])
    tally.sums.weight += weight


cdef inline double contrast(const Running* sums, int64_t amount, int64_t total) noexcept nogil:
    """The difference of the two sides' means, times both their weights."""
    return (
        <double>amount * <double>(sums.total_weight - sums.weight)
        - <double>(total - amount) * <double>sums.weight
    )


cdef inline double surprise(int64_t amount, double excess, double expected) noexcept nogil:
    """amount * log(amount / expected), kept precise near the expected and far below it."""
    if amount <= 0:
        return 0
    if 2 * excess < -expected:
        return amount * log(amount / expected)
    return amount * log1p(excess / expected)


cdef inline double slot_gain(const Running* sums, int64_t amount, int64_t total) noexcept nogil:
    cdef double left = sums.weight, right = sums.total_weight - sums.weight
    cdef double mean, gap = contrast(sums, amount, total)
    if sums.formula == QUADRATIC:
        return gap * gap / (left * right * sums.total_weight)
    if sums.formula == POISSON and total > 0 and (amount == 0 or amount == total):
        return -1e300  # a mean of zero would have infinite loss on any other count
    gap /= sums.total_weight
    mean = <double>total / sums.total_weight
    return surprise(amount, gap, left * mean) + surprise(total - amount, -gap, right * mean)


cdef inline double gain(const Tally* tally) noexcept nogil:
    """The gain of cutting here, with rows on both sides."""
    cdef const Running* sums = &tally.sums
    cdef int64_t left = sums.weight, right = sums.total_weight - sums.weight
    cdef double found = 0
    cdef Py_ssize_t k
    if Tally is Outputs:
        for k in range(1, tally.n_outputs + 1):
            found += slot_gain(sums, tally.left[k], tally.total[k])
    elif Tally is Counts:
        if sums.formula == QUADRATIC:
            found = <double>tally.left_terms / left + <double>tally.right_terms / right
        else:
            found = (
                tally.left_terms + tally.right_terms
                - tally.n_outputs * (term(tally, left) + term(tally, right))
            )
        found = (found - tally.unsplit) / tally.scale
    else:
        found = slot_gain(sums, sums.amount, sums.total_amount)
        if sums.formula == ENTROPY:
            found += slot_gain(sums, left - sums.amount, sums.total_weight - sums.total_amount)
    return found


cdef inline double hurdle(const Tally* tally, double bar) noexcept nogil:
    """Restate a gain for `may_clear`.

    A logarithmic gain is at most the chi-squared statistic, which is the quadratic gain over
    the variance. So the quadratic form can rule out cuts for all three formulas.
    """
    cdef double weight = tally.sums.total_weight, amount = tally.sums.total_amount
    if Tally is Outputs:
        return bar * weight if tally.sums.formula == QUADRATIC else bar
    elif Tally is Counts:
        return bar * tally.scale + tally.unsplit if tally.sums.formula == QUADRATIC else bar
    else:
        if tally.sums.formula == QUADRATIC or bar < 0:
            return bar * weight
        if tally.sums.formula == POISSON:
            return bar * amount
        if tally.sums.formula == ENTROPY:
            return bar * amount * (tally.sums.total_weight - tally.sums.total_amount) / weight
        return 0  # a formula without a bound rules nothing out


cdef inline bint may_clear(const Tally* tally, double hurdle, double left) noexcept nogil:
    """A quick test that every cut passes whose gain is above the bar.

    `left` counts the rows to the left, which spares unweighted tallies a conversion.
    """
    cdef double gap, right, squares = 0, whole = tally.sums.total_weight
    cdef Py_ssize_t k
    if Tally is Flags or Tally is Amounts:
        gap = tally.sums.amount * whole - tally.sums.total_amount * left
        return gap * gap >= hurdle * (left * (whole - left))
    else:
        left, right = tally.sums.weight, tally.sums.total_weight - tally.sums.weight
        if Tally is Pairs:
            squares = contrast(&tally.sums, tally.sums.amount, tally.sums.total_amount) ** 2
        elif tally.sums.formula != QUADRATIC:
            return gain(tally) > hurdle
        elif Tally is Outputs:
            for k in range(1, tally.n_outputs + 1):
                gap = tally.left[k] * right - (tally.total[k] - tally.left[k]) * left
                squares += gap * gap
        else:
            squares = tally.left_terms * right + tally.right_terms * left
        return squares >= hurdle * left * right
