cimport cython
from libc.stdint cimport int32_t

from ..columns.entries cimport Histogram


@cython.final
cdef class Survey:
    cdef Histogram* histograms  # by column; empty for those that were not counted
    cdef double* reached  # by column: a score that it reaches, and one that it cannot beat
    cdef double* bounds
    cdef Py_ssize_t n_columns
    cdef bint is_taken  # if not, only the histograms and the floor are set
    cdef double floor
    cdef int32_t earlier_stage  # the node's, before it was found to have too little signal
    cdef list memory

    cdef void* allocate(self, size_t size) except NULL
