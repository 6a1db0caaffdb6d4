from libc.stdint cimport uint8_t

from .common cimport Levels, Order
from .criterion cimport Criterion, Cut
from .scratch cimport Scratch


cdef class Subsets:
    cdef Criterion criterion
    cdef Levels levels
    cdef uint8_t* sides  # of each level, in the subset last found
    cdef Scratch starts
    cdef Scratch work

    cdef int find_levels(self, const Order* order) except -1 nogil
    cdef int search(self, Cut* best) except -1 nogil
    cdef int try_all(self, Cut* best) except -1 nogil
    cdef int try_ranking(self, Cut* best) except -1 nogil
