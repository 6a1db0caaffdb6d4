from libc.stdint cimport int8_t, int32_t, uint8_t, uint64_t

from .columns cimport Columns
from .common cimport Node, Order, Split
from .criterion cimport Criterion, Cut
from .scratch cimport Scratch
from .subsets cimport Subsets


cdef class Searcher:
    cdef object rules
    cdef Criterion criterion
    cdef Columns columns
    cdef Subsets subsets
    cdef Scratch rotated
    cdef Scratch draws
    cdef bint learns_missing
    cdef int32_t first_feature  # the table's index of column 0
    cdef int32_t n_features  # in the whole table

    # By column.
    cdef const uint8_t* can_split
    cdef const uint8_t* is_nominal
    cdef const int8_t* directions
    cdef const double* penalties

    cdef int search_node(
        self, Py_ssize_t first, Py_ssize_t stop, const uint8_t* drawn, Split* split
    ) except -1 nogil
    cdef int try_numbers(self, const Order* order, Cut* best) except -1 nogil
    cdef int try_levels(self, Order* order, double penalty, Cut* best) except -1 nogil
    cdef const uint8_t* draw(self, Py_ssize_t n, uint64_t seed) except NULL nogil
