cimport cython
from libc.stdint cimport uint8_t

from ..columns.columns cimport Columns
from ..columns.entries cimport Categories, Order
from ..records cimport Split
from ..scratch cimport Scratch


@cython.final
cdef class Recorder:
    cdef Columns columns
    cdef Scratch codes
    cdef Scratch goes_left
    cdef Py_ssize_t n_listed

    cdef void note_cut(self, Split* split, const Order* order) noexcept nogil
    cdef int note_subset(
        self, Split* split, const Categories* categories, const uint8_t* sides
    ) except -1 nogil
    cdef void place_thresholds(self, Split* splits, Py_ssize_t n) noexcept nogil
    cdef object take_categories(self)
