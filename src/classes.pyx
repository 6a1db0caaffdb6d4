"""Gini impurity and entropy: criteria whose nodes predict the shares of classes."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from .common cimport Node, address
from .criterion cimport FULL_SCALE, weight_at, whole_weight
from .scratch cimport Scratch
from .sums cimport COUNTS, FLAGS, PAIRS, Sums
from .tallies cimport ENTROPY, QUADRATIC, Formula, Pair

cnp.import_array()


cdef inline Formula formula_of(target):
    return QUADRATIC if target.criterion == "gini" else ENTROPY


cdef double impurity_of(const double* shares, Py_ssize_t n, Formula formula) noexcept nogil:
    """The impurity of one output, in nats for entropy. A tiny class is not lost to rounding."""
    cdef double seen = 0, impurity = 0
    cdef Py_ssize_t k
    for k in range(n):
        if formula == QUADRATIC:
            impurity += 2 * seen * shares[k]
            seen += shares[k]
        elif shares[k] > 0:
            impurity -= shares[k] * log(shares[k])
    return impurity


cdef inline double in_bits(double impurity, Formula formula) noexcept nogil:
    return impurity if formula == QUADRATIC else impurity / log(2)


cdef class TwoClasses(Sums):
    """One output with two classes, scanned as one sum: the weight of the node's rarer class."""

    cdef const int32_t* y

    def __init__(self, target, rows, cache):
        super().__init__(target, rows, cache)
        self.y = <const int32_t*>address(target.y)
        self.formula = formula_of(target)
        self.storage = FLAGS if target.weights is None else PAIRS
        self.width = self.n_values = 2

    @staticmethod
    def row_bytes(target):
        return 1 if target.weights is None else sizeof(Pair)

    cdef int describe(self, Node* node, double* value) except -1 nogil:
        cdef const int32_t* rows = self.rows + node.start
        cdef const int32_t* y = self.y
        cdef uint8_t* flags
        cdef Pair* pairs
        cdef Py_ssize_t i, n = node.size
        cdef int64_t ones = 0, total = 0
        cdef double weight, zero_weight = 0, one_weight = 0
        cdef double shares[2]
        if self.weights:
            pairs = <Pair*>self.cache + node.start
            for i in range(n):
                weight = self.weights[rows[i]]
                one_weight += weight * y[rows[i]]
                zero_weight += weight * (1 - y[rows[i]])
                pairs[i].weight = whole_weight(weight, node.weight)
                pairs[i].amount = pairs[i].weight * y[rows[i]]
                total += pairs[i].weight
                ones += pairs[i].amount
            if ones > total - ones:
                for i in range(n):
                    pairs[i].amount = pairs[i].weight - pairs[i].amount
        else:
            flags = <uint8_t*>self.cache + node.start
            for i in range(n):
                flags[i] = y[rows[i]]
                ones += flags[i]
            total, zero_weight, one_weight = n, n - ones, ones
            if ones > total - ones:
                for i in range(n):
                    flags[i] ^= 1
        value[0], value[1] = zero_weight / node.weight, one_weight / node.weight
        node.impurity = in_bits(impurity_of(value, 2, self.formula), self.formula)
        node.step = -1 if ones > total - ones else 1
        shares[0], shares[1] = <double>ones / total, <double>(total - ones) / total
        node.ceiling = impurity_of(shares, 2, self.formula) * total
        if self.formula == QUADRATIC:  # the scan sums one of the two equal terms
            node.ceiling /= 2
        return 0


cdef class ManyClasses(Sums):
    """Any number of classes and outputs.

    Caches a whole weight per row, if there are weights, and then a slot per row and output.
    Each node numbers its own slots, so absent classes cost its scans nothing.
    """

    cdef const int32_t* y
    cdef Py_ssize_t n_classes
    cdef object terms
    cdef Scratch slot_of

    def __init__(self, target, rows, cache):
        super().__init__(target, rows, cache)
        self.y = <const int32_t*>address(target.y)
        self.formula = formula_of(target)
        self.storage = COUNTS
        self.n_classes = target.n_classes
        self.n_values = self.n_outputs * self.n_classes
        self.slot_of = Scratch()
        self.counts.n_outputs = self.n_outputs
        if self.weights:
            self.counts.weights = <const int64_t*>self.cache
            self.counts.rows = <const int32_t*>(self.counts.weights + self.n_rows)
            largest = FULL_SCALE if self.formula == QUADRATIC else log(self.n_classes) + 2
            self.counts.scale = 1.0 / largest / self.n_outputs
        else:
            self.counts.rows = <const int32_t*>self.cache
            self.terms, self.counts.scale = target.count_terms
            self.counts.terms = <const int64_t*>address(self.terms)

    @staticmethod
    def row_bytes(target):
        return sizeof(int32_t) * target.y.shape[1] + (0 if target.weights is None else 8)

    cdef int describe(self, Node* node, double* value) except -1 nogil:
        cdef size_t size = sizeof(int32_t) * self.n_values
        cdef int32_t* slot_of = <int32_t*>memset(self.slot_of.reserve(size), 0, size)
        cdef int32_t* slots = <int32_t*>self.counts.rows
        cdef Py_ssize_t position, k, label, n_slots = 0, outputs = self.n_outputs
        cdef double weight, impurity = 0
        memset(value, 0, sizeof(double) * self.n_values)
        for position in range(node.start, node.start + node.size):
            weight = weight_at(self, position)
            if self.weights:
                (<int64_t*>self.counts.weights)[position] = whole_weight(weight, node.weight)
            for k in range(outputs):
                label = k * self.n_classes + self.y[self.rows[position] * outputs + k]
                value[label] += weight
                if not slot_of[label]:
                    n_slots += 1
                    slot_of[label] = n_slots
                slots[position * outputs + k] = slot_of[label]
        for k in range(self.n_values):
            value[k] /= node.weight
        for k in range(outputs):
            impurity += impurity_of(value + k * self.n_classes, self.n_classes, self.formula)
        node.impurity = in_bits(impurity / outputs, self.formula)
        node.ceiling = impurity * (FULL_SCALE if self.weights else node.size)
        node.step = 0
        return 0

    cdef int enter(self, const Node* node) except -1 nogil:
        cdef const int32_t* slots = self.counts.rows + node.start * self.n_outputs
        cdef Py_ssize_t i
        cdef int32_t last = 0
        for i in range(node.size * self.n_outputs):
            last = max(last, slots[i])
        self.width = last + 1
        Sums.enter(self, node)
        # These gains are differences of terms as large as the node's weight.
        cdef double weight = self.whole[0] * <double>self.n_outputs
        cdef double noise = 32 * DBL_EPSILON * weight
        if self.formula == ENTROPY:
            noise = noise * log(node.size + 2) + 4 * self.width / self.counts.scale
        # Where even the best gain would be lost in that, ties would peel off a row at a time.
        self.noise = min(noise, 0.01 * weight * node.impurity * node.impurity)
        return 0
