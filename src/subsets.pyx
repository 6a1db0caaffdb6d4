"""The best subset of a nominal column's levels."""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from .common cimport LEFT, POSITION, RIGHT, TIED, Entry, Order, all_tied
from .criterion cimport Criterion, Cut, accept, has_level
from .scratch cimport Scratch
from .sort cimport argsort

cdef enum:
    RUN = 16  # entries that are passed over together if no level starts among them


cdef class Subsets:
    """Searches the levels of one column in the node that the criterion has entered."""

    def __init__(self, Criterion criterion):
        self.criterion = criterion
        self.starts = Scratch()
        self.work = Scratch()

    cdef int find_levels(self, const Order* order) except -1 nogil:
        cdef int32_t* starts = <int32_t*>self.starts.reserve(5 * (order.n + 1))
        cdef const Entry* entries = order.entries
        cdef Py_ssize_t i, done = 0, n = 0, size = order.n
        while done < size:
            if done + RUN > size or not all_tied(entries + done, RUN):
                for i in range(done, min(done + RUN, size)):
                    starts[n] = i
                    n += not entries[i] & TIED
            done += RUN
        starts[n] = order.n
        self.levels.order, self.levels.starts, self.levels.n = order, starts, n
        self.sides = <uint8_t*>(starts + n + 1)
        return 0

    cdef int search(self, Cut* best) except -1 nogil:
        """Accept the best subset if it beats the bar, and leave it in `sides`."""
        if self.levels.n == 2:
            self.sides[0], self.sides[1] = LEFT, RIGHT
            return self.criterion.scan(self.levels.order, best)
        if self.levels.n <= self.criterion.exhaustive_levels:
            return self.try_all(best)
        return self.try_ranking(best)

    cdef int try_all(self, Cut* best) except -1 nogil:
        """Try every subset without the last level, in an order that moves one level at a time."""
        cdef const int32_t* starts = self.levels.starts
        cdef uint32_t step, subset = 0, chosen = 0
        cdef Py_ssize_t level, size, n_left = 0
        cdef double gain
        self.criterion.tally_levels(&self.levels)
        for step in range(1, 1 << (self.levels.n - 1)):
            level = 0
            while not has_level(step, level):
                level += 1
            subset ^= 1 << level
            size = starts[level + 1] - starts[level]
            n_left += size if has_level(subset, level) else -size
            if best.first <= n_left <= best.last:
                gain = self.criterion.subset_gain(&self.levels, subset)
                if gain > best.bar and gain >= 0:
                    accept(self.criterion, best, gain, n_left)
                    chosen = subset
        for level in range(self.levels.n):
            self.sides[level] = LEFT if has_level(chosen, level) else RIGHT
        return 0

    cdef int try_ranking(self, Cut* best) except -1 nogil:
        """Put the levels in the criterion's order, and scan them like numbers."""
        cdef Py_ssize_t i, level, n_left = 0, n = self.levels.n
        cdef double* keys = <double*>self.work.reserve((3 * sizeof(double) + sizeof(Entry)) * n)
        cdef Entry* ranking = <Entry*>(keys + 3 * n)
        self.criterion.rank_levels(&self.levels, keys)
        argsort(keys, n, ranking, <uint64_t*>(keys + n))
        self.criterion.scan_levels(&self.levels, ranking, best)
        for i in range(n):
            level = ranking[i] & POSITION
            self.sides[level] = LEFT if n_left < best.at else RIGHT
            n_left += self.levels.starts[level + 1] - self.levels.starts[level]
        return 0
