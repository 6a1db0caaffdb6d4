"""Squared error and Poisson deviance: criteria whose nodes predict a mean."""

cimport numpy as cnp
from libc.math cimport ceil, log
from libc.stdint cimport int32_t, int64_t

from .common cimport Node, address, prefetch
from .criterion cimport FULL_SCALE, whole_weight
from .sums cimport AMOUNTS, OUTPUTS, PAIRS, Sums
from .tallies cimport POISSON, QUADRATIC, Running, slot_gain

cnp.import_array()

cdef enum:
    TINY = 10


cdef double ideal_gain(const int64_t* amounts, Py_ssize_t n, int64_t total) noexcept nogil:
    """The gain of a column in the order of the target itself, which no column can beat.

    Most nodes of a full tree are tiny, and there one of the first few columns reaches it.
    """
    cdef Running sums = Running(0, 0, n, total, QUADRATIC)
    cdef Py_ssize_t i, j
    cdef double best = 0
    for i in range(n):
        sums.weight = sums.amount = 0
        for j in range(n):
            sums.weight += amounts[j] <= amounts[i]
            sums.amount += amounts[j] & -<int64_t>(amounts[j] <= amounts[i])
        # The largest amount leaves nothing on the right: its NaN gain is not taken.
        best = max(best, slot_gain(&sums, sums.amount, total))
    return best


cdef inline bint is_bare(target):
    """Whether a row needs no weight beside its amount."""
    return target.weights is None and target.y.shape[1] == 1


cdef class Means(Sums):
    """Caches each row as a weight, unless it is bare, and an amount per output.

    An amount is weight * (y - centre) / node.step. The centre is the node's mean, so that a
    large offset costs no precision; for Poisson it is zero.
    """

    cdef const double* y
    cdef Py_ssize_t cells  # per row

    def __init__(self, target, rows, cache):
        super().__init__(target, rows, cache)
        self.y = <const double*>address(target.y)
        self.formula = POISSON if target.criterion == "poisson" else QUADRATIC
        self.storage = AMOUNTS if is_bare(target) else PAIRS if self.n_outputs == 1 else OUTPUTS
        self.width = 1 + self.n_outputs
        self.cells = self.row_bytes(target) // sizeof(int64_t)

    @staticmethod
    def row_bytes(target):
        return sizeof(int64_t) * (target.y.shape[1] + (not is_bare(target)))

    cdef int describe(self, Node* node, double* value) except -1 nogil:
        cdef Py_ssize_t i, k, n = node.size, cells = self.cells
        cdef const int32_t* rows = self.rows + node.start
        cdef int64_t* cached = <int64_t*>self.cache + node.start * cells
        cdef double reach = 0
        for k in range(self.n_outputs):
            reach = max(reach, self.find_mean(node, k, value + k))
        node.impurity = node.ceiling = node.step = 0
        if reach < 1e-280:
            return 0

        cdef double whole = FULL_SCALE if self.weights else n
        if self.weights:
            for i in range(n):
                cached[i * cells] = whole_weight(self.weights[rows[i]], node.weight)
        elif self.storage != AMOUNTS:
            for i in range(n):
                cached[i * cells] = 1
        if self.formula == POISSON:
            for k in range(self.n_outputs):
                reach = max(reach, value[k])
            reach *= 2
        node.step = reach * whole / FULL_SCALE
        for k in range(self.n_outputs):
            node.ceiling += self.fill_cache(node, k, value[k])
        node.impurity = node.ceiling / whole / self.n_outputs * node.step
        if self.formula == QUADRATIC:
            node.impurity *= node.step
        return 0

    cdef int enter(self, const Node* node) except -1 nogil:
        cdef const int64_t* amounts = <const int64_t*>self.cache + node.start
        Sums.enter(self, node)
        if node.size <= TINY and self.storage == AMOUNTS and self.formula == QUADRATIC:
            self.attainable = ideal_gain(amounts, node.size, self.whole[1])
        return 0

    cdef double find_mean(self, const Node* node, Py_ssize_t output, double* mean) noexcept nogil:
        """Find an output's mean. Return the largest distance from it; 0 for a constant."""
        cdef const int32_t* rows = self.rows + node.start
        cdef const double* targets = self.y + output
        cdef Py_ssize_t i, stride = self.n_outputs
        cdef double y, first = targets[rows[0] * stride], low = first, high = first, total = 0
        cdef Py_ssize_t n_ahead = self.n_rows - node.start - 32
        for i in range(node.size):
            if i < n_ahead:  # often into the next nodes
                prefetch(targets + rows[i + 32] * stride)
            y = targets[rows[i] * stride]
            total += (y - first) * self.weights[rows[i]] if self.weights else y - first
            low = low if low < y else y
            high = high if high > y else y
        mean[0] = min(max(first + total / node.weight, low), high)
        return max(high - mean[0], mean[0] - low)

    cdef double fill_cache(self, const Node* node, Py_ssize_t output, double mean) noexcept nogil:
        """Cache an output's amounts, and return its risk in their units."""
        cdef const int32_t* rows = self.rows + node.start
        cdef const double* targets = self.y + output
        cdef Py_ssize_t i, cells = self.cells, stride = self.n_outputs
        cdef const int64_t* weights = <const int64_t*>self.cache + node.start * cells
        cdef int64_t* amounts = <int64_t*>weights + (cells - stride) + output
        cdef double y, weight = 1, scale = 1 / node.step, risk = 0, drift = 0
        if self.formula == POISSON:
            for i in range(node.size):
                y = targets[rows[i] * stride]
                if self.weights:
                    weight = weights[i * cells]
                amounts[i * cells] = <int64_t>ceil(weight * y * scale)
                risk += weight * ((y * log(y / mean) if min(y, mean) > 0 else 0) - (y - mean))
            return max(risk * scale, 1.0)
        for i in range(node.size):
            y = (targets[rows[i] * stride] - mean) * scale
            if self.weights:
                weight = weights[i * cells]
            amounts[i * cells] = <int64_t>(weight * y)
            drift += weight * y
            risk += weight * y * y
        # The mean was rounded, which matters when the offset dwarfs the spread.
        return max(risk - drift * drift / (FULL_SCALE if self.weights else node.size), 0.0)
