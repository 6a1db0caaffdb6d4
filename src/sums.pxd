from libc.stdint cimport int64_t, uint32_t

from .common cimport Entry
from .criterion cimport Criterion
from .scratch cimport Scratch
from .tallies cimport Counts, Formula


cdef enum Storage:  # which tally reads the cache
    FLAGS
    AMOUNTS
    PAIRS
    OUTPUTS
    COUNTS


cdef class Sums(Criterion):
    cdef Storage storage
    cdef Formula formula
    cdef Counts counts  # the parts of that tally that last for a whole node

    # Vectors of a weight and a sum per slot.
    cdef Py_ssize_t width
    cdef int64_t* whole  # the node
    cdef int64_t* total  # the rows that are being scanned
    cdef int64_t* left
    cdef int64_t* by_level
    cdef uint32_t subset  # the levels in `left`

    cdef Scratch vectors
    cdef Scratch blocks
    cdef Scratch tables

    cdef void add_up(
        self, const Entry* entries, Py_ssize_t n, int sign, int64_t* sums
    ) noexcept nogil
