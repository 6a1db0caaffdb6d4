from libc.stdint cimport uint8_t

from .common cimport Order, Split
from .search cimport Searcher


# Rows that have the primary split's value, by the side that it sends them to.
cdef struct Votes:
    double left
    double right
    Py_ssize_t n


cdef class Surrogates:
    cdef Searcher searcher
    cdef const uint8_t* side
    cdef Votes all

    cdef void vote(self, Py_ssize_t position, int sign, Votes* votes) noexcept nogil
    cdef int majority(self) noexcept nogil
    cdef int find(self, Py_ssize_t primary, Split* found, Py_ssize_t n) except -1 nogil
    cdef double match_numbers(self, const Order* order, Split* split) noexcept nogil
    cdef double match_levels(self, const Order* order) except -1 nogil
