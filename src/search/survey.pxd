cimport cython
from libc.stdint cimport int32_t

from ..columns.entries cimport Histogram


@cython.final
cdef class Survey:
    cdef Histogram* histograms  # by column; empty for those that were not counted
    cdef double* reached  # by column: the score of a split that it has
    cdef double* bounds  # by column: a score that none of its splits beats
    cdef Py_ssize_t n_columns
    cdef bint is_taken  # False if there was nothing to skip, so only histograms and floor are set
    cdef double floor
    cdef int32_t earlier_stage  # the node's, which `Screen.conclude` may then have lowered
    cdef list memory

    cdef void* allocate(self, size_t size) except NULL
