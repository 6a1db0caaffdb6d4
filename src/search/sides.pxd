cimport cython
from libc.stdint cimport int64_t, uint8_t

from ..columns.columns cimport Columns
from ..columns.partition cimport Partitioner
from ..records cimport Node, Split
from ..scratch cimport Scratch


@cython.final
cdef class Sides:
    cdef Partitioner partitioner
    cdef Columns columns
    cdef const double[::1] weights
    cdef uint8_t[::1] side
    cdef Scratch starts
    # The categories that the splits list.
    cdef const int64_t* codes
    cdef const uint8_t* goes_left

    cdef int use_categories(self, codes, goes_left) except -1
    cdef int side_of(self, const Split* split, double value) noexcept nogil
    cdef int ask(self, const Split* split, Py_ssize_t position) noexcept nogil
    cdef Py_ssize_t ask_all(self, const Node* node, const Split* split, int rest) except -1 nogil
    cdef int ask_bins(
        self, const Node* node, const Split* split, Py_ssize_t column, int rest
    ) except -1 nogil
    cdef void settle(self, const Node* node, const Split* splits, Py_ssize_t n) noexcept nogil
    cdef int heavier(self, const Node* node) noexcept nogil
