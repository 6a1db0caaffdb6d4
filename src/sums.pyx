"""The scan for every criterion that depends only on sums over the rows of each side."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from .axis cimport project_on_main_axis
from .common cimport AHEAD, POSITION, TIED, UNCACHED, Entry, Levels, Node, Order, all_tied, prefetch
from .criterion cimport Criterion, Cut, accept, has_level, is_heavy_enough, is_monotonic, margin
from .scratch cimport Scratch
from .tallies cimport (
    POISSON,
    QUADRATIC,
    Amounts,
    Counts,
    Flags,
    Outputs,
    Pair,
    Pairs,
    Running,
    Scalar,
    Slot,
    Tally,
    add,
    contrast,
    count_slot,
    gain,
    hurdle,
    may_clear,
    term,
)

cdef enum:
    GROUP = 8  # a block is a whole number of these
    FEW_ROWS = 128  # bounds on blocks do not pay below this

cdef struct Block:
    int64_t weight  # the sums before the block
    int64_t amount
    double bound  # the highest hurdle that a cut in it could clear


cdef inline void start_from_nothing(Sums self, const Entry* left_out, Py_ssize_t n) noexcept nogil:
    """Empty `left`, and make `total` the node less some of its rows."""
    cdef Py_ssize_t k
    self.left[0] = self.left[1] = 0
    self.total[0], self.total[1] = self.whole[0], self.whole[1]
    for k in range(2, self.width):
        self.left[k], self.total[k] = 0, self.whole[k]
    if n:
        self.add_up(left_out, n, -1, self.total)


cdef inline void start(Sums self, Tally* tally) noexcept nogil:
    """Set up a tally from the vectors `left` and `total`."""
    cdef Py_ssize_t k
    cdef int64_t terms = 0
    if Tally is Counts:
        tally[0] = self.counts
    tally.sums = Running(self.left[0], self.left[1], self.total[0], self.total[1], self.formula)
    if Tally is Flags:
        tally.rows = <const uint8_t*>self.cache
    elif Tally is Pairs:
        tally.rows = <const Pair*>self.cache
    elif Tally is Amounts:
        tally.rows = <const int64_t*>self.cache
    elif Tally is Outputs:
        tally.rows = <const int64_t*>self.cache
        tally.n_outputs, tally.left, tally.total = self.n_outputs, self.left, self.total
    else:
        for k in range(1, self.width):
            tally.slots[k] = Slot(0, self.total[k], 0, 0)
            count_slot(tally, tally.slots + k, self.left[k])
            terms += term(tally, self.total[k])
        if self.formula == QUADRATIC:
            tally.unsplit = <double>terms / self.total[0]
        else:
            tally.unsplit = terms - self.n_outputs * term(tally, self.total[0])


cdef bint keeps_limits(Sums self, Running sums) noexcept nogil:
    cdef int64_t right = sums.total_weight - sums.weight
    cdef double step = self.node.step, mean = <double>self.whole[1] / self.whole[0]
    cdef double left_mean = <double>sums.amount / sums.weight
    cdef double right_mean = <double>(sums.total_amount - sums.amount) / right
    if not is_heavy_enough(self, <double>min(sums.weight, right) / self.whole[0]):
        return False
    return not self.direction or is_monotonic(
        self,
        (left_mean - mean) * step,
        (right_mean - mean) * step,
        self.tie * fabs(step) * (fabs(left_mean) + fabs(right_mean)),
    )


cdef inline double allowed_gain(Sums self, const Tally* tally) noexcept nogil:
    """The gain of cutting here, or -1 if the cut is not allowed."""
    cdef double found
    if (self.min_weight > 0 or self.direction) and not keeps_limits(self, tally.sums):
        return -1
    found = gain(tally)
    return found if found > 0 else 0 if found > -1e299 else -1


cdef void offer(Sums self, Tally tally, Py_ssize_t at, Cut* best) noexcept nogil:
    """Takes a copy of the tally, so that the caller's can stay in registers."""
    cdef double found = allowed_gain(self, &tally)
    if found > best.bar and found >= 0:
        accept(self, best, found, at)


cdef inline void try_each(
    Sums self, Tally* tally, const Entry* entries, Py_ssize_t at, Py_ssize_t stop, Cut* best
) noexcept nogil:
    """Try the cut before each of entries[at:stop], and add it to the left."""
    cdef Tally running = tally[0]
    cdef double needed = hurdle(&running, best.bar), left = running.sums.weight
    cdef Entry entry
    while at < stop:
        entry = entries[at]
        if not entry & TIED and may_clear(&running, needed, left):
            offer(self, running, at, best)
            needed = hurdle(&running, best.bar)
        add(&running, entry & POSITION)
        at, left = at + 1, left + 1
    tally[0] = running


cdef inline double add_block(
    Scalar* tally, const Entry* entries, Py_ssize_t size, bint look_ahead
) noexcept nogil:
    """Add a block of rows, and bound the cuts before each of them."""
    cdef Running before = tally.sums
    cdef int64_t amount, travel = 0
    cdef bint is_one_value = True
    cdef Py_ssize_t i
    for _ in range(size // GROUP):
        if Scalar is not Flags:
            if look_ahead:
                for i in range(GROUP):
                    prefetch(tally.rows + (entries[AHEAD + i] & POSITION))
        for i in range(GROUP):
            amount = tally.sums.amount
            add(tally, entries[i] & POSITION)
            amount = tally.sums.amount - amount
            if Scalar is not Flags:
                travel += amount ^ (amount >> 63)  # the size of the amount, less at most one
        is_one_value = is_one_value and all_tied(entries, GROUP)
        entries += GROUP
    if is_one_value:
        return -1e300
    travel += tally.sums.amount - before.amount if Scalar is Flags else size
    # The contrast goes from one end's value to the other's in steps whose sizes add up to at
    # most `reach`. The product of the sides' weights is least at one of the ends.
    cdef double total = before.total_weight, low = before.weight, high = tally.sums.weight
    cdef double reach = travel * total + fabs(<double>before.total_amount) * (high - low)
    cdef double gap = 0.5000001 * (reach + fabs(
        (<double>before.amount + tally.sums.amount) * total - before.total_amount * (low + high)
    ))
    return gap * gap / min(
        low * (before.total_weight - before.weight),
        high * (before.total_weight - tally.sums.weight),
    )


cdef Py_ssize_t try_blocks(
    Sums self, Scalar* tally, const Entry* entries, Py_ssize_t at, Py_ssize_t stop, Cut* best
) except -1 nogil:
    """Do as `try_each`, but look inside only the blocks that could win. Return where they end."""
    # A bound is loose by the block's size, and a contrast that matters grows as a square root.
    cdef Py_ssize_t size = GROUP * min(<Py_ssize_t>sqrt(stop - at) // 16 + 1, 32)
    cdef Py_ssize_t i, top = 0, n = (stop - at) // size
    cdef Py_ssize_t n_ahead = n - 1 - AHEAD // size if stop - at > UNCACHED else 0
    cdef Block* blocks = <Block*>self.blocks.reserve(sizeof(Block) * (n + 1))
    cdef Scalar running = tally[0]
    cdef double found, highest = hurdle(&running, best.bar)
    for i in range(n):
        blocks[i].weight, blocks[i].amount = running.sums.weight, running.sums.amount
        blocks[i].bound = add_block(&running, entries + at + i * size, size, i < n_ahead)
    tally[0] = running

    # The best cut between blocks sets a bar that rules out the slope that leads up to it.
    for i in range(n):
        if blocks[i].bound >= highest and not entries[at + i * size] & TIED:
            running.sums.weight, running.sums.amount = blocks[i].weight, blocks[i].amount
            found = contrast(&running.sums, blocks[i].amount, running.sums.total_amount)
            found *= found / blocks[i].weight / (running.sums.total_weight - blocks[i].weight)
            if found > highest:
                highest, top = found, i + 1
    if top:
        running.sums.weight, running.sums.amount = blocks[top - 1].weight, blocks[top - 1].amount
        found = allowed_gain(self, &running)
        best.bar = max(best.bar, found - 4 * margin(self, fabs(found)))

    highest = hurdle(&running, best.bar)
    for i in range(n):
        if blocks[i].bound >= highest:
            running.sums.weight, running.sums.amount = blocks[i].weight, blocks[i].amount
            try_each(self, &running, entries, at + i * size, at + (i + 1) * size, best)
            highest = hurdle(&running, best.bar)
    return at + n * size


cdef inline int sweep(
    Sums self, Tally* tally, const Entry* entries, Py_ssize_t at, Py_ssize_t stop, Cut* best
) except -1 nogil:
    """Try the permitted cuts from at to stop, where cut c falls before entries[c]."""
    start(self, tally)
    while at < stop and at < best.first:
        add(tally, entries[at] & POSITION)
        at += 1
    stop = min(stop, best.last + 1)
    if Tally is Flags or Tally is Amounts or Tally is Pairs:
        if stop - at >= FEW_ROWS:
            at = try_blocks(self, tally, entries, at, stop, best)
    try_each(self, tally, entries, at, stop, best)
    return 0


cdef int scan_with(Sums self, Tally* tally, const Order* order, Cut* best) except -1 nogil:
    cdef Py_ssize_t gap = order.gap if order.n_zero else 0
    start_from_nothing(self, order.entries + order.n, order.n_missing)
    if gap:
        sweep(self, tally, order.entries, 0, gap, best)
        if best.first <= gap <= best.last:
            offer(self, tally[0], gap, best)
    if order.n_zero:
        # The zeros are never visited: the left side is all but the rows after them.
        memcpy(self.left, self.total, sizeof(int64_t) * self.width)
        self.add_up(order.entries + gap, order.n - gap, -1, self.left)
    return sweep(
        self, tally, order.entries - order.n_zero, gap + order.n_zero, order.n + order.n_zero, best
    )


cdef inline bint has_several_sums(Sums self) noexcept nogil:
    """Two classes count as one sum, since each gives the other."""
    return self.width > (3 if self.storage == COUNTS else 2)


cdef inline void move_level(Sums self, Py_ssize_t level, int64_t sign) noexcept nogil:
    cdef Py_ssize_t k, width = self.width
    for k in range(width):
        self.left[k] += sign * self.by_level[level * width + k]


cdef inline double gain_of_left(Sums self) noexcept nogil:
    cdef Pairs scalar
    cdef Outputs outputs
    cdef Counts counts
    if self.storage == COUNTS:
        start(self, &counts)
        return allowed_gain(self, &counts)
    if self.storage == OUTPUTS:
        start(self, &outputs)
        return allowed_gain(self, &outputs)
    start(self, &scalar)
    return allowed_gain(self, &scalar)


cdef class Sums(Criterion):
    """A criterion whose `describe` caches each row as one of the tallies reads it."""

    def __init__(self, target, rows, cache):
        super().__init__(target, rows, cache)
        self.vectors = Scratch()
        self.blocks = Scratch()
        self.tables = Scratch()

    cdef int enter(self, const Node* node) except -1 nogil:
        """Sum the node. A subclass that counts classes first sets `width` and `counts`."""
        Criterion.enter(self, node)
        cdef size_t size = (3 * sizeof(int64_t) + sizeof(Slot)) * self.width
        self.whole = <int64_t*>self.vectors.reserve(size)
        self.total = self.whole + self.width
        self.left = self.total + self.width
        self.counts.slots = <Slot*>(self.left + self.width)
        memset(self.whole, 0, sizeof(int64_t) * self.width)
        self.add_up(NULL, node.size, 1, self.whole)
        # Ordering levels by their mean is optimal for one sum, unless a limit forbids that cut.
        if has_several_sums(self):
            self.exhaustive_levels = 12
        elif self.min_rows > 1 or self.min_weight > 0 or self.formula == POISSON:
            self.exhaustive_levels = 8
        else:
            self.exhaustive_levels = 0
        return 0

    cdef int scan(self, const Order* order, Cut* best) except -1 nogil:
        cdef Flags flags
        cdef Amounts amounts
        cdef Pairs pairs
        cdef Outputs outputs
        cdef Counts counts
        if self.storage == AMOUNTS:
            return scan_with(self, &amounts, order, best)
        if self.storage == FLAGS:
            return scan_with(self, &flags, order, best)
        if self.storage == PAIRS:
            return scan_with(self, &pairs, order, best)
        if self.storage == OUTPUTS:
            return scan_with(self, &outputs, order, best)
        return scan_with(self, &counts, order, best)

    cdef void add_up(
        self, const Entry* entries, Py_ssize_t n, int sign, int64_t* sums
    ) noexcept nogil:
        """Add (or subtract) rows to a vector. Without `entries`, they are the node's."""
        cdef Py_ssize_t i, k, position, start = self.node.start, outputs = self.n_outputs
        cdef int64_t weight, total_weight = n, amount = 0
        cdef const int64_t* cells = <const int64_t*>self.cache
        if self.storage == FLAGS:
            for i in range(n):
                amount += (<const uint8_t*>cells)[entries[i] & POSITION if entries else start + i]
        elif self.storage == AMOUNTS:
            for i in range(n):
                amount += cells[entries[i] & POSITION if entries else start + i]
        else:
            total_weight = 0
            for i in range(n):
                position = entries[i] & POSITION if entries else start + i
                if self.storage == COUNTS:
                    weight = self.counts.weights[position] if self.counts.weights else 1
                    for k in range(outputs):
                        sums[self.counts.rows[position * outputs + k]] += sign * weight
                else:
                    weight = cells[position * (outputs + 1)]
                    for k in range(1, outputs + 1):
                        sums[k] += sign * cells[position * (outputs + 1) + k]
                total_weight += weight
        sums[0] += sign * total_weight
        sums[1] += sign * amount

    cdef int tally_levels(self, const Levels* levels) except -1 nogil:
        cdef Py_ssize_t level, size = sizeof(int64_t) * self.width * levels.n
        self.by_level = <int64_t*>memset(self.tables.reserve(size), 0, size)
        for level in range(levels.n):
            self.add_up(
                levels.order.entries + levels.starts[level],
                levels.starts[level + 1] - levels.starts[level],
                1,
                self.by_level + level * self.width,
            )
        start_from_nothing(self, levels.order.entries + levels.order.n, levels.order.n_missing)
        self.subset = 0
        return 0

    cdef double subset_gain(self, const Levels* levels, uint32_t subset) except? -2 nogil:
        cdef Py_ssize_t level = 0
        cdef uint32_t changed = subset ^ self.subset
        while changed >> level:
            if has_level(changed, level):
                move_level(self, level, 1 if has_level(subset, level) else -1)
            level += 1
        self.subset = subset
        return gain_of_left(self)

    cdef int scan_levels(
        self, const Levels* levels, const Entry* ranking, Cut* best
    ) except -1 nogil:
        """Move whole levels, whose sums `rank_levels` has found."""
        cdef Py_ssize_t i, level, at = 0
        cdef double found
        for i in range(levels.n - 1):
            level = ranking[i] & POSITION
            move_level(self, level, 1)
            at += levels.starts[level + 1] - levels.starts[level]
            if best.first <= at <= best.last:
                found = gain_of_left(self)
                if found > best.bar and found >= 0:
                    accept(self, best, found, at)
        return 0

    cdef int rank_levels(self, const Levels* levels, double* keys) except -1 nogil:
        cdef Py_ssize_t level
        cdef const int64_t* sums
        cdef double* axis
        self.tally_levels(levels)
        if has_several_sums(self):
            axis = <double*>self.blocks.reserve(2 * sizeof(double) * self.width)
            project_on_main_axis(self.by_level, levels.n, self.total, self.width, axis, keys)
            return 0
        for level in range(levels.n):
            sums = self.by_level + level * self.width
            keys[level] = <double>sums[1] / sums[0]
        return 0
